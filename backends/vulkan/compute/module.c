/* Modules, kernels and launches. Vulkan compiles a block's shape into the pipeline, so a kernel has
 * one for each shape that it has been launched with. */
#include "image.h"

typedef struct module {
    vulkan_device *device;
    vulkan_image image;
    VkShaderModule handle;
} module;

typedef struct variant {
    vulkan_shape shape;
    VkPipeline pipeline;
    struct variant *next;
} variant;

typedef struct kernel {
    const module *module;
    vulkan_signature signature;
    _Atomic(variant *) variants; /* it only grows, so a launch reads it with no lock */
    pthread_mutex_t lock;        /* for adding one */
    char name[];
} kernel;

void vulkan_destroy_module(void *handle)
{
    module *loaded = handle;
    loaded->device->DestroyShaderModule(loaded->device->handle, loaded->handle, NULL);
    vulkan_image_close(&loaded->image);
    free(loaded);
}

accel_status vulkan_load_module(void *opened, const void *image, size_t bytes,
                                const char *build_options, char *log, size_t log_bytes,
                                void **out_module)
{
    (void)build_options;
    if (log_bytes)
        *log = '\0';
    vulkan_device *device = opened;
    module *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return accel_fail_memory(device->host);
    loaded->device = device;
    VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = image};
    accel_status status = vulkan_image_open(device, image, bytes, &loaded->image);
    if (status == ACCEL_OK)
        status = VULKAN_CALL(device, CreateShaderModule, &info, NULL, &loaded->handle);
    if (status == ACCEL_OK)
        *out_module = loaded;
    else
        vulkan_destroy_module(loaded);
    return status;
}

/* GLSL is named only so that its remedy can be told. */
static const char *identify(const accel_module_file *file)
{
    if (accel_spirv_starts_as_shader(file->data, file->bytes))
        return ACCEL_FORMAT_VULKAN_SPIRV;
    return accel_has_suffix(file->name, ".comp") || accel_has_suffix(file->name, ".glsl") ? "glsl"
                                                                                          : NULL;
}

static const char *rule_out(const accel_entry *entry, const char *format)
{
    (void)entry;
    return strcmp(format, "glsl") == 0 ? "compile it with glslangValidator --target-env vulkan1.2"
                                       : NULL;
}

const accel_module_table vulkan_module_table = {
    .struct_size = sizeof vulkan_module_table,
    .formats = (const char *const[]){ACCEL_FORMAT_VULKAN_SPIRV, NULL},
    .identify = identify,
    .rule_out = rule_out,
};

static accel_status check_shape(const kernel *k, const vulkan_shape *shape)
{
    const vulkan_device *device = k->module->device;
    const accel_host *host = device->host;
    const vulkan_signature *signature = &k->signature;
    for (size_t i = 0; i < 3; i++) {
        if (!signature->spec_ids[i] && shape->numbers[i] != signature->fixed.numbers[i])
            return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                              "block[%zu] is %u, and the shader fixes it at %u", i,
                              shape->numbers[i], signature->fixed.numbers[i]);
        for (size_t j = 0; signature->spec_ids[i] && j < i; j++)
            if (signature->spec_ids[j] == signature->spec_ids[i] &&
                shape->numbers[j] != shape->numbers[i])
                return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                                  "the shader has one constant for block[%zu] and block[%zu]", j,
                                  i);
    }
    uint64_t bytes = vulkan_shared_bytes(&k->module->image, signature, shape);
    uint32_t limit = device->physical->properties.limits.maxComputeSharedMemorySize;
    if (bytes > limit)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "such a block has %llu bytes of shared memory, and the limit is %u",
                          (unsigned long long)bytes, limit);
    return ACCEL_OK;
}

static accel_status compile(const kernel *k, const vulkan_shape *shape, VkPipeline *out_pipeline)
{
    vulkan_device *device = k->module->device;
    const uint32_t *ids = k->signature.spec_ids;
    VkSpecializationMapEntry entries[VULKAN_SHAPE_NUMBERS];
    VkSpecializationInfo constants = {0, entries, sizeof shape->numbers, shape->numbers};
    for (uint32_t i = 0; i < VULKAN_SHAPE_NUMBERS; i++) {
        bool is_new = ids[i] && shape->numbers[i];
        for (uint32_t j = 0; j < i; j++)
            is_new &= ids[j] != ids[i];
        if (is_new)
            entries[constants.mapEntryCount++] = (VkSpecializationMapEntry){ids[i] - 1, 4 * i, 4};
    }
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = k->module->handle,
                  .pName = k->name,
                  .pSpecializationInfo = &constants},
        .layout = device->layout};
    return VULKAN_CALL(device, CreateComputePipelines, device->cache, 1, &info, NULL, out_pipeline);
}

static VkPipeline find_pipeline(kernel *k, const vulkan_shape *shape)
{
    const variant *v = atomic_load_explicit(&k->variants, memory_order_acquire);
    while (v && memcmp(&v->shape, shape, sizeof *shape) != 0)
        v = v->next;
    return v ? v->pipeline : NULL;
}

