/* The copy engines, with the packets that ROCr writes for gfx9 and later (its sdma_registers.h). */
#include "kfd.h"

#include <stdlib.h>

enum {
    NOP = 0,
    COPY = 1,
    FENCE = 5,
    TRAP = 6,
    POLL = 8,
    ATOMIC_ADD = 10,
    FILL = 11,
    TIMESTAMP = 13,
    FLUSH_CACHES = 17,
};

enum {
    COUNT_MASK = 0x3fffffff,
    /* An event's mailbox lies in a page that the kernel would have mapped, so here it is near 0. */
    LOWEST_ADDRESS = 1 << 16,
};

static uint64_t join(const uint32_t *halves)
{
    return halves[0] | (uint64_t)halves[1] << 32;
}

/* Without its top bit, the packet polls a register to flush the host's data path. */
static bool is_poll_over(const uint32_t *words)
{
    const uint32_t *polled = pointer_to(join(words + 1));
    return !(words[0] >> 31) || (LOAD(polled) & words[4]) == words[3];
}

/* Returns the packet's length in words, or 0 if it must wait. */
static uint32_t perform(const uint32_t *words)
{
    switch (words[0] & 0xff) {
    case NOP:
        return 1 + (words[0] >> 16 & 0x3fff);
    case COPY:
        copy_on_gpu(join(words + 5), join(words + 3), (words[1] & COUNT_MASK) + 1);
        return 7;
    case FENCE:
        if (join(words + 1) >= LOWEST_ADDRESS)
            STORE((uint32_t *)pointer_to(join(words + 1)), words[3]);
        return 4;
    case TRAP:
        interrupt();
        return 2;
    case POLL:
        return is_poll_over(words) ? 6 : 0;
    case ATOMIC_ADD:
        __atomic_fetch_add((uint64_t *)pointer_to(join(words + 1)), join(words + 3),
                           __ATOMIC_RELEASE);
        interrupt();
        return 8;
    case FILL: /* its count is the offset of the last word */
        fill_on_gpu(join(words + 1), (words[4] & COUNT_MASK) / 4 * 4 + 4, &words[3], 4);
        return 5;
    case TIMESTAMP:
        *(uint64_t *)pointer_to(join(words + 1)) = now_ns();
        return 3;
    case FLUSH_CACHES:
        return 5;
    default:
        FAULT("the SDMA packet %#x is not served", words[0]);
    }
}

bool step_sdma(ring *r)
{
    uint64_t position = *r->read_position;
    uint32_t words = perform((const void *)(r->packets + position % r->bytes));
    STORE(r->read_position, position + words * sizeof(uint32_t));
    return words > 0;
}
