/* The plugin kit: what most plugins would otherwise write for themselves. It is a static library,
 * accel::sdk in CMake and accel-sdk in pkg-config, and is no part of the ABI.
 *
 * A function that takes a host uses the host's services, so their rules apply: what it returns is
 * the host's and lasts until the step returns, and one thread calls at a time. The others, and the
 * accel_fail_* functions, can be called anywhere. The kit keeps no state.
 *
 * The other headers in <accel/sdk/>, which are for formats, source and models, are included
 * apart. */
#ifndef ACCEL_SDK_H
#define ACCEL_SDK_H

#include <accel/sdk/bytes.h>
#include <accel/sdk/entries.h>
#include <accel/sdk/errors.h>
#include <accel/sdk/library.h>
#include <accel/sdk/mask.h>
#include <accel/sdk/sysfs.h>

#endif
