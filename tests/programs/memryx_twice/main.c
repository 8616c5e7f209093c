/* Opens one module twice, in a process where other code has libmemx's last context, and prints the
 * status of each load. Usage: memryx_twice DFP */
#include <accel/accel.h>
#include <dlfcn.h>
#include <stdio.h>

#define MEMX(name, ...) (__extension__(int (*)(__VA_ARGS__)) dlsym(library, "memx_" name))

static accel_model *load(accel_device *device, const char *path)
{
    accel_model *model = NULL;
    puts(accel_status_name(accel_model_load(&device, 1, path, NULL, &model)));
    return model;
}

int main(int argc, char **argv)
{
    accel_context *context = NULL;
    accel_device *first = NULL;
    accel_device *second = NULL;
    void *library = dlopen("libmemx.so", RTLD_NOW);
    if (argc != 2 || !library || accel_context_create(NULL, &context) != ACCEL_OK ||
        accel_acquire(context, "memryx:0", NULL, &first) != ACCEL_OK ||
        accel_acquire(context, "memryx:0", NULL, &second) != ACCEL_OK ||
        MEMX("trylock", uint8_t)(1) != 0 || MEMX("open", uint8_t, uint8_t, float)(31, 1, 31) != 0)
        return 1;
    accel_model *model = load(first, argv[1]);
    accel_model_release(load(second, argv[1]));
    accel_model_release(model);
    accel_device_release(first);

    accel_inventory *inventory = NULL;
    if (accel_inventory_create(context, ACCEL_INVENTORY_PROBE, &inventory) != ACCEL_OK)
        return 1;
    puts(accel_state_name(accel_inventory_device(inventory, 0)->state));
    accel_inventory_release(inventory);

    accel_model_release(load(second, argv[1])); /* which needs the lock to have lasted */
    accel_device_release(second);
    accel_context_release(context);
    return MEMX("close", uint8_t)(31);
}
