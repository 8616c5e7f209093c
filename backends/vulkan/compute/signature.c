/* The calling convention. A kernel's arguments are the members of its push constants; its block and
 * its shared memory are specialization constants. */
#include "image.h"

enum {
    OP_EXECUTION_MODE = 16,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_MATRIX = 24,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_CONSTANT = 43,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_OP = 52,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    OP_COMPOSITE_EXTRACT = 81,
    OP_I_ADD = 128,
    OP_I_SUB = 130,
    OP_I_MUL = 132,
    OP_U_DIV = 134,
    OP_S_DIV = 135,
    OP_EXECUTION_MODE_ID = 331,

    MODE_LOCAL_SIZE = 17,
    MODE_LOCAL_SIZE_ID = 38,
    DECORATION_ROW_MAJOR = 4,
    DECORATION_ARRAY_STRIDE = 6,
    DECORATION_MATRIX_STRIDE = 7,
    DECORATION_BUILT_IN = 11,
    DECORATION_OFFSET = 35,
    BUILT_IN_WORKGROUP_SIZE = 25,
    STORAGE_UNIFORM_CONSTANT = 0,
    STORAGE_UNIFORM = 2,
    STORAGE_WORKGROUP = 4,
    STORAGE_PUSH_CONSTANT = 9,
    STORAGE_BUFFER = 12,

    LISTS_ALL_GLOBALS = 0x10400, /* the version from which an entry point names all that it uses */
    MAX_DEPTH = 32,
    MAX_STEPS = 4096,
};

#define ABSENT UINT32_MAX
#define TOO_LARGE UINT64_C(0xffffffff)

/* A walk through types and constants. It ends early if they are nested too deeply or in a circle.
 */
typedef struct walk {
    const vulkan_image *image;
    const vulkan_signature *signature;
    const vulkan_shape *shape; /* NULL for the constants' defaults */
    int steps;
} walk;

static uint32_t operand(accel_spirv_op op, uint32_t position)
{
    return accel_spirv_operand(&op, position);
}

static accel_spirv_op step(walk *w, uint32_t id, int depth)
{
    return vulkan_declaration(w->image, depth < MAX_DEPTH && w->steps++ < MAX_STEPS ? id : 0);
}

/* A decoration's value, or ABSENT. member is ABSENT for one of the id itself. */
static uint32_t decoration(const vulkan_image *image, uint32_t id, uint32_t member, uint32_t which)
{
    uint32_t at = member == ABSENT ? 2 : 3;
    for (accel_spirv_op op = accel_spirv_start(&image->spirv);
         accel_spirv_next(&op) && op.opcode != ACCEL_SPIRV_OP_FUNCTION;)
        if (op.opcode == (member == ABSENT ? OP_DECORATE : OP_MEMBER_DECORATE) &&
            operand(op, 1) == id && operand(op, at) == which &&
            (member == ABSENT || operand(op, 2) == member))
            return operand(op, at + 1);
    return ABSENT;
}

/* NOLINTBEGIN(misc-no-recursion): step() bounds it */

/* An integer constant, or 0 if it cannot be worked out. */
static uint32_t evaluate(walk *w, uint32_t id, int depth)
{
    accel_spirv_op op = step(w, id, depth);
    for (size_t i = 0; w->shape && op.opcode == OP_SPEC_CONSTANT && i < VULKAN_SHAPE_NUMBERS; i++)
        if (w->shape->numbers[i] && w->signature->spec_ids[i] &&
            w->signature->spec_ids[i] == w->image->spec_ids[id])
            return w->shape->numbers[i];
    if (op.opcode != OP_SPEC_CONSTANT_OP)
        return op.opcode == OP_CONSTANT || op.opcode == OP_SPEC_CONSTANT ? operand(op, 3) : 0;
    if (operand(op, 3) == OP_COMPOSITE_EXTRACT)
        return evaluate(w, operand(step(w, operand(op, 4), depth), 3 + operand(op, 5)), depth + 1);
    uint32_t a = evaluate(w, operand(op, 4), depth + 1);
    uint32_t b = evaluate(w, operand(op, 5), depth + 1);
    switch (operand(op, 3)) {
    case OP_I_ADD:
        return a + b;
    case OP_I_SUB:
        return a > b ? a - b : 0;
    case OP_I_MUL:
        return a * b;
    case OP_U_DIV:
    case OP_S_DIV:
        return b ? a / b : 0;
    default:
        return 0;
    }
}

