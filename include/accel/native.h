/* Sharing objects with code that calls the vendor's API itself. docs/compute.md gives each
 * backend's types. Include <accel/accel.h>, which states the common rules; see also memory.h.
 *
 * A native object that is handed out stays accel's, and lives as long as its handle. One that is
 * wrapped stays the caller's, who must keep it until the handle's last release and its work's end.
 * Zero or NULL can be a real object, such as a default stream. */
#ifndef ACCEL_NATIVE_H
#define ACCEL_NATIVE_H

#include <accel/queue.h>

ACCEL_API void *accel_device_native_context(const accel_device *device);
ACCEL_API uintptr_t accel_device_native_device(const accel_device *device);
ACCEL_API void *accel_queue_native(const accel_queue *queue);
ACCEL_API void *accel_event_native(const accel_event *event);

/* What a kernel receives for the buffer: its address on the device, or its memory object. */
ACCEL_API uintptr_t accel_buffer_native(const accel_buffer *buffer);

/* Opens the same device again, inside a context that the caller made for it. The new handle keeps
 * device and its lease alive; device need not be open (ACCEL_ACQUIRE_NO_OPEN).
 * Errors: INVALID_ARGUMENT (the context is another device's), UNSUPPORTED. */
ACCEL_API ACCEL_MUST_USE accel_status accel_device_wrap(accel_device *device, void *native_context,
                                                        accel_device **out_device);

/* The library puts nothing on a wrapped queue but what it is told to, so launches and copies stay
 * legal while the caller captures a graph. It follows that releases do not wait for this queue:
 * keep what its work uses until that is done. options may be NULL. Errors: UNSUPPORTED. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_wrap(accel_device *device, void *native_queue,
                                                       const accel_queue_options *options,
                                                       accel_queue **out_queue);

/* Makes an event of one that the caller has recorded. Errors: UNSUPPORTED. */
ACCEL_API ACCEL_MUST_USE accel_status accel_event_wrap(accel_device *device, void *native_event,
                                                       accel_event **out_event);

/* Makes a DEVICE buffer of the bytes at native. Errors: UNSUPPORTED. */
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_wrap(accel_device *device, uintptr_t native,
                                                        size_t bytes, accel_buffer **out_buffer);

#endif
