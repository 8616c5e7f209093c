/* A descriptor that becomes readable once, and stays so however it is read. */
#ifndef AX_BEACON_H
#define AX_BEACON_H

/* -1 on failure, with errno set. */
int ax_beacon_open(void);
void ax_beacon_light(int fd);
void ax_beacon_close(int fd);

#endif