static uint64_t capped(uint64_t bytes)
{
    return bytes < TOO_LARGE ? bytes : TOO_LARGE;
}

static uint64_t size_of(walk *w, uint32_t type, int depth);

/* A matrix's stride is a decoration of the member that it is. */
static uint64_t size_of_member(walk *w, accel_spirv_op parent, uint32_t member, int depth)
{
    uint32_t id = operand(parent, 1);
    accel_spirv_op type = step(w, operand(parent, 2 + member), depth);
    uint32_t stride = type.opcode == OP_TYPE_MATRIX
                          ? decoration(w->image, id, member, DECORATION_MATRIX_STRIDE)
                          : ABSENT;
    if (stride == ABSENT)
        return size_of(w, operand(parent, 2 + member), depth);
    bool is_by_rows = decoration(w->image, id, member, DECORATION_ROW_MAJOR) != ABSENT;
    return capped((uint64_t)stride *
                  operand(is_by_rows ? step(w, operand(type, 2), depth) : type, 3));
}

/* With no padding but what decorations give. 0 if it cannot be worked out. */
static uint64_t size_of(walk *w, uint32_t type, int depth)
{
    accel_spirv_op op = step(w, type, depth++);
    uint64_t bytes = 0;
    switch (op.opcode) {
    case OP_TYPE_BOOL:
        return 4;
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        return operand(op, 2) / 8;
    case OP_TYPE_POINTER:
        return 8;
    case OP_TYPE_VECTOR:
    case OP_TYPE_MATRIX:
        return capped(size_of(w, operand(op, 2), depth) * operand(op, 3));
    case OP_TYPE_ARRAY:
        bytes = decoration(w->image, type, ABSENT, DECORATION_ARRAY_STRIDE);
        bytes = bytes == ABSENT ? size_of(w, operand(op, 2), depth) : bytes;
        return capped(bytes * evaluate(w, operand(op, 3), depth));
    case OP_TYPE_STRUCT:
        for (uint32_t i = 0; i + 2 < op.words && w->steps < MAX_STEPS; i++) {
            uint32_t offset = decoration(w->image, type, i, DECORATION_OFFSET);
            uint64_t end = (offset == ABSENT ? bytes : offset) + size_of_member(w, op, i, depth);
            bytes = capped(end > bytes ? end : bytes);
        }
        return bytes;
    default:
        return 0;
    }
}

/* NOLINTEND(misc-no-recursion) */

/* Moves op on to the next global variable that the entry point may use. */
static bool next_variable(const vulkan_image *image, accel_spirv_op entry, accel_spirv_op *op)
{
    const char *name = (const char *)image->spirv.bytes + (entry.at + 3) * sizeof(uint32_t);
    uint32_t first = 4 + (uint32_t)(strlen(name) / sizeof(uint32_t));
    bool is_listed = accel_spirv_word(&image->spirv, ACCEL_SPIRV_VERSION_AT) >= LISTS_ALL_GLOBALS;
    while (accel_spirv_next(op) && op->opcode != ACCEL_SPIRV_OP_FUNCTION) {
        if (op->opcode != OP_VARIABLE)
            continue;
        uint32_t at = first;
        while (is_listed && at < entry.words && operand(entry, at) != operand(*op, 2))
            at++;
        if (!is_listed || at < entry.words)
            return true;
    }
    return false;
}

static uint32_t type_of(const vulkan_image *image, accel_spirv_op variable)
{
    return operand(vulkan_declaration(image, operand(variable, 1)), 3);
}

uint64_t vulkan_shared_bytes(const vulkan_image *image, const vulkan_signature *signature,
                             const vulkan_shape *shape)
{
    walk w = {image, signature, shape, 0};
    uint64_t bytes = 0;
    for (accel_spirv_op op = accel_spirv_start(&image->spirv);
         next_variable(image, signature->entry, &op);)
        if (operand(op, 3) == STORAGE_WORKGROUP)
            bytes += size_of(&w, type_of(image, op), 0);
    return bytes;
}

