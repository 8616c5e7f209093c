/* What the files of the generic plugin share. */
#ifndef GENERIC_BACKEND_H
#define GENERIC_BACKEND_H

#include <accel/sdk.h>

extern const char *const generic_vendors[];

void generic_scan(const accel_host *host);

#endif
