/* The part of a DFP that goes to the chips: their weights and their register settings. */
#ifndef MEMRYX_PROGRAM_H
#define MEMRYX_PROGRAM_H

#include "mxpack.h"

/* Follows every count and length in program as libmemx's download will. Returns the damaged part,
 * such as "its weights", or NULL. *out_is_present is false for a file with no program.
 * chip_count is the number that the file's description gives. */
const char *memryx_check_program(accel_bytes program, int64_t chip_count, bool *out_is_present);

#endif
