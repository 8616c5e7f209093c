/* Walks a batch of commands, as an engine's command streamer does. Commands that only set state
 * are passed over. Names and layouts are those of Intel's Programmer's Reference Manuals. */
#include "xe.h"

#include <unistd.h>

enum {
    CLIENT_STREAMER = 0,
    CLIENT_COPY = 2,
    CLIENT_PIPELINE = 3,

    MI_BATCH_BUFFER_END = 0x0a,
    MI_FIRST_WITH_LENGTH = 0x10,
    MI_MATH = 0x1a,
    MI_SEMAPHORE_WAIT = 0x1c,
    MI_STORE_DATA_IMM = 0x20,
    MI_LOAD_REGISTER_IMM = 0x22,
    MI_STORE_REGISTER_MEM = 0x24,
    MI_FLUSH_DW = 0x26,
    MI_LOAD_REGISTER_MEM = 0x29,
    MI_LOAD_REGISTER_REG = 0x2a,
    MI_ATOMIC = 0x2f,
    MI_BATCH_BUFFER_START = 0x31,

    PIPE_CONTROL = 0x7a00,   /* the upper 16 bits */
    COMPUTE_WALKER = 0x1c82, /* the upper 14 */
    WALKER_TAIL_WORDS = 13,  /* what it writes when done, and then the kernel's inline data */

    /* What a command writes when it is done. */
    WRITE_VALUE = 1,
    WRITE_TIME = 3,

    REGISTER_BYTES = 0x4000,
    GENERAL_REGISTERS = 0x2600,
};

typedef struct streamer {
    uint32_t vm;
    uint64_t next;      /* the address of the next command; 0 at the end */
    uint64_t return_to; /* from a batch of the second level */
    uint32_t registers[REGISTER_BYTES / 4];
} streamer;

static _Atomic uint32_t *word_at(const streamer *s, const uint32_t *address)
{
    return translate(s->vm, quad(address) & ~UINT64_C(3));
}

static _Atomic uint64_t *quad_at(const streamer *s, const uint32_t *address)
{
    return translate(s->vm, quad(address) & ~UINT64_C(7));
}

static uint32_t *register_at(streamer *s, uint32_t offset)
{
    return &s->registers[offset % REGISTER_BYTES / 4];
}

/* The timestamps of the engine and of the context are at 0x358 and 0x3a8, with the upper half of
 * each after it. */
static uint32_t read_register(streamer *s, uint32_t offset)
{
    if (bits(offset, 8, 4) == 3)
        return (uint32_t)(now_ticks() >> (offset & 4 ? 32 : 0));
    return *register_at(s, offset);
}

static void do_math(streamer *s, const uint32_t *steps, uint32_t count)
{
    enum {
        LOAD = 0x80,
        ADD = 0x100,
        SUBTRACT = 0x101,
        AND = 0x102,
        OR = 0x103,
        STORE = 0x180,
        SOURCE_A = 0x20,
        ACCUMULATOR = 0x31,
    };
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t result = 0;
    for (const uint32_t *step = steps; step < steps + count; step++) {
        uint32_t operation = bits(*step, 20, 12);
        uint32_t to = bits(*step, 10, 10);
        uint32_t from = bits(*step, 0, 10);
        if (operation == LOAD) {
            *(to == SOURCE_A ? &a : &b) = quad(register_at(s, GENERAL_REGISTERS + 8 * from));
        } else if (operation >= ADD && operation <= OR) {
            const uint64_t results[] = {a + b, a - b, a & b, a | b};
            result = results[operation - ADD];
        } else if (operation == STORE && from == ACCUMULATOR) {
            *register_at(s, GENERAL_REGISTERS + 8 * to) = (uint32_t)result;
            *register_at(s, GENERAL_REGISTERS + 8 * to + 4) = (uint32_t)(result >> 32);
        }
    }
}

static void await_semaphore(streamer *s, const uint32_t *words)
{
    if (bits(words[0], 16, 1)) /* it polls a register */
        return;
    uint32_t goal = bits(words[0], 17, 1) ? *register_at(s, GENERAL_REGISTERS) : words[1];
    for (;; usleep(POLL_US)) {
        uint32_t value = *word_at(s, words + 2);
        const bool comparisons[8] = {(value > goal),  (value >= goal), (value < goal),
                                     (value <= goal), (value == goal), (value != goal)};
        if (comparisons[bits(words[0], 12, 3)])
            return;
    }
}

