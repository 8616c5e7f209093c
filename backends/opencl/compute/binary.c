/* Program binaries. Their formats are the drivers' own, and drivers trust the lengths inside them,
 * so those that can be recognised are checked first. */
#include "compute.h"

#include <accel/sdk/elf.h>

#define POCL_MAGIC "poclbin"    /* with its NUL */
#define RUSTICL_MAGIC "rusticl" /* likewise */

enum {
    POCL_OLDEST_VERSION = 9, /* of the format, which PoCL 3 writes */
    POCL_NEWEST_VERSION = 11,
    POCL_HASH_BYTES = 41,
    RUSTICL_MARKS_SINCE = 24,
};

static bool is_pocl(accel_bytes image)
{
    return image.size >= sizeof POCL_MAGIC && !memcmp(image.start, POCL_MAGIC, sizeof POCL_MAGIC);
}

/* A header, the program's files, and a sized record for each kernel. */
static bool is_whole_pocl(accel_bytes rest)
{
    accel_take(&rest, sizeof POCL_MAGIC + sizeof(uint64_t));
    uint64_t version = accel_take_little(&rest, 4);
    uint64_t kernel_count = accel_take_little(&rest, 4);
    accel_take(&rest, sizeof(uint64_t));
    uint64_t file_count = accel_take_little(&rest, 4);
    accel_take(&rest, POCL_HASH_BYTES);
    if (version < POCL_OLDEST_VERSION || version > POCL_NEWEST_VERSION)
        return rest.start;
    bool is_oldest = version == POCL_OLDEST_VERSION;
    accel_take(&rest, is_oldest ? 0 : sizeof(uint64_t));
    /* There a file's path and content are sized apart, and later together. */
    for (uint64_t i = 0; rest.start && i < (is_oldest ? 2 : 1) * file_count; i++)
        accel_take(&rest, accel_take_little(&rest, is_oldest ? 4 : 8));
    for (uint64_t i = 0; rest.start && i < kernel_count; i++)
        accel_take(&rest, accel_take_little(&rest, 8) - sizeof(uint64_t));
    return rest.start;
}

/* Any other could be some other backend's, so only its name tells. */
bool opencl_is_binary(const accel_module_file *file)
{
    return is_pocl((accel_bytes){file->data, file->bytes}) ||
           accel_has_suffix(file->name, ".clbin");
}

accel_status opencl_check_binary(const opencl_opened *device, accel_bytes image)
{
    const char *damage = is_pocl(image) && !is_whole_pocl(image) ? "it ends too soon" : NULL;
    if (accel_is_elf(image) && (image.size <= EI_CLASS || image.start[EI_CLASS] != ELFCLASS32))
        damage = accel_elf_open(image, NULL, &(accel_elf){0});
    return damage ? opencl_refuse(device, ACCEL_ERROR_BAD_FORMAT,
                                  "the program binary is truncated or damaged: %s", damage)
                  : ACCEL_OK;
}

/* Until its binaries got a mark, Rusticl trusted any bytes to be these: the format's version, the
 * length of the SPIR-V, the binary's type, and the SPIR-V. */
static bool is_unmarked_rusticl(accel_bytes rest)
{
    uint64_t version = accel_take_little(&rest, 4);
    uint64_t bytes = accel_take_little(&rest, 4);
    accel_take(&rest, 4);
    return rest.start && version == 1 && bytes == rest.size &&
           accel_is_spirv(rest.start, rest.size);
}

bool opencl_can_try_binary(const opencl_opened *device, accel_bytes image)
{
    if (!device->is_rusticl || is_unmarked_rusticl(image))
        return true;
    return device->driver_major >= RUSTICL_MARKS_SINCE && image.size >= sizeof RUSTICL_MAGIC &&
           !memcmp(image.start, RUSTICL_MAGIC, sizeof RUSTICL_MAGIC);
}

accel_bytes opencl_read_binary(const opencl_module *loaded)
{
    const opencl_library *cl = &loaded->device->cl;
    size_t bytes = 0;
    /* This fails in a wrapped context of several devices, whose programs have a binary for each. */
    cl->clGetProgramInfo(loaded->program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    unsigned char *binary = bytes ? malloc(bytes) : NULL;
    if (binary && cl->clGetProgramInfo(loaded->program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                       NULL) == CL_SUCCESS)
        return (accel_bytes){binary, bytes};
    free(binary);
    return (accel_bytes){0};
}
