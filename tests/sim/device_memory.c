/* Simulated memory, and the account of what is alive. */
#include "device.h"
#include "sim.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    POISONED_BYTES = 1 << 20
};

/* A range that has been freed stays mapped and listed, so that no address is used twice. */
typedef struct range {
    sim_memory memory;
    char *contents; /* NULL once it has been freed */
    struct range *next;
} range;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static range *ranges;
static pid_t owner;
static bool has_stalled;
static struct {
    const char *what;
    int count;
} live[32];

void sim_lock(void)
{
    pthread_mutex_lock(&lock);
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static bool is_flagged(const char *flag, int device)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%d", getenv("SIM_DIR"), flag, device);
    return access(path, F_OK) == 0;
}

bool sim_is_lost(int device)
{
    return is_flagged("lose", device);
}

bool sim_is_stalled(int device)
{
    bool is_stalled = is_flagged("stall", device);
    sim_lock();
    has_stalled |= is_stalled;
    sim_unlock();
    return is_stalled;
}

void sim_count_live(const char *what, int change)
{
    sim_lock();
    size_t i = 0;
    while (live[i].what && strcmp(live[i].what, what) != 0)
        i++;
    live[i].what = what;
    live[i].count += change;
    owner = owner ? owner : getpid();
    sim_unlock();
}

/* What a device that has hung still uses can only be abandoned. */
__attribute__((destructor)) static void report_leaks(void)
{
    for (size_t i = 0; live[i].what && owner == getpid() && !has_stalled; i++)
        if (live[i].count)
            sim_violation("leaked at exit: %d %s", live[i].count, live[i].what);
}

static void *map(size_t bytes, int protection)
{
    void *address =
        mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address == MAP_FAILED ? NULL : address;
}

static void add_range(sim_memory memory, char *contents)
{
    range *r = malloc(sizeof *r);
    sim_lock();
    *r = (range){memory, contents, ranges};
    ranges = r;
    sim_unlock();
    sim_count_live("blocks of memory", 1);
}

static range *find(const char *address, size_t bytes)
{
    range *r = ranges;
    while (r &&
           !(address < r->memory.address + r->memory.bytes && r->memory.address < address + bytes))
        r = r->next;
    return r;
}

void *sim_allocate(int device, sim_memory_kind kind, size_t bytes, uintptr_t tag)
{
    char *contents = map(bytes, PROT_READ | PROT_WRITE);
    char *address = contents && kind == SIM_DEVICE ? map(bytes, PROT_NONE) : contents;
    if (address) {
        memset(contents, 0xa5, bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
        add_range((sim_memory){address, bytes, kind, device, tag}, contents);
    }
    return address;
}

bool sim_register(int device, void *address, size_t bytes, uintptr_t tag)
{
    sim_lock();
    bool is_new = !find(address, bytes);
    if (is_new)
        add_range((sim_memory){address, bytes, SIM_REGISTERED, device, tag}, address);
    sim_unlock();
    return is_new;
}

bool sim_free(void *address, sim_memory_kind kind)
{
    sim_lock();
    range *r = find(address, 1);
    bool is_live = r && r->contents && r->memory.address == address && r->memory.kind == kind;
    if (is_live) {
        if (kind == SIM_REGISTERED) {
            r->memory = (sim_memory){0};
        } else {
            madvise(r->contents, r->memory.bytes, MADV_DONTNEED);
            mprotect(r->contents, r->memory.bytes, PROT_NONE);
        }
        r->contents = NULL;
        sim_count_live("blocks of memory", -1);
    }
    sim_unlock();
    return is_live;
}

bool sim_find(const void *address, sim_memory *out_memory)
{
    sim_lock();
    const range *r = find(address, 1);
    bool is_live = r && r->contents;
    if (is_live)
        *out_memory = r->memory;
    sim_unlock();
    return is_live;
}

size_t sim_bytes_used(int device)
{
    size_t bytes = 0;
    sim_lock();
    for (const range *r = ranges; r; r = r->next)
        if (r->contents && r->memory.device == device && r->memory.kind == SIM_DEVICE)
            bytes += r->memory.bytes;
    sim_unlock();
    return bytes;
}

void *sim_contents(const void *address, size_t bytes, bool must_be_known)
{
    const range *r = find(address, 1);
    size_t offset = r ? (size_t)((const char *)address - r->memory.address) : 0;
    if (!r && !must_be_known)
        return (void *)address;
    if (r && r->contents && bytes <= r->memory.bytes - offset)
        return r->contents + offset;
    sim_violation("the device touched %zu bytes at %p, %s", bytes, address,
                  !r            ? "which is not mapped for it"
                  : r->contents ? "past its block's end"
                                : "after it was freed");
    return NULL;
}
