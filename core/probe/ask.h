/* Putting questions to helper processes, all at once and under one deadline. */
#ifndef AX_ASK_H
#define AX_ASK_H

#include "host/scan.h"

typedef struct ax_question {
    ax_backend *backend; /* its scan's journal is taken over */
    bool sample_only;

    ax_outcome outcome; /* after a timeout or crash, it has the answers that came before */
    int abandoned_pid;  /* of a helper that could not be killed, or 0 */
} ax_question;

/* Sets each outcome, unless the scan's arena fails. */
void ax_ask_helpers(ax_question *questions, size_t count, uint32_t timeout_ms);

#endif
