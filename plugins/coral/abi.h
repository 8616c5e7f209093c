/* The structs through which TensorFlow Lite talks to a delegate, as in its common.h, as far as
 * libedgetpu uses them. They grow only at their ends, and only a tensor's size matters. */
#ifndef CORAL_ABI_H
#define CORAL_ABI_H

#include <accel/plugin.h>

enum {
    TFLITE_OK = 0,
    TFLITE_ERROR = 1,
    TFLITE_NO_BUFFER_HANDLE = -1,

    /* TfLiteType */
    TFLITE_FLOAT32 = 1,
    TFLITE_UINT8 = 3,
    TFLITE_INT16 = 7,
    TFLITE_INT8 = 9,
};

typedef struct tflite_ints {
    int32_t size;
    int32_t data[];
} tflite_ints;

typedef struct tflite_quantization {
    float scale;
    int32_t zero_point;
} tflite_quantization;

typedef struct tflite_tensor {
    int32_t type;
    void *data;
    tflite_ints *dims;
    tflite_quantization params;
    int32_t allocation_type;
    size_t bytes;
    const void *allocation;
    const char *name;
    void *delegate;
    int32_t buffer_handle;
    bool data_is_stale;
    bool is_variable;
    void *quantization[2];
    void *sparsity;
    void *dims_signature;
} tflite_tensor;

typedef struct tflite_node {
    tflite_ints *inputs;
    tflite_ints *outputs;
    tflite_ints *intermediates;
    tflite_ints *temporaries;
    void *user_data;
    void *builtin_data;
    const void *custom_initial_data;
    int32_t custom_initial_data_size;
} tflite_node;

typedef struct tflite_context tflite_context;

/* The start of a TfLiteRegistration, whose length varies with the release. A struct of this size is
 * passed in memory, so a function can take the start of one by value. */
typedef struct tflite_kernel {
    void *(*init)(tflite_context *context, const void *parameters, size_t length);
    void (*free)(tflite_context *context, void *user_data);
    int32_t (*prepare)(tflite_context *context, tflite_node *node);
    int32_t (*invoke)(tflite_context *context, tflite_node *node);
} tflite_kernel;

typedef struct tflite_registration {
    tflite_kernel kernel;
    void *profiling_string;
    int32_t builtin_code;
    const char *custom_name;
} tflite_registration;

typedef struct tflite_delegate {
    void *data;
    int32_t (*Prepare)(tflite_context *context, struct tflite_delegate *delegate);
} tflite_delegate;

typedef struct tflite_delegate_params {
    tflite_delegate *delegate;
    const tflite_ints *nodes_to_replace;
    const tflite_ints *input_tensors;
    const tflite_ints *output_tensors;
} tflite_delegate_params;

struct tflite_context {
    size_t tensors_size;
    int32_t (*GetExecutionPlan)(tflite_context *context, tflite_ints **out_plan);
    tflite_tensor *tensors;
    void *impl;
    int32_t (*ResizeTensor)(tflite_context *context, tflite_tensor *tensor, tflite_ints *dims);
    void (*ReportError)(tflite_context *context, const char *format, ...);
    void *AddTensors;
    int32_t (*GetNodeAndRegistration)(tflite_context *context, int32_t position,
                                      tflite_node **out_node, tflite_registration **out);
    int32_t (*ReplaceNodeSubsetsWithDelegateKernels)(tflite_context *context, tflite_kernel kernel,
                                                     const tflite_ints *nodes,
                                                     tflite_delegate *delegate);
    int32_t recommended_num_threads;
    void *(*GetExternalContext)(tflite_context *context, int32_t type);
    void (*SetExternalContext)(tflite_context *context, int32_t type, void *external);
};

#endif
