#ifndef DOCTOR_H
#define DOCTOR_H

#include "tool.h"

typedef struct doctor_options {
    const char *root;
    bool json;
    bool no_probe;
    bool wake;
} doctor_options;

doctor_options doctor_parse_options(int argc, char **argv);

/* root is the one that was examined, or NULL for this machine. */
void doctor_print_text(const accel_inventory *inventory, const char *root);
void doctor_print_json(const accel_inventory *inventory);

#endif
