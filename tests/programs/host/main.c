/* Prints all that variables and the working directory could change. It takes no lease.
 *
 * Usage: host [DIRECTORY [LIBRARY]]     loads the library, and moves to the directory, first */
#include <accel/accel.h>
#include <accel/lease.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifndef MODULE_DIR
#define MODULE_DIR NULL
#endif

static const char *or_none(const char *text)
{
    return text ? text : "-";
}

static void show(accel_context *context, accel_inventory *inventory)
{
    printf("locks\t%s\n", accel_context_lock_dir(context));
    for (size_t i = 0; i < accel_inventory_backend_count(inventory); i++) {
        const accel_backend_info *backend = accel_inventory_backend(inventory, i);
        printf("%s\t%s\t%s\t%d\n", backend->name, or_none(backend->path), or_none(backend->library),
               backend->state);
    }
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++)
        printf("%s\t%d\n", accel_inventory_device(inventory, i)->id,
               accel_inventory_device(inventory, i)->state);
    accel_acquire_options how = ACCEL_ACQUIRE_OPTIONS_INIT;
    how.flags = ACCEL_ACQUIRE_DRY_RUN;
    how.lease = ACCEL_LEASE_NONE;
    how.inventory = inventory;
    accel_device *device;
    accel_status status = accel_acquire(context, NULL, &how, &device);
    printf("default\t%s\n", device ? accel_device_get_info(device)->id : accel_status_name(status));
    accel_device_release(device);
}

int main(int argc, char **argv)
{
    if ((argc > 2 && !dlopen(argv[2], RTLD_NOW)) || (argc > 1 && chdir(argv[1]) != 0))
        return 2;
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.module_dir = MODULE_DIR;
    accel_context *context = NULL;
    accel_inventory *inventory = NULL;
    if (accel_context_create(&options, &context) == ACCEL_OK &&
        accel_inventory_create(context, ACCEL_INVENTORY_PROBE | ACCEL_INVENTORY_NO_LEASES,
                               &inventory) == ACCEL_OK)
        show(context, inventory);
    else
        puts(accel_last_error());
    accel_inventory_release(inventory);
    accel_context_release(context);
    return 0;
}
