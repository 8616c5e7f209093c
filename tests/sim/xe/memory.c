/* Buffer objects, which are ranges of one sparse file, and the address spaces that bind them. */
#include "xe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FILE_BYTES (UINT64_C(1) << 40)
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* the bits above only repeat the last of these */

enum {
    PAGE_BYTES = 65536,
    MAX_OBJECTS = 1 << 18,
};

typedef struct object {
    uint64_t offset;
    uint64_t bytes;
} object;

typedef struct binding {
    struct binding *next;
    uint32_t vm;
    uint64_t address;
    uint64_t bytes;
    char *memory;
} binding;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file;
static char *contents;
/* Handle 0 is no object's. Its page takes the writes to the PCI barrier. */
static object objects[MAX_OBJECTS] = {{0, PAGE_BYTES}};
static uint32_t last_handle;
static binding *bindings;

static void make_file(void)
{
    file = memfd_create("xe-objects", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, FILE_BYTES) != 0)
        abort();
    contents = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
}

int object_file(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_file);
    return file;
}

int create_object(xe_gem_create *request)
{
    object_file();
    uint64_t bytes = (request->bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    pthread_mutex_lock(&lock);
    uint64_t offset = objects[last_handle].offset + objects[last_handle].bytes;
    bool fits = last_handle + 1 < MAX_OBJECTS && bytes <= FILE_BYTES - offset;
    if (fits) {
        request->handle = ++last_handle;
        objects[last_handle] = (object){offset, bytes};
    }
    pthread_mutex_unlock(&lock);
    return fits ? 0 : ENOMEM;
}

int close_object(uint32_t handle)
{
    if (handle == 0 || handle >= MAX_OBJECTS)
        return EINVAL;
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)objects[handle].offset,
              (off_t)objects[handle].bytes);
    return 0;
}

int locate_object(xe_gem_mmap_offset *request)
{
    if (request->handle >= MAX_OBJECTS)
        return ENOENT;
    request->offset = objects[request->handle].offset;
    return 0;
}

int create_vm(xe_vm_create *request)
{
    static atomic_uint last_vm;
    request->vm = ++last_vm;
    return 0;
}

static void remove_bindings(uint32_t vm, uint64_t address)
{
    for (binding **link = &bindings; *link;) {
        binding *old = *link;
        if (old->vm == vm && old->address == address) {
            *link = old->next;
            free(old);
        } else {
            link = &old->next;
        }
    }
}

static void add_binding(uint32_t vm, const xe_bind_operation *bind)
{
    binding *added = malloc(sizeof *added);
    char *memory = bind->operation == BIND_USER_MEMORY
                       ? bind->user_memory
                       : contents + objects[bind->object].offset + bind->offset;
    *added = (binding){bindings, vm, bind->address & ADDRESS_MASK, bind->bytes, memory};
    bindings = added;
}

int bind_memory(const xe_vm_bind *request)
{
    const xe_bind_operation *bind = &request->only;
    if (request->count != 1 || bind->operation > BIND_USER_MEMORY || bind->object >= MAX_OBJECTS)
        return EINVAL;
    pthread_mutex_lock(&lock);
    if (bind->operation == BIND_NOTHING)
        remove_bindings(request->vm, bind->address & ADDRESS_MASK);
    else
        add_binding(request->vm, bind);
    pthread_mutex_unlock(&lock);
    /* A bind's fence has the host's address, and a batch's the GPU's. */
    if (request->sync_count && request->syncs->address)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        *(_Atomic uint64_t *)request->syncs->address = request->syncs->value;
    return 0;
}

void *translate(uint32_t vm, uint64_t address)
{
    address &= ADDRESS_MASK;
    pthread_mutex_lock(&lock);
    const binding *found = bindings;
    while (found && (found->vm != vm || address - found->address >= found->bytes))
        found = found->next;
    if (!found) {
        sim_violation("the GPU used address %#" PRIx64 ", which is not bound", address);
        abort();
    }
    char *memory = found->memory + (address - found->address);
    pthread_mutex_unlock(&lock);
    return memory;
}
