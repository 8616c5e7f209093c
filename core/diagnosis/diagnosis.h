/* The diagnosis of an inventory, made as its last step. It holds what is common to all vendors. */
#ifndef AX_DIAGNOSIS_H
#define AX_DIAGNOSIS_H

#include "inventory/inventory.h"

#include <accel/plugin/diagnosis.h>

enum {
    AX_LAYER_COUNT = ACCEL_LAYER_HEALTH + 1
};

/* The findings about one device, one later route of a device, one backend, or the machine. */
typedef struct ax_case {
    struct ax_diagnosis *diagnosis;
    const ax_entry *entry;     /* NULL unless it is about a device */
    const ax_backend *backend; /* NULL if it is about the machine */
    accel_finding **findings;
    size_t finding_count;
    accel_layer_check checks[AX_LAYER_COUNT]; /* one with no summary is left out */
    const char *upstream_port;
    int32_t fewest_lanes;
} ax_case;

typedef struct ax_diagnosis {
    accel_inventory *inventory;
    ax_scan *scan;
    ax_arena *arena;
    bool in_container;
    ax_case *cases; /* the devices, the backends, the machine, and then the devices' later routes */
    const accel_finding **findings;
    size_t finding_count;
    const char *kernel_log; /* NULL until it has been read */
    int kernel_log_error;
} ax_diagnosis;

/* ---- diagnosis.c ---- */

void ax_diagnose(accel_inventory *inventory);

/* ---- findings.c: the services of accel_examiner, which describes them ---- */

void ax_add_finding(ax_case *c, accel_severity severity, accel_layer layer, const char *code,
                    const char *message, const char *remedy);
void ax_amend(ax_case *c, const char *code, accel_severity severity, const char *evidence,
              const char *remedy);
accel_finding *ax_finding_in(const ax_case *c, const char *code);
void ax_describe(ax_case *c, accel_layer layer, bool checked, const char *summary);

/* Has a backend's plugin look at its devices. */
void ax_consult_plugin(ax_case *backend_case);

/* ---- faults.c ---- */

/* Makes a finding of each of a device's faults, with the evidence that any vendor's would have. */
void ax_explain_faults(ax_case *c);
/* The same for the entry that a later route stands for. The device can do without that route. */
void ax_explain_route_faults(ax_case *c, const accel_entry *route);
/* Lowers what would only matter if a device that is left unused on purpose were wanted. */
void ax_excuse_unwanted(ax_case *c);

/* ---- layers.c, link.c, masks.c, machine.c ---- */

void ax_describe_layers(ax_case *c);
void ax_check_link(ax_case *c);
bool ax_means_none(const char *value);
void ax_blame_mask(ax_case *backend_case, const char *evidence, const char *remedy);
void ax_check_own_mask(ax_diagnosis *diagnosis, ax_case *machine);
void ax_check_backend(ax_case *c);
void ax_check_machine(ax_case *c);

/* ---- evidence.c: what is not in any file that a snapshot could copy ---- */

const char *ax_kernel_log(ax_diagnosis *diagnosis, const char *pci);
const char *ax_library_origin(ax_scan *scan, const char *path);
/* This process's groups, as numbers with commas; NULL if they are not known. */
const char *ax_own_groups(ax_scan *scan);

#endif
