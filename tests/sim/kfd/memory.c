/* The address space that the GPUs share. */
#include "device.h"
#include "kfd.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_GPUS = 256,
    /* Listing takes one such block of each GPU's memory in HIP 5.2, and none in 6.3. */
    LISTING_BYTES = 2 << 20,
};

typedef struct allocation {
    struct allocation *next;
    uint64_t address; /* the GPUs' */
    uint64_t bytes;
    char *contents;
    int gpu; /* -1 unless it is a GPU's own memory */
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation *allocations; /* the newest first */
static atomic_ullong used_bytes[MOST_GPUS];

static allocation *add(allocation wanted)
{
    allocation *made = malloc(sizeof *made);
    pthread_mutex_lock(&lock);
    wanted.next = allocations;
    *made = wanted;
    allocations = made;
    pthread_mutex_unlock(&lock);
    return made;
}

/* A copy of the allocation that holds the whole range, or one of no bytes. */
static allocation find(uint64_t address, size_t bytes)
{
    pthread_mutex_lock(&lock);
    const allocation *a = allocations;
    while (a && (address < a->address || address + bytes > a->address + a->bytes))
        a = a->next;
    allocation found = a ? *a : (allocation){0};
    pthread_mutex_unlock(&lock);
    return found;
}

uint64_t available_bytes(int gpu)
{
    return (uint64_t)sim_number("hip", "gpu", gpu, "memory", 0) - used_bytes[gpu];
}

int allocate_memory(struct kfd_ioctl_alloc_memory_of_gpu_args *args)
{
    allocation wanted = {NULL, args->va_addr, args->size, pointer_to(args->va_addr), -1};
    if (args->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) /* it can have another address on the GPU */
        wanted.contents = pointer_to(args->mmap_offset);
    if (args->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) {
        wanted.gpu = find_gpu(args->gpu_id);
        if (args->size > available_bytes(wanted.gpu))
            return ENOMEM;
        used_bytes[wanted.gpu] += args->size;
        if (used_bytes[wanted.gpu] > LISTING_BYTES && !may_be_opened(wanted.gpu))
            sim_violation("over 2 MiB was allocated on a GPU that was only being listed");
        /* The runtime maps only what the host may see, and has reserved the rest. */
        mprotect(wanted.contents, args->size, PROT_READ | PROT_WRITE);
    }
    args->handle = (uintptr_t)add(wanted);
    args->mmap_offset = 0;
    return 0;
}

int free_memory(const struct kfd_ioctl_free_memory_of_gpu_args *args)
{
    pthread_mutex_lock(&lock);
    allocation **link = &allocations;
    while (*link && *link != pointer_to(args->handle))
        link = &(*link)->next;
    allocation *freed = *link;
    if (freed)
        *link = freed->next;
    pthread_mutex_unlock(&lock);
    if (!freed)
        return EINVAL;
    if (freed->gpu >= 0)
        used_bytes[freed->gpu] -= freed->bytes;
    free(freed);
    return 0;
}

/* Shared virtual memory has one address for both sides, and no request takes it back. */
int share_range(const struct kfd_ioctl_svm_args *args)
{
    if (args->op == KFD_IOCTL_SVM_OP_SET_ATTR && !find(args->start_addr, args->size).bytes)
        add((allocation){NULL, args->start_addr, args->size, pointer_to(args->start_addr), -1});
    return 0;
}

void *translate(uint64_t address, size_t bytes)
{
    allocation found = find(address, bytes);
    if (!found.bytes)
        FAULT("a GPU used %zu bytes at %p, which are not mapped", bytes, pointer_to(address));
    return found.contents + (address - found.address);
}

/* What the test kernels of device.h reach memory through. */
void *sim_contents(const void *address, size_t bytes, bool must_be_known)
{
    (void)must_be_known;
    return bytes ? translate((uintptr_t)address, bytes) : NULL;
}

uint64_t start_of_allocation(uint64_t address)
{
    return find(address, 1).address;
}

void copy_on_gpu(uint64_t to, uint64_t from, size_t bytes)
{
    memmove(translate(to, bytes), translate(from, bytes), bytes);
}

void fill_on_gpu(uint64_t to, size_t bytes, const void *pattern, size_t pattern_bytes)
{
    char *start = translate(to, bytes);
    memcpy(start, pattern, pattern_bytes < bytes ? pattern_bytes : bytes);
    for (size_t done = pattern_bytes; done < bytes; done *= 2)
        memcpy(start + done, start, done < bytes - done ? done : bytes - done);
}
