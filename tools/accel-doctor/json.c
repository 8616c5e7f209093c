/* The diagnosis as JSON; docs/accel-doctor.schema.json describes it. */
#include "json.h"

#include "doctor.h"

static void write_finding(json *out, const accel_finding *finding)
{
    json_open(out, NULL, '{');
    json_text(out, "device", finding->device ? finding->device->id : NULL);
    json_text(out, "backend", finding->backend);
    json_text(out, "severity", accel_severity_name(finding->severity));
    json_text(out, "layer", accel_layer_name(finding->layer));
    json_text(out, "code", finding->code);
    json_text(out, "message", finding->message);
    json_text(out, "remedy", finding->remedy);
    json_close(out, '}');
}

static void write_check(json *out, const accel_layer_check *check)
{
    const char *fine = check->finding ? accel_severity_name(check->finding->severity) : "ok";
    json_open(out, NULL, '{');
    json_text(out, "layer", accel_layer_name(check->layer));
    json_text(out, "status", check->checked ? fine : "not-checked");
    json_text(out, "code", check->finding ? check->finding->code : NULL);
    json_text(out, "summary", *check->summary ? check->summary : NULL);
    json_close(out, '}');
}

static void write_device(json *out, const accel_inventory *inventory, size_t position)
{
    const accel_device_info *info = accel_inventory_device(inventory, position);
    json_open(out, NULL, '{');
    json_text(out, "id", info->id);
    json_text(out, "backend", info->backend);
    json_text(out, "name", info->name);
    json_text(out, "state", accel_state_name(info->state));
    json_open(out, "layers", '[');
    const accel_layer_check *check;
    for (size_t i = 0; (check = accel_inventory_layer_check(inventory, position, i)); i++)
        write_check(out, check);
    json_close(out, ']');
    json_close(out, '}');
}

void doctor_print_json(const accel_inventory *inventory)
{
    json out = {0};
    json_open(&out, NULL, '{');
    json_integer(&out, "schema", 1);
    json_open(&out, "findings", '[');
    for (size_t i = 0; i < accel_inventory_finding_count(inventory); i++)
        write_finding(&out, accel_inventory_finding(inventory, i));
    json_close(&out, ']');
    json_open(&out, "devices", '[');
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++)
        write_device(&out, inventory, i);
    json_close(&out, ']');
    json_close(&out, '}');
}