static accel_status read_members(const vulkan_device *device, walk *w, accel_spirv_op block,
                                 accel_compute_kernel *kernel, vulkan_signature *signature)
{
    const accel_host *host = device->host;
    if (block.opcode != OP_TYPE_STRUCT)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "its push constants are not a struct");
    signature->argument_count = block.words - 2;
    if (signature->argument_count > ACCEL_MAX_ARGUMENTS)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "it has %u arguments, and the limit is %d",
                          signature->argument_count, ACCEL_MAX_ARGUMENTS);
    uint64_t total = 0;
    for (uint32_t i = 0; i < signature->argument_count; i++) {
        uint32_t offset = decoration(w->image, operand(block, 1), i, DECORATION_OFFSET);
        uint64_t bytes = size_of_member(w, block, i, 0);
        if (offset == ABSENT || !bytes)
            return host->fail(host, ACCEL_ERROR_BAD_FORMAT,
                              "the place or size of argument %u cannot be read", i);
        total = offset + bytes > total ? offset + bytes : total;
        /* An address can be declared as a 64-bit integer, and given as a value to pass null. */
        uint32_t type = vulkan_declaration(w->image, operand(block, 2 + i)).opcode;
        bool is_address = type == OP_TYPE_POINTER || (type == OP_TYPE_INT && bytes == 8);
        signature->offsets[i] = (uint16_t)offset;
        kernel->argument_bytes[i] = (uint32_t)bytes;
        kernel->argument_kinds[i] = is_address ? ACCEL_PARAMETER_ANY : ACCEL_PARAMETER_VALUE;
    }
    if (total > device->argument_bytes)
        return host->fail(host, ACCEL_ERROR_INCOMPATIBLE,
                          "its arguments take %llu bytes of push constants, and the device has %u; "
                          "pass some of them in a buffer",
                          (unsigned long long)total, device->argument_bytes);
    signature->argument_bytes = ((uint32_t)total + 3) / 4 * 4;
    return ACCEL_OK;
}

static accel_status read_arguments(const vulkan_device *device, const vulkan_image *image,
                                   accel_compute_kernel *kernel, vulkan_signature *signature)
{
    const accel_host *host = device->host;
    uint32_t block = 0;
    for (accel_spirv_op op = accel_spirv_start(&image->spirv);
         next_variable(image, signature->entry, &op);) {
        uint32_t storage = operand(op, 3);
        if (storage == STORAGE_UNIFORM_CONSTANT || storage == STORAGE_UNIFORM ||
            storage == STORAGE_BUFFER)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "it binds a descriptor; a kernel takes its buffers as addresses in "
                              "push constants");
        if (storage == STORAGE_PUSH_CONSTANT && block)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "the module has several blocks of push constants, and does not say "
                              "which is this kernel's; build it as SPIR-V 1.4 or later");
        if (storage == STORAGE_PUSH_CONSTANT && !(block = type_of(image, op)))
            return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "its push constants have no type");
    }
    walk w = {image, signature, NULL, 0};
    return block ? read_members(device, &w, vulkan_declaration(image, block), kernel, signature)
                 : ACCEL_OK;
}

static void take_block_ids(const vulkan_image *image, accel_spirv_op op,
                           vulkan_signature *signature)
{
    walk w = {image, signature, NULL, 0};
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t id = operand(op, 3 + i);
        bool is_free = vulkan_declaration(image, id).opcode == OP_SPEC_CONSTANT;
        signature->spec_ids[i] = is_free ? image->spec_ids[id] : 0;
        signature->fixed.numbers[i] = evaluate(&w, id, 0);
    }
}

