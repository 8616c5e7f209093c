/* Where pip and conda put libraries. */
#ifndef ACCEL_SDK_PACKAGES_H
#define ACCEL_SDK_PACKAGES_H

#include <accel/plugin/runtime.h>

ACCEL_BEGIN_C

/* The directories, for host->find_library, that a package's libraries may be in; folder is their
 * place in site-packages, such as "acme/libs". In order, they are those of: PYTHONPATH, to which
 * accel's Python package adds its interpreter's own; VIRTUAL_ENV; CONDA_PREFIX; the environment
 * into which pip installed this module; and last, if it is not NULL. */
const char *const *accel_package_directories(const accel_host *host, const char *folder,
                                             const char *last);

ACCEL_END_C

#endif
