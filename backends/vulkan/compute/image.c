/* Checks a module as a whole. Vulkan's drivers trust what they are given. */
#include "image.h"

#include "../validator/validator.h"

enum {
    MAX_IDS = 0x3fffff, /* SPIR-V's own limit */
    MAX_IMAGE_BYTES = 1 << 30,

    OP_LINE = 8,
    OP_EXT_INST = 12,
    OP_CAPABILITY = 17,
    OP_TYPE_FIRST = 19,
    OP_TYPE_LAST = 38,
    OP_CONSTANT_FIRST = 41,
    OP_CONSTANT_LAST = 52,
    OP_FUNCTION_PARAMETER = 55,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    OP_LABEL = 248,
    OP_BRANCH = 249,
    OP_UNREACHABLE = 255,
    OP_NO_LINE = 317,
    OP_TERMINATE_INVOCATION = 4416,
    OP_TYPE_COOPERATIVE_MATRIX = 4456,

    CAPABILITY_KERNEL = 6,
    DECORATION_SPEC_ID = 1,
};

accel_spirv_op vulkan_declaration(const vulkan_image *image, uint32_t id)
{
    accel_spirv_op op = accel_spirv_start(&image->spirv);
    if (id < image->bound && image->declared_at[id]) {
        op.at = image->declared_at[id];
        accel_spirv_next(&op);
    }
    return op;
}

/* Notes a declaration, whose type must have come before. False if it is damaged. */
static bool index_declaration(vulkan_image *image, const accel_spirv_op *op)
{
    uint32_t code = op->opcode;
    if (code == OP_DECORATE) {
        uint32_t target = accel_spirv_operand(op, 1);
        if (target < image->bound && accel_spirv_operand(op, 2) == DECORATION_SPEC_ID)
            image->spec_ids[target] = accel_spirv_operand(op, 3) + 1;
        return target && target < image->bound;
    }
    bool is_type =
        (code >= OP_TYPE_FIRST && code <= OP_TYPE_LAST) || code == OP_TYPE_COOPERATIVE_MATRIX;
    if (!is_type && code != OP_VARIABLE && (code < OP_CONSTANT_FIRST || code > OP_CONSTANT_LAST))
        return true;
    uint32_t id = accel_spirv_operand(op, is_type ? 1 : 2);
    if (!id || id >= image->bound || image->declared_at[id] ||
        (!is_type && !vulkan_declaration(image, accel_spirv_operand(op, 1)).opcode))
        return false;
    image->declared_at[id] = (uint32_t)op->at;
    return true;
}

/* Every instruction of a function is in a block, which one branch or return ends. */
static bool fits_blocks(const accel_spirv_op *op, bool *in_block)
{
    uint32_t code = op->opcode;
    bool was_in_block = *in_block;
    if (code == OP_LINE || code == OP_NO_LINE || code == OP_EXT_INST)
        return true;
    if (code == OP_LABEL || code == ACCEL_SPIRV_OP_FUNCTION || code == OP_FUNCTION_PARAMETER ||
        code == ACCEL_SPIRV_OP_FUNCTION_END) {
        *in_block = code == OP_LABEL;
        return !was_in_block;
    }
    if ((code >= OP_BRANCH && code <= OP_UNREACHABLE) || code == OP_TERMINATE_INVOCATION)
        *in_block = false;
    return was_in_block;
}

/* Returns the byte at which it is damaged, or 0. */
static size_t index_module(vulkan_image *image)
{
    bool has_memory_model = false;
    bool in_functions = false;
    bool in_block = false;
    for (accel_spirv_op op = accel_spirv_start(&image->spirv); accel_spirv_next(&op);) {
        has_memory_model |= op.opcode == ACCEL_SPIRV_OP_MEMORY_MODEL;
        in_functions |= op.opcode == ACCEL_SPIRV_OP_FUNCTION;
        if (in_functions ? !has_memory_model || !fits_blocks(&op, &in_block)
                         : !index_declaration(image, &op))
            return op.at * sizeof(uint32_t);
    }
    return 0;
}

