/* Puts a DFP on a module's chips, and takes it off again. */
#ifndef MEMRYX_CONTEXT_H
#define MEMRYX_CONTEXT_H

#include "dfp.h"
#include "library.h"

enum {
    MEMRYX_MAX_COPIES = 2
};

/* libmemx's contexts for one module: one for each group of chips that has a copy of the model. */
typedef struct memryx_contexts {
    memryx_library library;
    size_t count;
    uint8_t ids[MEMRYX_MAX_COPIES];
} memryx_contexts;

/* Each copy gets room for depth frames. After a failure nothing is left open. */
accel_status memryx_contexts_open(const accel_host *host, const accel_device_info *info,
                                  const uint8_t *file, memryx_dfp *dfp, int depth,
                                  memryx_contexts *out_contexts);
void memryx_contexts_close(memryx_contexts *contexts, bool is_lost);

#endif
