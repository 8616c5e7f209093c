#include "rig.h"

#include <dlfcn.h>
#include <string.h>

struct rig rig;

#define BIND(name) memcpy(&rig.name, &(void *){dlsym(library, #name)}, sizeof(void *));

static void open_natively(const char *ptx)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    MUST(!library);
    NATIVE_FUNCTIONS(BIND)
    rig.context = accel_device_native_context(rig.device);
    MUST(rig.cuCtxPushCurrent_v2(rig.context));
    MUST(rig.cuModuleLoadDataEx(&rig.native_module, ptx, 0, NULL, NULL));
    MUST(rig.cuModuleGetFunction(&rig.native_empty, rig.native_module, "accel_test_empty"));
    MUST(rig.cuModuleGetFunction(&rig.native_saxpy, rig.native_module, "accel_test_saxpy"));
    MUST(rig.cuCtxPopCurrent_v2(&rig.context));
}

void open_rig(const char *selector, uint32_t context_flags)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    accel_context *context;
    accel_module *loaded;
    const void *image;
    size_t bytes;
    options.flags = context_flags;
    options.backends = "cuda";
    MUST(accel_context_create(&options, &context));
    MUST(accel_acquire(context, selector, NULL, &rig.device));
    MUST(accel_device_test_image(rig.device, &image, &bytes));
    MUST(accel_module_load_memory(rig.device, image, bytes, NULL, &loaded));
    MUST(accel_kernel_create(loaded, "accel_test_empty", &rig.empty));
    MUST(accel_kernel_create(loaded, "accel_test_saxpy", &rig.saxpy));
    accel_module_release(loaded);
    accel_context_release(context);
    char *ptx = strndup(image, bytes);
    open_natively(ptx);
    free(ptx);
}

void close_rig(void)
{
    MUST(rig.cuCtxPushCurrent_v2(rig.context));
    MUST(rig.cuModuleUnload(rig.native_module));
    MUST(rig.cuCtxPopCurrent_v2(&rig.context));
    accel_kernel_release(rig.empty);
    accel_kernel_release(rig.saxpy);
    accel_device_release(rig.device);
}
