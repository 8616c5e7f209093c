/* One line that shows how far a long job has got. It appears only on a terminal. */
#ifndef PROGRESS_H
#define PROGRESS_H

#include "tool.h"

/* Replaces the line, on standard error. */
void tool_progress(const char *format, ...) TOOL_PRINTF(1);

/* Wipes it; call this before printing anything else. */
void tool_progress_end(void);

/* A clock that never goes back. */
int64_t tool_now_ns(void);

#endif
