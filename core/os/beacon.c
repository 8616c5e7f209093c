#include "os/beacon.h"

#include <stdint.h>
#include <sys/eventfd.h>
#include <unistd.h>

int ax_beacon_open(bool is_lasting)
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | (is_lasting ? EFD_SEMAPHORE : 0));
}

/* A read takes one from the count of a lasting beacon, and all from that of another. */
void ax_beacon_light(int fd)
{
    eventfd_write(fd, INT64_MAX);
}

void ax_beacon_dim(int fd)
{
    eventfd_t count;
    eventfd_read(fd, &count);
}

void ax_beacon_close(int fd)
{
    close(fd);
}
