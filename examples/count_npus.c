/* Counts the NPU modules, and says of each whether it can be used. */
#include <accel/accel.h>
#include <stdio.h>

int main(void)
{
    accel_context *context = NULL;
    accel_inventory *inventory = NULL;
    accel_status status = accel_context_create(NULL, &context);
    if (status == ACCEL_OK)
        status = accel_inventory_create(context, 0, &inventory);
    accel_context_release(context); /* the inventory keeps it alive */
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        return 1;
    }
    int found = 0;
    int ready = 0;
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++) {
        const accel_device_info *info = accel_inventory_device(inventory, i);
        if (info->kind != ACCEL_KIND_NPU)
            continue;
        printf("%s  %s  %s\n", info->id, info->name,
               info->reason ? info->reason->message : "ready");
        found++;
        ready += info->state == ACCEL_STATE_READY;
    }
    printf("%d found, %d ready\n", found, ready);
    accel_inventory_release(inventory);
    return 0;
}
