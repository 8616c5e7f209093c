#include "acme.h"

#include <string.h>

enum {
    MAX_VARIABLES = 16
};

accel_context *acme_context(const accel_context_options *options, const char *const *variables)
{
    const char *environment[MAX_VARIABLES] = {"ACCEL_BACKENDS=acme,bolt",
                                              "ACCEL_PLUGIN_PATH=" BUILD_DIR "/tests/plugins/acme"};
    for (size_t i = 0; variables[i]; i++)
        environment[i + 2] = variables[i];
    accel_context_options ours = options ? *options : (accel_context_options){0};
    ours.struct_size = sizeof ours;
    ours.environment = environment;
    ours.lock_dir = ours.lock_dir ? ours.lock_dir : own_lock_dir();
    accel_context *context = NULL;
    assert_ok(accel_context_create(&ours, &context));
    return context;
}

accel_inventory *acme_inventory(accel_context *context, uint32_t flags)
{
    accel_inventory *inventory = NULL;
    assert_ok(accel_inventory_create(context, flags, &inventory));
    accel_context_release(context);
    return inventory;
}

const accel_backend_info *backend_named(const accel_inventory *inventory, const char *name)
{
    for (size_t i = 0; i < accel_inventory_backend_count(inventory); i++)
        if (strcmp(accel_inventory_backend(inventory, i)->name, name) == 0)
            return accel_inventory_backend(inventory, i);
    fail_msg("there is no backend %s", name);
    return NULL;
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
    _fail(file, line);
}
