/* Finding, loading and checking plugins. */
#ifndef AX_LOADER_H
#define AX_LOADER_H

#include "context.h"

/* Fills in context->plugins: the program's own, those on the plugin path, then accel's. */
accel_status ax_load_plugins(accel_context *context);

/* Adds one module, by its absolute path. */
void ax_load_module(accel_context *context, const char *path);

#endif