static accel_status add_pipeline(kernel *k, const vulkan_shape *shape, VkPipeline *out_pipeline)
{
    accel_status status = check_shape(k, shape);
    if (status != ACCEL_OK)
        return status;
    variant *v = malloc(sizeof *v);
    if (!v)
        return accel_fail_memory(k->module->device->host);
    pthread_mutex_lock(&k->lock);
    *out_pipeline = find_pipeline(k, shape);
    if (!*out_pipeline && (status = compile(k, shape, out_pipeline)) == ACCEL_OK) {
        *v = (variant){*shape, *out_pipeline, k->variants};
        k->variants = v;
    } else {
        free(v);
    }
    pthread_mutex_unlock(&k->lock);
    return status;
}

void vulkan_destroy_kernel(void *handle)
{
    kernel *k = handle;
    const vulkan_device *device = k->module->device;
    for (variant *v = k->variants, *next; v; v = next) {
        next = v->next;
        device->DestroyPipeline(device->handle, v->pipeline, NULL);
        free(v);
    }
    pthread_mutex_destroy(&k->lock);
    free(k);
}

accel_status vulkan_create_kernel(void *handle, const char *name, accel_compute_kernel *made)
{
    const module *loaded = handle;
    size_t name_bytes = strlen(name) + 1;
    kernel *k = calloc(1, sizeof *k + name_bytes);
    if (!k)
        return accel_fail_memory(loaded->device->host);
    k->module = loaded;
    memcpy(k->name, name, name_bytes);
    pthread_mutex_init(&k->lock, NULL);
    accel_status status =
        vulkan_read_signature(loaded->device, &loaded->image, name, made, &k->signature);
    /* With only one shape possible, no launch needs to wait for the compiler. */
    const uint32_t *ids = k->signature.spec_ids;
    if (status == ACCEL_OK && !(ids[0] | ids[1] | ids[2] | ids[3]))
        status = add_pipeline(k, &k->signature.fixed, &(VkPipeline){NULL});
    /* Sizes that share a constant cannot be chosen freely, so they keep the shader's own. */
    for (size_t i = 0; i < 3; i++)
        if (!ids[i] || ids[i] == ids[(i + 1) % 3] || ids[i] == ids[(i + 2) % 3])
            made->fixed_block[i] = k->signature.fixed.numbers[i];
    if (status == ACCEL_OK)
        made->handle = k;
    else
        vulkan_destroy_kernel(k);
    return status;
}

static void pack(const vulkan_signature *signature, void **values, const accel_argument *arguments,
                 char *packed)
{
    memset(packed, 0, signature->argument_bytes);
    for (size_t i = 0; i < signature->argument_count; i++) {
        char *to = packed + signature->offsets[i];
        if (arguments[i].bytes == ACCEL_IS_BUFFER) {
            const accel_vulkan_buffer *buffer =
                VULKAN_HANDLE(const accel_vulkan_buffer *, *(const uintptr_t *)values[i]);
            if (buffer)
                memcpy(to, &buffer->address, sizeof buffer->address);
        } else {
            memcpy(to, values[i], arguments[i].bytes);
        }
    }
}

static inline accel_status provide_pipeline(kernel *k, const accel_launch *launch,
                                            VkPipeline *out_pipeline)
{
    /* Rounded up, so that an array of any scalar or vector has room for all that was asked for. */
    uint32_t shared_bytes = k->signature.spec_ids[3] ? (launch->shared_bytes + 15) / 16 * 16 : 0;
    vulkan_shape shape = {{launch->block[0], launch->block[1], launch->block[2], shared_bytes}};
    *out_pipeline = find_pipeline(k, &shape);
    return *out_pipeline ? ACCEL_OK : add_pipeline(k, &shape, out_pipeline);
}

static inline void dispatch(VkCommandBuffer commands, VkPipeline *bound, VkPipeline pipeline,
                            const kernel *k, const accel_launch *launch, void **values,
                            const accel_argument *arguments)
{
    const vulkan_device *device = k->module->device;
    if (*bound != pipeline)
        device->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    *bound = pipeline;
    if (k->signature.argument_count) {
        char packed[VULKAN_MAX_ARGUMENT_BYTES];
        pack(&k->signature, values, arguments, packed);
        device->CmdPushConstants(commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 k->signature.argument_bytes, packed);
    }
    device->CmdDispatch(commands, launch->grid[0], launch->grid[1], launch->grid[2]);
}

accel_status vulkan_record_launch(VkCommandBuffer commands, VkPipeline *bound,
                                  const accel_compute_step *step)
{
    VkPipeline pipeline;
    accel_status status = provide_pipeline(step->kernel, step->launch, &pipeline);
    if (status == ACCEL_OK)
        dispatch(commands, bound, pipeline, step->kernel, step->launch, step->values,
                 step->arguments);
    return status;
}

accel_status vulkan_launch(void *on, void *handle, const accel_launch *launch, void **values,
                           const accel_argument *arguments, size_t argument_count)
{
    (void)argument_count;
    vulkan_queue *queue = on;
    VkPipeline pipeline;
    VkCommandBuffer commands;
    accel_status status = provide_pipeline(handle, launch, &pipeline);
    if (status == ACCEL_OK)
        status = vulkan_begin(queue, true, &commands);
    if (status != ACCEL_OK)
        return status;
    dispatch(commands, &queue->bound, pipeline, handle, launch, values, arguments);
    return vulkan_end(queue);
}
