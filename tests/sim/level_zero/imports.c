/* Intel's extension for importing host memory. It is not called through the loader. As in that
 * driver, a range within an imported one succeeds, and any address within one releases it. */
#include "compute.h"

enum {
    MAX_IMPORTS = 64
};

typedef struct range {
    char *start;
    size_t bytes;
} range;

static range imports[MAX_IMPORTS];

static range *overlapping(const void *start, size_t bytes)
{
    for (range *r = imports; r < imports + MAX_IMPORTS; r++)
        if ((uintptr_t)start < (uintptr_t)r->start + r->bytes &&
            (uintptr_t)r->start < (uintptr_t)start + bytes)
            return r;
    return NULL;
}

ze_result_t import_pointer(ze_driver_handle_t driver, void *start, size_t bytes)
{
    ENTER(driver, OBJECT_DRIVER);
    ze_result_t result = ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    sim_lock();
    const range *known = overlapping(start, bytes);
    if (known)
        result =
            known->start <= (char *)start && (char *)start + bytes <= known->start + known->bytes
                ? ZE_RESULT_SUCCESS
                : ZE_RESULT_ERROR_OVERLAPPING_REGIONS;
    for (range *r = imports; !known && result && r < imports + MAX_IMPORTS; r++) {
        if (!r->start) {
            *r = (range){start, bytes};
            sim_count_live("imported ranges", 1);
            result = ZE_RESULT_SUCCESS;
        }
    }
    sim_unlock();
    return result;
}

ze_result_t release_pointer(ze_driver_handle_t driver, void *address)
{
    ENTER(driver, OBJECT_DRIVER);
    sim_lock();
    range *known = overlapping(address, 1);
    if (known) {
        *known = (range){0};
        sim_count_live("imported ranges", -1);
    }
    sim_unlock();
    return known ? ZE_RESULT_SUCCESS : MISUSE("a range that is not imported was released");
}

ze_result_t get_pointer_base(ze_driver_handle_t driver, void *address, void **out_base)
{
    ENTER(driver, OBJECT_DRIVER);
    sim_lock();
    const range *known = overlapping(address, 1);
    if (known)
        *out_base = known->start;
    sim_unlock();
    return known ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}
