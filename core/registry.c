#include "registry.h"

#include "base/text.h"

#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ax_registration *first;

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
    drop_lock();
}

static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, start_afresh);
}

static void enter(void)
{
    pthread_once(&once, watch_forks);
    take_lock();
}

void ax_registry_add(ax_registration *registration, const char *id)
{
    enter();
    *registration = (ax_registration){id, first};
    first = registration;
    drop_lock();
}

bool ax_registry_remove(const ax_registration *registration)
{
    enter();
    ax_registration **link = &first;
    while (*link && *link != registration)
        link = &(*link)->next;
    bool found = *link != NULL;
    if (found)
        *link = registration->next;
    drop_lock();
    return found;
}

bool ax_registry_has(const char *id)
{
    enter();
    const ax_registration *registration = first;
    while (registration && !ax_equal(registration->id, id))
        registration = registration->next;
    drop_lock();
    return registration != NULL;
}