static accel_status check_fit(const vulkan_device *device, const accel_spirv *spirv)
{
    const accel_host *host = device->host;
    accel_spirv_op op = accel_spirv_start(spirv);
    if (accel_spirv_seek(&op, OP_CAPABILITY, 1, CAPABILITY_KERNEL))
        return host->fail(host, ACCEL_ERROR_INCOMPATIBLE,
                          "it is SPIR-V of the kernel flavour, for OpenCL and Level Zero; Vulkan "
                          "takes compute shaders, as glslang and Slang make");
    uint32_t version = accel_spirv_word(spirv, ACCEL_SPIRV_VERSION_AT) >> 8;
    uint32_t highest = vulkan_spirv_minor(device->physical);
    if (version >> 8 != 1 || (version & 0xff) > highest)
        return host->fail(host, ACCEL_ERROR_INCOMPATIBLE,
                          "it is SPIR-V %u.%u, and the device takes up to 1.%u", version >> 8,
                          version & 0xff, highest);
    for (op = accel_spirv_start(spirv); accel_spirv_next(&op);) {
        uint32_t number = accel_spirv_operand(&op, 1);
        if (op.opcode != OP_CAPABILITY || vulkan_has_capability(device->physical, number))
            continue;
        const char *name = vulkan_capability_name(number);
        if (name)
            return host->fail(host, ACCEL_ERROR_INCOMPATIBLE,
                              "it needs the capability %s, which %s lacks", name,
                              device->physical->properties.deviceName);
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "it needs SPIR-V's capability %u, which accel does not turn on", number);
    }
    return ACCEL_OK;
}

static accel_status fail_damaged(const accel_host *host, size_t at)
{
    return host->fail(host, ACCEL_ERROR_BAD_FORMAT,
                      "the SPIR-V is damaged or cut short, at byte %zu", at);
}

static vulkan_validator *validator;

static void load_validator(void)
{
    char folder[PATH_MAX];
    char path[sizeof folder + sizeof "/" VULKAN_VALIDATOR];
    if (!vulkan_own_folder(folder))
        return;
    snprintf(path, sizeof path, "%s/" VULKAN_VALIDATOR, folder);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (handle)
        accel_bind_symbol(handle, "accel_spirv_validate", &validator);
}

static accel_status validate(const accel_host *host, const accel_spirv *spirv)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_validator);
    char fault[384] = VULKAN_VALIDATOR " is not installed, or would not load";
    accel_status status =
        validator ? validator(spirv, fault, sizeof fault) : ACCEL_ERROR_UNSUPPORTED;
    if (status == ACCEL_ERROR_BAD_FORMAT)
        return host->fail(host, status, "the SPIR-V is damaged or invalid: %s", fault);
    if (status == ACCEL_ERROR_UNSUPPORTED)
        host->log(host, ACCEL_LOG_INFO, "only the outline of the SPIR-V was checked: %s", fault);
    return status == ACCEL_ERROR_OUT_OF_MEMORY ? accel_fail_memory(host) : ACCEL_OK;
}

accel_status vulkan_image_open(const vulkan_device *device, const void *bytes, size_t size_bytes,
                               vulkan_image *out_image)
{
    const accel_host *host = device->host;
    *out_image = (vulkan_image){0};
    if (!accel_is_spirv(bytes, size_bytes))
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT,
                          "it is not SPIR-V; compile GLSL with glslangValidator --target-env "
                          "vulkan1.2, or Slang with slangc -target spirv");
    if (size_bytes > MAX_IMAGE_BYTES)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "it is larger than the limit of 1 GiB");
    size_t damage_at;
    accel_status status =
        accel_spirv_open(bytes, size_bytes, MAX_IDS, &out_image->spirv, &damage_at);
    if (status != ACCEL_OK)
        return status == ACCEL_ERROR_BAD_FORMAT ? fail_damaged(host, damage_at)
                                                : accel_fail_memory(host);
    status = check_fit(device, &out_image->spirv);
    if (status != ACCEL_OK)
        return status;
    out_image->bound = accel_spirv_word(&out_image->spirv, ACCEL_SPIRV_BOUND_AT);
    out_image->declared_at = calloc((size_t)2 * out_image->bound, sizeof(uint32_t));
    if (!out_image->declared_at)
        return accel_fail_memory(host);
    out_image->spec_ids = out_image->declared_at + out_image->bound;
    damage_at = index_module(out_image);
    return damage_at ? fail_damaged(host, damage_at) : validate(host, &out_image->spirv);
}

void vulkan_image_close(vulkan_image *image)
{
    free(image->declared_at);
}
