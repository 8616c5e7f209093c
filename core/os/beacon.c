#include "os/beacon.h"

#include <stdint.h>
#include <sys/eventfd.h>
#include <unistd.h>

int ax_beacon_open(void)
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
}

/* Each read takes one from the count. */
void ax_beacon_light(int fd)
{
    eventfd_write(fd, INT64_MAX);
}

void ax_beacon_close(int fd)
{
    close(fd);
}
