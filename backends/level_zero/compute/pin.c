/* Pinning, by an extension of Intel's driver that keeps a range mapped for all of its GPUs. The
 * driver has one list of ranges for the process, and counts no references. So a range that was
 * imported here stays until no pin, of any device, overlaps it. */
#include "compute.h"

typedef struct pin_range {
    struct pin_range *next;
    char *start;
    size_t bytes;
    lz_importer importer; /* zeros unless this pin made the import */
    bool is_released;
} pin_range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pin_range *pins;

bool lz_find_importer(lz_gpu *gpu)
{
    lz_importer found;
    found.driver = lz_find_extension(&gpu->api, gpu->driver, "zexDriverImportExternalPointer",
                                     (void *)&found.import);
    if (found.driver &&
        lz_find_extension(&gpu->api, gpu->driver, "zexDriverReleaseImportedPointer",
                          (void *)&found.release) &&
        lz_find_extension(&gpu->api, gpu->driver, "zexDriverGetHostPointerBaseAddress",
                          (void *)&found.get_base))
        gpu->importer = found;
    return gpu->importer.driver;
}

static bool overlap(const pin_range *a, const pin_range *b)
{
    return (uintptr_t)a->start < (uintptr_t)b->start + b->bytes &&
           (uintptr_t)b->start < (uintptr_t)a->start + a->bytes;
}

/* The driver reports success for a range that the caller has imported, which is not ours to end. */
static bool is_free_to_import(const lz_importer *importer, const pin_range *wanted)
{
    for (const pin_range *other = pins; other; other = other->next)
        if (other->importer.driver == importer->driver && overlap(other, wanted))
            return false;
    void *base;
    return importer->get_base(importer->driver, wanted->start, &base) != ZE_RESULT_SUCCESS;
}

/* Copies take any host address, so a range that is not imported still works. The driver maps what
 * it imports for writing. */
accel_status lz_pin(void *device, accel_compute_memory *memory)
{
    lz_gpu *gpu = device;
    const lz_importer *importer = &gpu->importer;
    gpu->has_pinned_memory = true;
    if (!importer->driver)
        return ACCEL_OK;
    pin_range *made = malloc(sizeof *made);
    if (!made)
        return accel_fail_memory(gpu->host);
    *made = (pin_range){.start = memory->host_pointer, .bytes = memory->bytes};
    bool may_import = !(memory->flags & ACCEL_PIN_READ_ONLY) && !gpu->migrations &&
                      lz_memory_type(gpu, made->start) == ZE_MEMORY_TYPE_UNKNOWN;
    pthread_mutex_lock(&lock);
    if (may_import && is_free_to_import(importer, made) &&
        importer->import(importer->driver, made->start, made->bytes) == ZE_RESULT_SUCCESS)
        made->importer = *importer;
    made->next = pins;
    memory->handle = pins = made;
    pthread_mutex_unlock(&lock);
    return ACCEL_OK;
}

static bool is_needed(const pin_range *pin)
{
    for (const pin_range *other = pins; pin->importer.driver && other; other = other->next)
        if (!other->is_released && overlap(other, pin))
            return true;
    return false;
}

void lz_unpin(lz_gpu *gpu, void *handle)
{
    (void)gpu;
    pthread_mutex_lock(&lock);
    ((pin_range *)handle)->is_released = true;
    for (pin_range **link = &pins, *pin; (pin = *link);) {
        if (!pin->is_released || is_needed(pin)) {
            link = &pin->next;
            continue;
        }
        if (pin->importer.driver)
            pin->importer.release(pin->importer.driver, pin->start);
        *link = pin->next;
        free(pin);
    }
    pthread_mutex_unlock(&lock);
}
