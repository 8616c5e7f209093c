/* Changes to the loaded libmemx's own tables, for two habits that no call or variable turns off.
 * Nothing else in the process is touched. inside is the address of anything in the library. */
#ifndef MEMRYX_PATCH_H
#define MEMRYX_PATCH_H

#include <stdint.h>

/* Makes what the library prints, from any thread, go to stderr and not to stdout. */
void memryx_redirect_prints(uintptr_t inside);

/* Keeps the library's destructors from running when the process exits. */
void memryx_cancel_destructors(uintptr_t inside);

#endif