static void do_atomic(const streamer *s, const uint32_t *words)
{
    enum {
        MOVE = 4,
        INCREMENT = 5,
        DECREMENT = 6,
        ADD = 7,
    };
    _Atomic uint32_t *target = word_at(s, words + 1);
    uint32_t operation = bits(words[0], 8, 5);
    if (operation == MOVE)
        *target = words[3];
    else if (operation == INCREMENT)
        ++*target;
    else if (operation == DECREMENT)
        --*target;
    else if (operation == ADD)
        *target += words[3];
    else
        sim_violation("the engine does not know atomic operation %u", operation);
}

/* operands is an address and then a value. */
static void write_when_done(const streamer *s, uint32_t what, const uint32_t *operands)
{
    if (what == WRITE_VALUE || what == WRITE_TIME)
        *quad_at(s, operands) = what == WRITE_TIME ? now_ticks() : quad(operands + 2);
}

static void run_streamer_command(streamer *s, const uint32_t *words, uint32_t length)
{
    switch (bits(words[0], 23, 6)) {
    case MI_BATCH_BUFFER_END:
        s->next = s->return_to;
        s->return_to = 0;
        break;
    case MI_BATCH_BUFFER_START:
        if (bits(words[0], 22, 1))
            s->return_to = s->next;
        s->next = quad(words + 1);
        break;
    case MI_STORE_DATA_IMM:
        if (bits(words[0], 21, 1))
            *quad_at(s, words + 1) = quad(words + 3);
        else
            *word_at(s, words + 1) = words[3];
        break;
    case MI_LOAD_REGISTER_IMM:
        for (uint32_t i = 1; i + 1 < length; i += 2)
            *register_at(s, words[i]) = words[i + 1];
        break;
    case MI_LOAD_REGISTER_MEM:
        *register_at(s, words[1]) = *word_at(s, words + 2);
        break;
    case MI_LOAD_REGISTER_REG:
        *register_at(s, words[2]) = read_register(s, words[1]);
        break;
    case MI_STORE_REGISTER_MEM:
        *word_at(s, words + 2) = read_register(s, words[1]);
        break;
    case MI_MATH:
        do_math(s, words + 1, length - 1);
        break;
    case MI_FLUSH_DW:
        write_when_done(s, bits(words[0], 14, 2), words + 1);
        break;
    case MI_ATOMIC:
        do_atomic(s, words);
        break;
    case MI_SEMAPHORE_WAIT:
        await_semaphore(s, words);
        break;
    default:
        break;
    }
}

/* A walker would run a kernel. Its times are the start and end, by two clocks. */
static void finish_walker(const streamer *s, const uint32_t *tail)
{
    if (bits(tail[0], 0, 2) != WRITE_TIME) {
        write_when_done(s, bits(tail[0], 0, 2), tail + 1);
        return;
    }
    for (int i = 0; i < 4; i++)
        quad_at(s, tail + 1)[i] = now_ticks();
}

/* In words. */
static uint32_t length_of(uint32_t header)
{
    uint32_t client = bits(header, 29, 3);
    if (client == CLIENT_STREAMER && bits(header, 23, 6) < MI_FIRST_WITH_LENGTH)
        return 1;
    if (client == CLIENT_PIPELINE && bits(header, 27, 2) == 1 && bits(header, 24, 3) < 2)
        return 1;
    return bits(header, 0, 8) + 2;
}

void run_batch(uint32_t vm, uint64_t address)
{
    streamer s = {.vm = vm, .next = address};
    while (s.next) {
        const uint32_t *words = translate(vm, s.next);
        uint32_t length = length_of(words[0]);
        s.next += length * sizeof *words;
        if (bits(words[0], 29, 3) == CLIENT_STREAMER)
            run_streamer_command(&s, words, length);
        else if (bits(words[0], 29, 3) == CLIENT_COPY)
            run_copy_command(vm, words);
        else if (bits(words[0], 16, 16) == PIPE_CONTROL)
            write_when_done(&s, bits(words[1], 14, 2), words + 2);
        else if (bits(words[0], 18, 14) == COMPUTE_WALKER)
            finish_walker(&s, words + length - WALKER_TAIL_WORDS);
    }
}
