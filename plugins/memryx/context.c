#include "context.h"

#include "backend.h"
#include "patch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum {
    FORK_PATIENCE_S = 1
};

/* memx_config_mpu_group's numbers for one group of so many chips, and for two groups of two. */
static const uint8_t one_group[MEMRYX_MAX_CHIPS + 1] = {
    [1] = 2, [2] = 4, [3] = 3, [4] = 0, [8] = 5, [12] = 6, [16] = 7,
};
static const uint8_t two_pairs = 1;

/* libmemx guards neither its table of contexts, nor its DFP reader, nor its note of the last
 * download. */
static pthread_mutex_t library_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_locked_for_fork;

/* A bit for each context that this plugin has opened and not finished closing. Closing can block
 * for ever, so it does without the mutex, and no other thread asks the library about these. */
static atomic_uint own_ids;
static uintptr_t library_address;

/* libmemx's destructor closes every context. That never ends on a stalled module, frees what other
 * threads are using, and in a forked child stops the parent's frames. The kernel closes the nodes
 * anyway. */
static void before_exit(void)
{
    if (own_ids)
        memryx_cancel_destructors(library_address);
}

/* Models are swapped in the background, so a fork can come in the middle of a download. It waits
 * for that, but not for one that has stalled. */
static void before_fork(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until); /* ThreadSanitizer does not follow a lock by another */
    until.tv_sec += FORK_PATIENCE_S;
    is_locked_for_fork = pthread_mutex_timedlock(&library_mutex, &until) == 0;
}

static void after_fork_in_parent(void)
{
    if (is_locked_for_fork)
        pthread_mutex_unlock(&library_mutex);
}

