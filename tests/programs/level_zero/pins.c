/* What the driver itself says of pinned memory. It needs a loader that wraps no handle. */
#include "cases.h"

#define PAGE ((size_t)4096)

static ze_driver_handle_t driver;

static void find(const char *name, void *out_function)
{
    void *address = NULL;
    ZE(zeDriverGetExtensionFunctionAddress(driver, name, &address));
    memcpy(out_function, (const void *)&address, sizeof address);
}

static bool is_imported(void *address)
{
    ze_result_t (*get_base)(ze_driver_handle_t, void *, void **);
    void *base;
    find("zexDriverGetHostPointerBaseAddress", (void *)&get_base);
    return get_base(driver, address, &base) == ZE_RESULT_SUCCESS;
}

static accel_buffer *pin(const rig *r, void *start, size_t bytes, uint32_t flags)
{
    accel_buffer *pinned;
    OK(accel_buffer_pin(r->device, start, bytes, flags, &pinned));
    return pinned;
}

static void the_callers_import_stays(const rig *r, char *mine)
{
    ze_result_t (*import)(ze_driver_handle_t, void *, size_t);
    ze_result_t (*release)(ze_driver_handle_t, void *);
    find("zexDriverImportExternalPointer", (void *)&import);
    find("zexDriverReleaseImportedPointer", (void *)&release);
    ZE(import(driver, mine, PAGE));
    accel_buffer_release(pin(r, mine, BYTES, 0));
    CHECK(is_imported(mine));
    ZE(release(driver, mine));
}

void pins(rig *rigs, char **words)
{
    (void)words;
    ZE(zeDriverGet(&(uint32_t){1}, &driver));
    CHECK(accel_device_capabilities(rigs->device)->features & ACCEL_FEATURE_PINNING);
    char *mine = calloc(3, PAGE);
    accel_buffer *first = pin(&rigs[0], mine, 2 * PAGE, 0);
    accel_buffer *second = pin(&rigs[1], mine + PAGE, 2 * PAGE, 0);
    accel_buffer_release(first);
    CHECK(is_imported(mine + PAGE));

    memset(mine + PAGE, 7, BYTES);
    OK(accel_queue_copy(rigs[1].queue, rigs[1].buffer, 0, second, 0, BYTES));
    CHECK(last_word(&rigs[1]) == 0x07070707);
    accel_buffer_release(second);
    CHECK(!is_imported(mine) && !is_imported(mine + PAGE));

    accel_buffer *weights = pin(rigs, mine, PAGE, ACCEL_PIN_READ_ONLY);
    CHECK(!is_imported(mine));
    accel_buffer_release(weights);
    the_callers_import_stays(rigs, mine);
    free(mine);
}
