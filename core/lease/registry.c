#include "lease/registry.h"

#include "base/text.h"
#include "os/job.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ax_registration *first;
static ax_guard *guards;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void start_afresh(void)
{
    first = NULL;
    for (; guards; guards = guards->next) {
        close(guards->fd);
        guards->fd = -1;
    }
    drop_lock();
}

/* Not at the first use, since a fork that is under way then would miss the handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, start_afresh);
}

void ax_registry_add(ax_registration *registration, const char *id, const atomic_uint *model_count)
{
    take_lock();
    *registration = (ax_registration){id, model_count, first};
    first = registration;
    drop_lock();
}

bool ax_registry_remove(const ax_registration *registration)
{
    take_lock();
    ax_registration **link = &first;
    while (*link && *link != registration)
        link = &(*link)->next;
    bool found = *link != NULL;
    if (found)
        *link = registration->next;
    drop_lock();
    return found;
}

ax_local_use ax_registry_use_of(const char *id)
{
    ax_local_use use = AX_CLOSED_HERE;
    take_lock();
    for (const ax_registration *r = first; r && use != AX_FULL_HERE; r = r->next)
        if (ax_equal(r->id, id))
            use = *r->model_count ? AX_FULL_HERE : AX_OPEN_HERE;
    drop_lock();
    return use;
}

void ax_guard_begin(void)
{
    take_lock();
}

void ax_guard_end(ax_guard *guard, int fd)
{
    *guard = (ax_guard){.fd = fd, .next = guards};
    if (fd >= 0)
        guards = guard;
    drop_lock();
}

void ax_guard_set_token(ax_guard *guard, uint64_t token)
{
    take_lock();
    guard->token = token;
    drop_lock();
}

void ax_guard_close(ax_guard *guard)
{
    if (guard->fd < 0)
        return;
    take_lock();
    ax_guard **link = &guards;
    while (*link && *link != guard)
        link = &(*link)->next;
    if (*link)
        *link = guard->next;
    close(guard->fd);
    guard->fd = -1;
    drop_lock();
}

/* A token of 0 stands for any. */
static bool has_lease(uint64_t token)
{
    take_lock();
    const ax_guard *guard = guards;
    while (guard && !(guard->token && (!token || guard->token == token)))
        guard = guard->next;
    drop_lock();
    return guard != NULL;
}

bool ax_registry_holds(uint64_t token)
{
    return token && has_lease(token);
}

bool ax_registry_holds_any(void)
{
    return has_lease(0);
}

uint64_t ax_registry_token_with(uint32_t tag)
{
    take_lock();
    const ax_guard *guard = guards;
    while (guard && !(guard->token && ax_tag_of(guard->token) == tag))
        guard = guard->next;
    uint64_t token = guard ? guard->token : 0;
    drop_lock();
    return token;
}