static void after_fork_in_child(void)
{
    pthread_mutex_init(&library_mutex, NULL);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* The ids are global to the process, and opening one that is in use on the same module silently
 * shares it. MxAccl counts up from 0, so this counts down. */
static accel_status open_context(const accel_host *host, memryx_contexts *contexts,
                                 uint8_t group_id)
{
    const memryx_library *memx = &contexts->library;
    for (uint8_t id = MEMX_MAX_CONTEXTS; id--;) {
        uint8_t generation;
        if ((own_ids >> id & 1) || memx->get_chip_gen(id, &generation) != MEMX_MODEL_NOT_OPEN)
            continue;
        memx_status status = memx->open(id, group_id, MEMX_CASCADE_PLUS);
        if (status == MEMX_OK) {
            contexts->ids[contexts->count++] = id;
            own_ids |= 1U << id;
        }
        return memryx_check_call(host, "memx_open", status);
    }
    return host->fail(host, ACCEL_ERROR_BUSY, "all %d of libmemx's contexts are in use",
                      MEMX_MAX_CONTEXTS);
}

/* The stream calls take no length, so the library must see each frame as the plugin does. */
static accel_status compare_ports(const accel_host *host, memx_size_fn *get_size, uint8_t id,
                                  const memryx_port *ports, size_t count)
{
    for (const memryx_port *port = ports; port < ports + count; port++) {
        int32_t height = 0, width = 0, depth = 0, channels = 0, format = 0;
        get_size(id, (uint8_t)port->number, &height, &width, &depth, &channels, &format);
        if (height != port->height || width != port->width || depth != port->depth ||
            channels != port->channels || format != port->format)
            return host->fail(host, ACCEL_ERROR_DEVICE,
                              "libmemx took its port %" PRId64 " for %dx%dx%dx%d in format %d, "
                              "which is not what the file says",
                              port->number, height, width, depth, channels, format);
    }
    return ACCEL_OK;
}

static accel_status download(const accel_host *host, const memryx_library *memx, uint8_t id,
                             const uint8_t *file, const memryx_dfp *dfp, int depth)
{
    /* The download makes the rings, and a ring holds one frame less than its size. */
    accel_status status = memryx_check_call(host, "memx_set_ifmap_queue_size",
                                            memx->set_ifmap_queue_size(id, depth + 1));
    if (status == ACCEL_OK)
        status = memryx_check_call(host, "memx_set_ofmap_queue_size",
                                   memx->set_ofmap_queue_size(id, depth + 1));
    /* A second download to an id would succeed and load nothing, so each context gets only one. */
    if (status == ACCEL_OK)
        status = memryx_check_call(
            host, "memx_download_model",
            memx->download_model(id, (const char *)file, 0, MEMX_DOWNLOAD_ALL_FROM_BUFFER));
    if (memryx_take_download_failure() && status == ACCEL_OK)
        return host->fail(host, ACCEL_ERROR_DEVICE,
                          "its firmware did not take the weights. " MEMRYX_RESTART);
    if (status == ACCEL_OK)
        status = compare_ports(host, memx->get_ifmap_size, id, dfp->inputs, dfp->input_count);
    if (status == ACCEL_OK)
        status = compare_ports(host, memx->get_ofmap_size, id, dfp->outputs, dfp->output_count);
    return status;
}

static accel_status count_chips(const accel_host *host, const memryx_library *memx,
                                const accel_device_info *info, int64_t *out_count)
{
    *out_count = memryx_chip_count(memx, info->group_id);
    if (*out_count > 0)
        return ACCEL_OK;
    uint8_t count = 0;
    memx_status status = memx->get_total_chip_count((uint8_t)info->group_id, &count);
    *out_count = count;
    return memryx_check_call(host, "memx_get_total_chip_count", status);
}

/* The steps, in the order that MxAccl takes them. */
static accel_status set_up_chips(const accel_host *host, const accel_device_info *info,
                                 const uint8_t *file, memryx_dfp *dfp, int depth,
                                 memryx_contexts *contexts)
{
    const memryx_library *memx = &contexts->library;
    uint8_t group_id = (uint8_t)info->group_id;
    int64_t chips = 0;
    accel_status status = count_chips(host, memx, info, &chips);
    if (status != ACCEL_OK)
        return status;
    if (memryx_dfp_fit(dfp, chips) != ACCEL_OK)
        return host->fail(host, ACCEL_ERROR_INCOMPATIBLE, "%s", dfp->problem);

    /* Older firmware has no such setting, and needs none. */
    for (uint8_t chip = 0; info->pci && memx->set_feature && chip < chips; chip++)
        memx->set_feature(group_id, chip, MEMX_SET_DMA_TRIGGER, MEMX_DMA_TRIGGER_HOST);
    bool in_pairs = dfp->balances_groups && dfp->chip_count == 2 && chips == 4;
    while (status == ACCEL_OK && contexts->count < (in_pairs ? 2 : 1))
        status = open_context(host, contexts, group_id);
    if (status == ACCEL_OK)
        status = memryx_check_call(
            host, "memx_config_mpu_group",
            memx->config_mpu_group(group_id, in_pairs ? two_pairs : one_group[dfp->chip_count]));
    for (size_t i = 0; status == ACCEL_OK && i < contexts->count; i++)
        status = download(host, memx, contexts->ids[i], file, dfp, depth);
    for (size_t i = 0; status == ACCEL_OK && i < contexts->count; i++)
        status = memryx_check_call(host, "memx_set_stream_enable",
                                   memx->set_stream_enable(contexts->ids[i], 0));
    return status;
}

accel_status memryx_contexts_open(const accel_host *host, const accel_device_info *info,
                                  const uint8_t *file, memryx_dfp *dfp, int depth,
                                  memryx_contexts *out_contexts)
{
    out_contexts->count = 0;
    const char *error = memryx_load_library(host, &out_contexts->library);
    if (error)
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s. " MEMRYX_INSTALL, error);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&library_mutex);
    if (!library_address && atexit(before_exit) == 0)
        library_address = (uintptr_t)out_contexts->library.open;
    accel_status status = set_up_chips(host, info, file, dfp, depth, out_contexts);
    pthread_mutex_unlock(&library_mutex);
    if (status != ACCEL_OK)
        memryx_contexts_close(out_contexts, false);
    return status;
}

/* Stopping without the wait can hang the next download. But a lost module would keep that wait from
 * ending, and is told to abandon its reads instead. If its chips have stopped taking input, even
 * that blocks: the driver's write holds the lock that every other call needs. */
void memryx_contexts_close(memryx_contexts *contexts, bool is_lost)
{
    const memryx_library *memx = &contexts->library;
    while (contexts->count) {
        uint8_t id = contexts->ids[--contexts->count];
        if (!is_lost)
            memx->set_stream_disable(id, 1);
        else if (memx->set_abort_read)
            memx->set_abort_read(id);
        memx->close(id);
        own_ids &= ~(1U << id);
    }
}
