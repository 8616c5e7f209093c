/* Unpacks compressed bundles, with the libraries that ROCm itself depends on. HIP could from 6.2
 * on, but then nothing inside them would be checked. */
#include "image.h"

#include <dlfcn.h>
#include <stdlib.h>

#define MOST_UNPACKED_BYTES (UINT64_C(4) << 30)
#define BEST_RATIO 32768 /* zstd's: a block of 4 bytes can stand for 128 KiB */

static bool inflate_zstd(void *function, amd_bytes packed, void *out, size_t bytes)
{
    size_t (*decompress)(void *, size_t, const void *, size_t);
    *(void **)&decompress = function;
    return decompress(out, bytes, packed.start, packed.size) == bytes;
}

static bool inflate_zlib(void *function, amd_bytes packed, void *out, size_t bytes)
{
    int (*uncompress)(void *, unsigned long *, const void *, unsigned long);
    *(void **)&uncompress = function;
    unsigned long made = bytes;
    return uncompress(out, &made, packed.start, packed.size) == 0 && made == bytes;
}

accel_status amd_inflate(const amd_device *device, bool is_zstd, amd_bytes packed,
                         uint64_t unpacked_bytes, void **out_unpacked)
{
    if (unpacked_bytes == 0 || unpacked_bytes > MOST_UNPACKED_BYTES)
        return amd_refuse(device, ACCEL_ERROR_BAD_FORMAT,
                          "it claims to unpack to %llu bytes; the limit is 4 GiB",
                          (unsigned long long)unpacked_bytes);
    if (unpacked_bytes / BEST_RATIO > packed.size)
        return amd_refuse(device, ACCEL_ERROR_BAD_FORMAT,
                          "it is damaged: %zu bytes cannot unpack to %llu", packed.size,
                          (unsigned long long)unpacked_bytes);
    const char *name = is_zstd ? "libzstd.so.1" : "libz.so.1";
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    void *function = library ? dlsym(library, is_zstd ? "ZSTD_decompress" : "uncompress") : NULL;
    void *unpacked = function ? malloc(unpacked_bytes) : NULL;
    accel_status status = ACCEL_OK;
    if (!function)
        status = amd_refuse(device, ACCEL_ERROR_UNSUPPORTED, "it is compressed; install %s", name);
    else if (!unpacked)
        status = amd_fail_memory(device);
    else if (!(is_zstd ? inflate_zstd : inflate_zlib)(function, packed, unpacked, unpacked_bytes))
        status = amd_refuse(device, ACCEL_ERROR_BAD_FORMAT, "its compressed data is damaged");
    if (library)
        dlclose(library);
    if (status == ACCEL_OK)
        *out_unpacked = unpacked;
    else
        free(unpacked);
    return status;
}
