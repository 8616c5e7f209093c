/* The kernel files of rocBLAS and hipBLASLt. Each opens TensileLibrary_lazy_ARCH.dat by name, and
 * rocBLAS aborts if there is none, whatever its library holds. */
#include "images.h"

#include <stdio.h>
#include <string.h>

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool hip_is_optional_directory(const char *path)
{
    return strstr(path, "hipblaslt/") || strstr(path, "hipsparselt/");
}

size_t hip_kernel_directory(const char *path, char out_arch[ACCEL_ARCH_BYTES])
{
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return 0;
    const char *name = slash + 1;
    bool helper = strstr(path, "/library/") && hip_is_optional_directory(path);
    if (!helper && !after(name, "TensileLibrary") && !after(name, "Kernels.so-"))
        return 0;
    const char *arch = after(name, "TensileLibrary_lazy_");
    if (!arch)
        arch = after(name, "TensileLibrary_");
    if (arch && after(arch, "gfx") && strcspn(arch, "._-") < ACCEL_ARCH_BYTES)
        snprintf(out_arch, ACCEL_ARCH_BYTES, "%.*s", (int)strcspn(arch, "._-"), arch);
    /* Later releases have a folder for each architecture. */
    const char *above = memrchr(path, '/', (size_t)(slash - path));
    return (size_t)((above && above > path && after(above, "/gfx") ? above : slash) - path);
}

void hip_add_kernel_directories(const accel_reader *reader)
{
    if (!after(reader->name, "librocblas.so") && !after(reader->name, "librocblas-"))
        return;
    const char *moved = reader->host->getenv(reader->host, "ROCBLAS_TENSILE_LIBPATH");
    reader->add_companion(reader, moved && *moved == '/' ? moved : "rocblas");
}
