/* Who in this process has a device. Making the first delegate is what claims it, so opening calls
 * no vendor code. */
#include "backend.h"

#include <pthread.h>
#include <string.h>

static coral_user *users;
static pthread_mutex_t users_mutex = PTHREAD_MUTEX_INITIALIZER;

accel_status coral_join_users(const accel_host *host, const accel_device_info *info,
                              coral_user *joiner)
{
    const char *path = host->property(info, "edgetpu_path");
    pthread_mutex_lock(&users_mutex);
    const coral_user *user = path ? users : NULL;
    while (user && strcmp(user->path, path) != 0)
        user = user->next;
    const char *owner = user ? NULL : coral_describe_owner(host, info, NULL);
    if (joiner && !owner) {
        joiner->path = path;
        joiner->next = users;
        users = joiner;
    }
    pthread_mutex_unlock(&users_mutex);
    return owner ? host->fail(host, ACCEL_ERROR_BUSY, "%s", owner) : ACCEL_OK;
}

void coral_leave_users(const coral_user *leaver)
{
    pthread_mutex_lock(&users_mutex);
    coral_user **link = &users;
    while (*link && *link != leaver)
        link = &(*link)->next;
    if (*link)
        *link = leaver->next;
    pthread_mutex_unlock(&users_mutex);
}

/* So that acquiring can wait for a device that was taken since the scan. */
static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)device_index;
    *out_device = NULL;
    return coral_join_users(host, info, NULL);
}

const accel_device_table coral_device_table = {
    .struct_size = sizeof coral_device_table,
    .open = open_device,
    .close = accel_release_nothing,
};
