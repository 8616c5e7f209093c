/* Applying a journal that a helper sent or a snapshot kept. */
#ifndef AX_REPLAY_H
#define AX_REPLAY_H

#include "host/journal.h"

/* Whether every line of a helper's reply is a well-formed change. */
bool ax_journal_is_reply(ax_arena *arena, const char *text, size_t length);

/* Makes the changes, but for those that depend on what skip names (AX_NUMBERING, AX_PASSING). */
void ax_journal_replay(ax_backend *backend, const char *text, unsigned skip);

#endif
