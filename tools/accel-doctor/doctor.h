#ifndef DOCTOR_H
#define DOCTOR_H

#include "tool.h"

/* root is the one that was examined, or NULL for this machine. */
void doctor_print_text(const accel_inventory *inventory, const char *root);
void doctor_print_json(const accel_inventory *inventory);

#endif
