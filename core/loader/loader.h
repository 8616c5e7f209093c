/* Finding, loading and checking plugins. */
#ifndef AX_LOADER_H
#define AX_LOADER_H

#include "context/context.h"

/* Adds one module, by its absolute path. */
void ax_load_module(accel_context *context, const char *path);

#endif
