/* accel-doctor: says why a device does not work, and what to type. */
#include "doctor.h"

#include <stdlib.h>

static int report(const accel_inventory *inventory, const doctor_options *options)
{
    const char *root = options->root ? options->root : getenv("ACCEL_ROOT");
    if (options->json)
        doctor_print_json(inventory);
    else
        doctor_print_text(inventory, root && *root ? root : NULL);
    const accel_finding *worst = accel_inventory_finding(inventory, 0);
    return worst && worst->severity == ACCEL_SEVERITY_ERROR ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    tool_start("accel-doctor");
    doctor_options options = doctor_parse_options(argc, argv);
    uint32_t flags = ACCEL_INVENTORY_DIAGNOSE | (options.no_probe ? 0 : ACCEL_INVENTORY_PROBE) |
                     (options.wake ? ACCEL_INVENTORY_WAKE : 0);
    accel_context *context = NULL;
    accel_inventory *inventory = NULL;
    accel_status status = tool_create_context(options.root, 0, &context);
    if (status == ACCEL_OK)
        status = accel_inventory_create(context, flags, &inventory);
    int exit_status = status == ACCEL_OK ? report(inventory, &options) : tool_report(status);
    accel_inventory_release(inventory);
    accel_context_release(context);
    return tool_finish(exit_status);
}
