/* The command processor: the packets of HSA's Architected Queuing Language, and AMD's own. */
#include "kfd.h"

#include <hsa/amd_hsa_signal.h>
#include <stdlib.h>

enum {
    FORMAT_PM4 = 1, /* the runtimes use it to flush caches, of which there are none here */
    FORMAT_BARRIER_VALUE = 2,
};

/* hsa_amd_barrier_value_packet_t, which the header of ROCr 5.2 lacks. */
typedef struct vendor_packet {
    uint16_t header;
    uint8_t format;
    uint8_t reserved[5];
    hsa_signal_t signal;
    int64_t value;
    int64_t mask;
    uint32_t condition;
} vendor_packet;

typedef union packet {
    uint16_t header;
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier; /* every kind has its completion signal in the same place */
    vendor_packet vendor;
} packet;

static int64_t value_of(hsa_signal_t signal)
{
    const amd_signal_t *s = pointer_to(signal.handle);
    return LOAD(&s->value);
}

static bool is_open(const hsa_barrier_and_packet_t *barrier)
{
    for (size_t i = 0; i < sizeof barrier->dep_signal / sizeof *barrier->dep_signal; i++) {
        if (barrier->dep_signal[i].handle && value_of(barrier->dep_signal[i]) != 0)
            return false;
    }
    return true;
}

static bool has_value(const vendor_packet *barrier)
{
    if (!barrier->signal.handle)
        return true;
    int64_t value = value_of(barrier->signal) & barrier->mask;
    switch (barrier->condition) {
    case HSA_SIGNAL_CONDITION_EQ:
        return value == barrier->value;
    case HSA_SIGNAL_CONDITION_NE:
        return value != barrier->value;
    case HSA_SIGNAL_CONDITION_LT:
        return value < barrier->value;
    default:
        return value >= barrier->value;
    }
}

static bool perform(const packet *p)
{
    int type = LOAD(&p->header) & 0xff;
    switch (type) {
    case HSA_PACKET_TYPE_INVALID: /* it is still being written */
        return false;
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
        play_kernel(&p->dispatch);
        return true;
    case HSA_PACKET_TYPE_BARRIER_AND:
        return is_open(&p->barrier);
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
        if (p->vendor.format != FORMAT_PM4 && p->vendor.format != FORMAT_BARRIER_VALUE)
            FAULT("AMD's packet format %d is not served", p->vendor.format);
        return p->vendor.format == FORMAT_PM4 || has_value(&p->vendor);
    default:
        FAULT("AQL packet type %d is not served", type);
    }
}

bool step_aql(ring *r)
{
    uint64_t position = *r->read_position;
    packet *p = (void *)(r->packets + position * sizeof *p % r->bytes);
    uint64_t start_ns = now_ns();
    if (!perform(p))
        return false;
    amd_signal_t *done = pointer_to(p->barrier.completion_signal.handle);
    STORE(&p->header, HSA_PACKET_TYPE_INVALID);
    STORE(r->read_position, position + 1);
    if (done) {
        done->start_ts = start_ns;
        done->end_ts = now_ns();
        __atomic_fetch_sub(&done->value, 1, __ATOMIC_RELEASE);
        interrupt();
    }
    return true;
}
