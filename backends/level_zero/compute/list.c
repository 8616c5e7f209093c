/* Lists, which are regular command lists that a queue's immediate one runs. Level Zero forbids that
 * while the device still refers to the list, so a run that comes too soon is left to the host. */
#include "compute.h"

#include <stdlib.h>

enum {
    /* The function is of API 1.9, but drivers of early 2025 ordered its work wrongly. */
    SOUND_LISTS_SINCE = ZE_MAKE_VERSION(1, 13)
};

typedef struct lz_list {
    lz_queue *recorder;
    void *last_run; /* an event after it, or NULL */
    bool is_spent;  /* nothing tells when its last run ends */
} lz_list;

typedef struct run_command {
    lz_command command;
    ze_command_list_handle_t list;
} run_command;

bool lz_has_lists(const lz_gpu *gpu)
{
    return (int)gpu->version >= SOUND_LISTS_SINCE &&
           gpu->api.zeCommandListImmediateAppendCommandListsExp;
}

void lz_destroy_list(void *handle)
{
    lz_list *list = handle;
    if (list->last_run)
        lz_release_event(list->last_run);
    if (list->recorder)
        lz_destroy_queue(list->recorder);
    free(list);
}

accel_status lz_create_list(void *opened, const accel_compute_step *const *steps, size_t count,
                            void **out_list)
{
    lz_gpu *gpu = opened;
    if (!lz_has_lists(gpu))
        return ACCEL_ERROR_UNSUPPORTED;
    lz_list *list = calloc(1, sizeof *list);
    if (!list)
        return accel_fail_memory(gpu->host);
    accel_status status = lz_create_recorder(gpu, &list->recorder);
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        status = accel_run_step(&lz_compute_table, list->recorder, steps[i]);
    if (status == ACCEL_OK && list->recorder->owes_barrier)
        status =
            lz_check(gpu, list->recorder->last_call.function, list->recorder->last_call.result);
    if (status == ACCEL_OK)
        status = LZ_TRY(gpu, zeCommandListClose, list->recorder->list);
    if (status == ACCEL_OK)
        *out_list = list;
    else
        lz_destroy_list(list);
    return status;
}

static accel_status append_run(const lz_command *command)
{
    ze_command_list_handle_t list = ((const run_command *)command)->list;
    return LZ_APPEND(command->queue, zeCommandListImmediateAppendCommandListsExp,
                     command->queue->list, 1, &list, NULL, 0, NULL);
}

accel_status lz_submit_list(void *queue_handle, void *handle)
{
    lz_list *list = handle;
    if (list->is_spent || (list->last_run && lz_query_event(list->last_run) != ACCEL_OK))
        return ACCEL_ERROR_UNSUPPORTED;
    if (list->last_run)
        lz_release_event(list->last_run);
    list->last_run = NULL;
    run_command run = {{queue_handle, append_run}, list->recorder->list};
    accel_status status = lz_submit(&run.command, sizeof run, LZ_NO_DELAY);
    if (status == ACCEL_OK)
        list->is_spent = lz_record(queue_handle, &list->last_run) != ACCEL_OK;
    return status;
}
