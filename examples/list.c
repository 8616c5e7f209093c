/* Lists every device, and says why any cannot be used. */
#include <accel/accel.h>
#include <stdio.h>

int main(void)
{
    accel_context *context = NULL;
    accel_inventory *inventory = NULL;
    if (accel_context_create(NULL, &context) != ACCEL_OK ||
        accel_inventory_create(context, ACCEL_INVENTORY_PROBE, &inventory) != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        accel_context_release(context);
        return 1;
    }
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++) {
        const accel_device_info *info = accel_inventory_device(inventory, i);
        printf("%s: %s, %s\n", info->id, info->name, accel_state_name(info->state));
        if (info->reason)
            printf("  %s\n  %s\n", info->reason->message, info->reason->remedy);
    }
    accel_inventory_release(inventory);
    accel_context_release(context);
    return 0;
}
