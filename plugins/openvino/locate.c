/* Finds OpenVINO without loading it. Its sonames carry the release: libopenvino_c.so.2651. */
#include "backend.h"

#include <accel/sdk/packages.h>

#define CORE "libopenvino.so."

/* Looking for any version means listing the system's directories, too slow for every scan. So that
 * is done only once a file that always has one name has shown that OpenVINO may be installed. */
static bool may_be_installed(const accel_host *host, const char *const *directories)
{
#ifdef __aarch64__
    /* Some builds for Arm use OpenMP. */
    if (host->find_library(host, "libopenvino_arm_cpu_plugin.so", directories))
        return true;
#endif
    return host->find_library(host, "libtbb.so.12", directories) != NULL;
}

/* The C library is taken from beside the core one, of which the process may have a copy already. */
const accel_library *vino_locate(const accel_host *host, vino_search *out_search)
{
    *out_search = (vino_search){.name = "libopenvino_c.so"};
    const char *const *directories = accel_package_directories(host, "openvino/libs", NULL);
    const accel_library *core = may_be_installed(host, directories)
                                    ? host->find_library(host, CORE "*", directories)
                                    : NULL;
    const char *slash = core && core->path ? strrchr(core->path, '/') : NULL;
    if (!slash || !accel_starts_with(slash + 1, CORE))
        return NULL;
    out_search->name = host->format(host, "libopenvino_c.so.%s", slash + 1 + strlen(CORE));
    out_search->directories[0] = host->format(host, "%.*s", (int)(slash - core->path), core->path);
    return host->find_library(host, out_search->name, out_search->directories);
}
