/* Reads MemryX's compiled model files, DFP 5 and 6. It needs no vendor library and allocates
 * nothing. libmemx takes a DFP with no length and checks no bounds, so all that it reads of one is
 * checked here first. */
#ifndef MEMRYX_DFP_H
#define MEMRYX_DFP_H

#include "mxpack.h"

#include <accel/base.h>

enum {
    MEMRYX_MAX_PORTS = 32, /* each way */
    MEMRYX_MAX_CHIPS = 16,
};

/* How a port's frames are packed: memx.h's MEMX_FMAP_FORMAT_*. */
enum {
    MEMRYX_GBF80 = 0,
    MEMRYX_RAW = 2,
    MEMRYX_BF16 = 4,
    MEMRYX_FLOAT32 = 5,
    MEMRYX_GBF80_PADDED = 6, /* each row is padded to four bytes */
};

typedef struct memryx_port {
    bool is_input;
    int64_t number;
    int64_t format;
    int64_t height, width, depth, channels;
    accel_bytes name; /* with no NUL after it */
    bool has_range;   /* an input that asks libmemx to turn floats into bytes */
    /* For an output with high-precision channels (HPOC): the rising positions of the dummy channels
     * that the chip puts among the real ones. */
    mxpack_list dummies;
    mxpack_value info; /* all that version 6 says of it */
} memryx_port;

/* It points into the file's data. Only active ports are listed. */
typedef struct memryx_dfp {
    int64_t version;
    int64_t generation;
    int64_t chip_count;
    bool balances_groups; /* it asks for a copy on each pair of a module's chips */
    bool has_program;     /* false if it has only the description, which no chip can run */
    size_t input_count;
    size_t output_count;
    memryx_port inputs[MEMRYX_MAX_PORTS];
    memryx_port outputs[MEMRYX_MAX_PORTS];
    char problem[200]; /* after a failure, a clause: "it is cut short" */
} memryx_dfp;

/* Whether data starts as a DFP of any version does. The format has no magic number. */
bool memryx_dfp_recognize(const uint8_t *data, size_t bytes);

/* BAD_FORMAT for damage or another version; UNSUPPORTED for what libmemx cannot carry. */
accel_status memryx_dfp_read(const uint8_t *data, size_t bytes, memryx_dfp *out_dfp);

/* INCOMPATIBLE unless it suits an MX3 module of so many chips, which may be ACCEL_UNKNOWN. */
accel_status memryx_dfp_fit(memryx_dfp *dfp, int64_t chip_count);

#endif
