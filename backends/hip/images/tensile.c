/* The kernel files of rocBLAS and hipBLASLt. Each opens TensileLibrary_lazy_ARCH.dat by name, and
 * rocBLAS aborts if there is none, whatever its library holds. */
#include "images.h"

#include <stdio.h>
#include <string.h>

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
    if (!helper && !accel_starts_with(name, "TensileLibrary") &&
        !accel_starts_with(name, "Kernels.so-"))
        return 0;
    bool is_named = accel_starts_with(name, "TensileLibrary_lazy_gfx") ||
                    accel_starts_with(name, "TensileLibrary_gfx");
    const char *arch = is_named ? strstr(name, "gfx") : NULL;
    if (arch && strcspn(arch, "._-") < ACCEL_ARCH_BYTES)
        snprintf(out_arch, ACCEL_ARCH_BYTES, "%.*s", (int)strcspn(arch, "._-"), arch);
    /* Later releases have a folder for each architecture. */
    const char *above = memrchr(path, '/', (size_t)(slash - path));
    return (size_t)((above && above > path && accel_starts_with(above, "/gfx") ? above : slash) -
                    path);
}

void hip_add_kernel_directories(const accel_reader *reader)
{
    if (!accel_starts_with(reader->name, "librocblas.so") &&
        !accel_starts_with(reader->name, "librocblas-"))
        return;
    const char *moved = reader->host->getenv(reader->host, "ROCBLAS_TENSILE_LIBPATH");
    reader->add_companion(reader, moved && *moved == '/' ? moved : "rocblas");
}
