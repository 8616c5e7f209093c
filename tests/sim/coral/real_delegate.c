/* Under the real TensorFlow Lite, takes over each edgetpu-custom-op node as libedgetpu does. It
 * uses the functions of c_api_opaque.h, which need none of the library's structs. */
#include "delegate.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define CALL(type, name) (__extension__(type) find("TfLite" #name))

enum {
    BUILTIN_DELEGATE = 51,
    ALLOW_DYNAMIC_TENSORS = 1,
};

typedef struct int_array {
    int size;
    int data[];
} int_array;

typedef struct delegate_params {
    void *delegate;
    delegate *own;
    int_array *nodes;
} delegate_params;

typedef struct delegate_builder {
    void *data;
    int (*prepare)(void *context, void *wrapped, void *data);
    void *buffer_handle_calls[3];
    int64_t flags;
} delegate_builder;

typedef struct kernel {
    delegate *own;
    int model_id;
} kernel;

typedef void *(*get_fn)(const void *object);
typedef void (*delete_fn)(void *object);
typedef size_t (*size_fn)(const void *tensor);
typedef void *(*tensor_fn)(void *context, void *node, int position);
typedef int (*node_fn)(void *context, int number, void **out_node, void **out_operator);
typedef int (*options_fn)(void *node, const char **out_data, int *out_bytes);
typedef void *(*operator_fn)(int code, const char *name, int version, void *user);
typedef int_array *(*array_fn)(int size);
typedef int (*replace_fn)(void *context, void *op, const int_array *nodes, void *wrapped);
typedef void (*set_init_fn)(void *op, void *(*)(void *, const char *, size_t));
typedef void (*set_free_fn)(void *op, void (*)(void *, void *));
typedef void (*set_invoke_fn)(void *op, int (*)(void *, void *));

static void *find(const char *name)
{
    void *library = dlopen("libtensorflowlite_c.so", RTLD_NOW | RTLD_NOLOAD);
    void *address = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    return address;
}

static void *init(void *context, const char *buffer, size_t length)
{
    (void)length;
    const delegate_params *params = (const void *)buffer;
    void *node = NULL;
    void *op = NULL;
    const char *options = NULL;
    int bytes = 0;
    CALL(node_fn, OpaqueContextGetNodeAndRegistration)(context, params->nodes->data[0], &node, &op);
    CALL(options_fn, OpaqueNodeGetCustomInitialData)(node, &options, &bytes);
    kernel *made = malloc(sizeof *made);
    *made = (kernel){params->own, options[0]};
    made->own->users++;
    return made;
}

static void release(void *context, void *made)
{
    (void)context;
    ((kernel *)made)->own->users--;
    free(made);
}

static int invoke(void *context, void *node)
{
    const kernel *made = CALL(get_fn, OpaqueNodeGetUserData)(node);
    void *input = CALL(tensor_fn, OpaqueNodeGetInput)(context, node, 0);
    void *output = CALL(tensor_fn, OpaqueNodeGetOutput)(context, node, 0);
    get_fn data = CALL(get_fn, OpaqueTensorData);
    size_fn bytes = CALL(size_fn, OpaqueTensorByteSize);
    return !made->own->execute(made->own, made->model_id, data(input), bytes(input), data(output),
                               bytes(output));
}

static int replace(void *context, void *wrapped, int number)
{
    void *op = CALL(operator_fn, OperatorCreate)(BUILTIN_DELEGATE, DELEGATE_NAME, 1, NULL);
    CALL(set_init_fn, OperatorSetInit)(op, init);
    CALL(set_free_fn, OperatorSetFree)(op, release);
    CALL(set_invoke_fn, OperatorSetInvoke)(op, invoke);
    int_array *nodes = CALL(array_fn, IntArrayCreate)(1);
    nodes->data[0] = number;
    int status = CALL(replace_fn, OpaqueContextReplaceNodeSubsetsWithDelegateKernels)(
        context, op, nodes, wrapped);
    CALL(delete_fn, IntArrayFree)(nodes);
    return status;
}

static int prepare(void *context, void *wrapped, void *data)
{
    (void)data;
    int status = 0;
    for (int n = (int)CALL(size_fn, OpaqueContextGetNumNodes)(context); !status && n-- > 0;) {
        void *node = NULL;
        void *op = NULL;
        CALL(node_fn, OpaqueContextGetNodeAndRegistration)(context, n, &node, &op);
        const char *name = CALL(get_fn, OperatorGetCustomName)(op);
        if (name && strcmp(name, "edgetpu-custom-op") == 0)
            status = replace(context, wrapped, n);
    }
    return status;
}

void *wrap_delegate(delegate *own)
{
    get_fn create = CALL(get_fn, OpaqueDelegateCreate);
    delegate_builder builder = {.data = own, .prepare = prepare, .flags = ALLOW_DYNAMIC_TENSORS};
    return create ? create(&builder) : own;
}

delegate *unwrap_delegate(void *wrapped)
{
    get_fn get_data = CALL(get_fn, OpaqueDelegateGetData);
    if (!get_data)
        return wrapped;
    delegate *own = get_data(wrapped);
    CALL(delete_fn, OpaqueDelegateDelete)(wrapped);
    return own;
}
