/* Finds ONNX Runtime without loading it, and makes it a route of the CPU. */
#include "backend.h"

#include <string.h>

#define SONAME "libonnxruntime.so.1"

/* PyPI's wheel and older releases have no file of the plain soname. Looking for any version means
 * listing the system's directories, too slow for every scan; so that is done only once a companion
 * that always has one name has shown that the library is installed. */
const accel_library *ort_locate(const accel_host *host, ort_search *s)
{
    const char *python = host->getenv(host, "VIRTUAL_ENV");
    const char *conda = host->getenv(host, "CONDA_PREFIX");
    const char *wheel = "lib/python3*/site-packages/onnxruntime/capi";
    *s = (ort_search){.name = SONAME};
    const char **next = s->directories;
    if (python && *python)
        *next++ = host->format(host, "%s/%s", python, wheel);
    if (conda && *conda) {
        *next++ = host->format(host, "%s/lib", conda);
        *next++ = host->format(host, "%s/%s", conda, wheel);
    }
    const accel_library *library = host->find_library(host, s->name, s->directories);
    const accel_library *companion =
        library ? NULL
                : host->find_library(host, "libonnxruntime_providers_shared.so", s->directories);
    if (!companion || !companion->path)
        return library;
    int length = (int)(strrchr(companion->path, '/') - companion->path);
    *next = host->format(host, "%.*s", length, companion->path);
    s->name = SONAME ".*";
    return host->find_library(host, s->name, s->directories);
}

void ort_attach(const accel_host *host)
{
    ort_search s;
    const accel_library *library = ort_locate(host, &s);
    if (!library)
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE,
                               SONAME " was not found; install ONNX Runtime, or run `pip install "
                                      "onnxruntime` in an active virtual environment");
    if (!library || !library->path)
        return;
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_LIBRARY, library->path);
    const accel_device_info *device;
    for (size_t i = 0; (device = host->device_at(host, i)); i++)
        if (strcmp(device->backend, "cpu") == 0)
            host->add_route(host, device, 0);
}
