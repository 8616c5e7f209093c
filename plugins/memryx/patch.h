/* Changes to the loaded libmemx's own tables, for faults that no call or variable turns off.
 * Nothing else in the process is touched. inside is the address of anything in the library. */
#ifndef MEMRYX_PATCH_H
#define MEMRYX_PATCH_H

#include <stdbool.h>
#include <stdint.h>

/* Makes what the library prints, from any thread, go to stderr and not to stdout; and watches its
 * requests to the driver. */
void memryx_rebind_imports(uintptr_t inside);

/* Whether the firmware has failed to take some weights from this thread since the last call. The
 * library drops that error, and reports a successful download. */
bool memryx_take_download_failure(void);

/* Keeps the library's destructors from running when the process exits. */
void memryx_cancel_destructors(uintptr_t inside);

#endif
