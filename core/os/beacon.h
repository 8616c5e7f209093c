/* A descriptor that is readable while it is lit. */
#ifndef AX_BEACON_H
#define AX_BEACON_H

#include <stdbool.h>

/* One that is lasting stays lit however it is read, and cannot be dimmed. -1 on failure, with errno
 * set. */
int ax_beacon_open(bool is_lasting);
void ax_beacon_light(int fd);
void ax_beacon_dim(int fd);
void ax_beacon_close(int fd);

#endif
