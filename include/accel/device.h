/* Acquiring devices. Include <accel/accel.h>, which states the common rules. */
#ifndef ACCEL_DEVICE_H
#define ACCEL_DEVICE_H

#include <accel/select.h>

/* A chosen, open device. */
typedef struct accel_device accel_device;

/* How a device is reserved against other processes. This release takes no leases: SHARED goes ahead
 * without one, which accel_device_lease() shows, and EXCLUSIVE fails as UNSUPPORTED. */
typedef int32_t accel_lease_mode;
enum {
    ACCEL_LEASE_SHARED = 0,
    ACCEL_LEASE_NONE = 1,
    ACCEL_LEASE_EXCLUSIVE = 2,
};

enum {
    /* Use only what a scan finds. */
    ACCEL_ACQUIRE_NO_PROBE = 1 << 0,
    /* Load no runtime, because the caller or its child will. Devices are then chosen as by
     * accel_select. A context with another root never opens a device either. */
    ACCEL_ACQUIRE_NO_OPEN = 1 << 1,
};

typedef struct accel_acquire_options {
    uint32_t struct_size;
    uint32_t flags; /* ACCEL_ACQUIRE_* */
    accel_lease_mode lease;
    uint32_t reserved;
} accel_acquire_options;

/* clang-format off */
#define ACCEL_ACQUIRE_OPTIONS_INIT {sizeof(accel_acquire_options), 0, 0, 0}
/* clang-format on */

/* Scans, chooses the best device for the selector, and opens it. A device that will not open is
 * passed over for the next best. options may be NULL. Blocks as accel_select does, and while the
 * vendor's runtime starts. Errors: those of accel_select; UNSUPPORTED. */
ACCEL_API ACCEL_MUST_USE accel_status accel_acquire(accel_context *context, const char *selector,
                                                    const accel_acquire_options *options,
                                                    accel_device **out_device);

/* The same for several devices, all or none. count is as for accel_select, but not EVERY. The
 * selection holds the devices until it is released. */
ACCEL_API ACCEL_MUST_USE accel_status accel_acquire_set(accel_context *context,
                                                        const char *selector, int32_t count,
                                                        const accel_acquire_options *options,
                                                        accel_selection **out_selection);

/* A device of an acquired set; retain it to keep it longer than the selection. NULL for a selection
 * that accel_select made. */
ACCEL_API accel_device *accel_selection_device(const accel_selection *selection, size_t position);

/* Takes another reference and returns device. The last release closes it. */
ACCEL_API accel_device *accel_device_retain(accel_device *device);
ACCEL_API void accel_device_release(accel_device *device);

/* The device as it was when it was chosen, and the API through which it was. */
ACCEL_API const accel_device_info *accel_device_get_info(const accel_device *device);
ACCEL_API const accel_route *accel_device_route(const accel_device *device);

/* As accel_selection_explanation. */
ACCEL_API const char *accel_device_explanation(const accel_device *device);

/* 1 if its runtime was loaded and the device opened, else 0. */
ACCEL_API int32_t accel_device_is_open(const accel_device *device);

/* The lease that is really held. */
ACCEL_API accel_lease_mode accel_device_lease(const accel_device *device);

#endif
