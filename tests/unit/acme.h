/* Contexts that have only the imaginary vendors of tests/plugins/acme. */
#ifndef ACME_H
#define ACME_H

#include "unit.h"

/* The arguments are NAME=VALUE strings, and are the context's whole environment. */
#define ACME_CONTEXT(options, ...) acme_context((options), (const char *[]){__VA_ARGS__, NULL})
accel_context *acme_context(const accel_context_options *options, const char *const *variables);

/* Makes an inventory, and gives it the caller's reference to context. */
accel_inventory *acme_inventory(accel_context *context, uint32_t flags);

const accel_backend_info *backend_named(const accel_inventory *inventory, const char *name);

#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

#endif