/* A constant that is the built-in WorkgroupSize outranks the execution modes, which precede it. */
static accel_status read_shape(const vulkan_device *device, const vulkan_image *image,
                               vulkan_signature *signature)
{
    const accel_host *host = device->host;
    for (accel_spirv_op op = accel_spirv_start(&image->spirv);
         accel_spirv_next(&op) && op.opcode != ACCEL_SPIRV_OP_FUNCTION;) {
        bool is_own = operand(op, 1) == operand(signature->entry, 2);
        uint32_t which = operand(op, 2);
        if (op.opcode == OP_EXECUTION_MODE && is_own && which == MODE_LOCAL_SIZE) {
            signature->fixed = (vulkan_shape){{operand(op, 3), operand(op, 4), operand(op, 5)}};
        } else if (op.opcode == OP_EXECUTION_MODE_ID && is_own && which == MODE_LOCAL_SIZE_ID) {
            if (!device->physical->features.v13.maintenance4)
                return host->fail(host, ACCEL_ERROR_INCOMPATIBLE,
                                  "it uses LocalSizeId, which needs Vulkan 1.3");
            take_block_ids(image, op, signature);
        } else if (op.opcode == OP_DECORATE && which == DECORATION_BUILT_IN &&
                   operand(op, 3) == BUILT_IN_WORKGROUP_SIZE) {
            take_block_ids(image, vulkan_declaration(image, operand(op, 1)), signature);
        } else if (op.opcode == OP_SPEC_CONSTANT &&
                   image->spec_ids[which] == VULKAN_SHARED_BYTES_ID + 1) {
            signature->spec_ids[3] = VULKAN_SHARED_BYTES_ID + 1;
        }
    }
    const VkPhysicalDeviceLimits *limits = &device->physical->properties.limits;
    uint64_t threads = 1;
    for (size_t i = 0; i < 3; i++) {
        uint32_t size = signature->spec_ids[i] ? 1 : signature->fixed.numbers[i];
        if (!size)
            return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "its block's size cannot be read");
        threads *= size;
        if (size > limits->maxComputeWorkGroupSize[i] ||
            threads > limits->maxComputeWorkGroupInvocations)
            return host->fail(host, ACCEL_ERROR_INCOMPATIBLE,
                              "its block is larger than the device's limit of %u threads",
                              limits->maxComputeWorkGroupInvocations);
    }
    return ACCEL_OK;
}

/* Its own arrays are what it has with the smallest block, less what the launch's bytes add. */
static accel_status read_limits(const vulkan_device *device, const vulkan_image *image,
                                const vulkan_signature *signature, accel_compute_kernel *kernel)
{
    enum {
        SOME_BYTES = 1024
    };
    uint64_t once = vulkan_shared_bytes(image, signature, &(vulkan_shape){{1, 1, 1, SOME_BYTES}});
    uint64_t twice =
        vulkan_shared_bytes(image, signature, &(vulkan_shape){{1, 1, 1, 2 * SOME_BYTES}});
    uint64_t own = twice > once && twice - once <= once ? once - (twice - once) : once;
    if (own > kernel->max_shared_bytes)
        return device->host->fail(
            device->host, ACCEL_ERROR_INCOMPATIBLE,
            "it has %llu bytes of shared memory, and the device's limit is %u",
            (unsigned long long)own, kernel->max_shared_bytes);
    kernel->max_shared_bytes = (kernel->max_shared_bytes - (uint32_t)own) / 16 * 16;
    const uint32_t *fixed = signature->fixed.numbers;
    if (!signature->spec_ids[0] && !signature->spec_ids[1] && !signature->spec_ids[2])
        kernel->max_block_threads = fixed[0] * fixed[1] * fixed[2];
    kernel->argument_count = (int32_t)signature->argument_count;
    return ACCEL_OK;
}

accel_status vulkan_read_signature(const vulkan_device *device, const vulkan_image *image,
                                   const char *name, accel_compute_kernel *kernel,
                                   vulkan_signature *out_signature)
{
    const accel_host *host = device->host;
    *out_signature = (vulkan_signature){.entry = accel_spirv_start(&image->spirv)};
    const char *first = NULL;
    accel_spirv_entry entry = {0};
    while (entry.model != ACCEL_SPIRV_COMPUTE_SHADER || !*name || strcmp(entry.name, name) != 0) {
        if (!accel_spirv_next_entry(&out_signature->entry, &entry))
            return host->fail(host, ACCEL_ERROR_NOT_FOUND,
                              "the module has no such compute shader%s%.64s",
                              first ? "; its first is " : "", first ? first : "");
        first = !first && entry.model == ACCEL_SPIRV_COMPUTE_SHADER ? entry.name : first;
    }
    accel_status status = read_arguments(device, image, kernel, out_signature);
    if (status == ACCEL_OK)
        status = read_shape(device, image, out_signature);
    return status == ACCEL_OK ? read_limits(device, image, out_signature, kernel) : status;
}
