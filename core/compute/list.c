/* Recording and changing lists. A step is checked here, once; replay.c submits it. */
#include "compute/list.h"

#include <stdlib.h>
#include <string.h>

accel_status accel_list_create(accel_device *device, accel_list **out_list)
{
    AX_BEGIN(device, out_list);
    if (!ax_is_usable(device))
        return ax_refuse(device);
    accel_list *list = *out_list = calloc(1, sizeof *list);
    if (!list)
        return ax_fail_memory();
    list->references = 1;
    list->device = accel_device_retain(device);
    pthread_mutex_init(&list->lock, NULL);
    return ACCEL_OK;
}

accel_list *accel_list_retain(accel_list *list)
{
    if (list)
        ax_count_up(&list->references);
    return list;
}

static void free_step(ax_step *step)
{
    if (!step)
        return;
    for (size_t i = 0; i < step->work.argument_count; i++)
        accel_buffer_release(ax_buffer_of(&step->work.arguments[i]));
    accel_buffer_release(step->to);
    accel_buffer_release(step->from);
    accel_kernel_release(step->kernel);
    free(step);
}

void accel_list_release(accel_list *list)
{
    if (!list || !ax_count_down(&list->references))
        return;
    ax_drop_plans(list);
    for (size_t i = 0; i < list->count; i++)
        free_step(list->steps[i]);
    free(list->steps);
    if (!ax_is_inherited(list->device))
        pthread_mutex_destroy(&list->lock);
    accel_device_release(list->device);
    free(list);
}

accel_device *accel_list_device(const accel_list *list)
{
    return list ? list->device : NULL;
}

size_t accel_list_length(const accel_list *list)
{
    return list ? list->count : 0;
}

static accel_status check_owner(const accel_list *list, const char *what,
                                const accel_device *device)
{
    if (device != list->device)
        return ax_fail_mixed(what, device, "the list", list->device);
    return ax_is_usable(device) ? ACCEL_OK : ax_refuse(device);
}

static accel_status make_room(accel_list *list)
{
    if (list->count == ACCEL_MAX_STEPS)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "a list has at most %d steps",
                       ACCEL_MAX_STEPS);
    if (list->count < list->capacity)
        return ACCEL_OK;
    size_t capacity = list->capacity ? 2 * list->capacity : 16;
    ax_step **steps = realloc(list->steps, capacity * sizeof(ax_step *));
    if (!steps)
        return ax_fail_memory();
    list->steps = steps;
    list->capacity = capacity;
    return ACCEL_OK;
}

/* Takes over step. */
static accel_status append(accel_list *list, ax_step *step)
{
    pthread_mutex_lock(&list->lock);
    accel_status status = make_room(list);
    if (status == ACCEL_OK) {
        ax_drop_plans(list);
        list->steps[list->count++] = step;
    }
    pthread_mutex_unlock(&list->lock);
    if (status != ACCEL_OK)
        free_step(step);
    return status;
}

/* ---- Fills and copies ---- */

static accel_status append_transfer(accel_list *list, const ax_step *checked)
{
    ax_step *step = malloc(sizeof *step);
    if (!step)
        return ax_fail_memory();
    memcpy(step, checked, sizeof *step);
    accel_buffer_retain(step->to);
    accel_buffer_retain(step->from);
    return append(list, step);
}

accel_status accel_list_fill(accel_list *list, accel_buffer *to, size_t to_offset, size_t bytes,
                             const void *pattern, size_t pattern_bytes)
{
    if (!list || !to || !pattern)
        return ax_fail_null(!list ? "list" : !to ? "to" : "pattern");
    ax_step step = {.is_empty = !bytes, .to = to};
    accel_status status = check_owner(list, "the buffer", to->device);
    if (status == ACCEL_OK)
        status = ax_check_fill(to, to_offset, bytes, pattern, pattern_bytes, &step.work);
    return status == ACCEL_OK ? append_transfer(list, &step) : status;
}

static accel_status check_owners(const accel_list *list, const ax_step *copy)
{
    accel_status status = check_owner(list, "the destination", copy->to->device);
    return status == ACCEL_OK ? check_owner(list, "the source", copy->from->device) : status;
}

accel_status accel_list_copy(accel_list *list, accel_buffer *to, size_t to_offset,
                             accel_buffer *from, size_t from_offset, size_t bytes)
{
    if (!list || !to || !from)
        return ax_fail_null(!list ? "list" : !to ? "to" : "from");
    ax_step step = {.is_empty = !bytes, .to = to, .from = from};
    accel_status status = check_owners(list, &step);
    if (status == ACCEL_OK)
        status = ax_check_copy(to, to_offset, from, from_offset, bytes, &step.work);
    return status == ACCEL_OK ? append_transfer(list, &step) : status;
}

accel_status accel_list_copy_strided(accel_list *list, accel_buffer *to, accel_buffer *from,
                                     const accel_strides *strides)
{
    if (!list || !to || !from || !strides)
        return ax_fail_null(!list ? "list" : !to ? "to" : !from ? "from" : "strides");
    ax_step step = {.is_strided = true, .to = to, .from = from};
    accel_status status = check_owners(list, &step);
    if (status == ACCEL_OK)
        status = ax_check_strides(to, from, strides, &step.strides);
    step.is_empty = !step.strides.planes;
    return status == ACCEL_OK ? append_transfer(list, &step) : status;
}

/* ---- Launches ---- */

static size_t padded(size_t bytes)
{
    return (bytes + _Alignof(max_align_t) - 1) / _Alignof(max_align_t) * _Alignof(max_align_t);
}

/* Gives a step that has its own copy of each value. */
static accel_status make_launch(accel_kernel *kernel, const accel_launch *launch,
                                const accel_argument *arguments, size_t count, ax_step **out_step)
{
    accel_launch shape;
    void *given[ACCEL_MAX_ARGUMENTS];
    accel_status status = ax_check_launch(kernel, launch, arguments, count, &shape, given);
    if (status != ACCEL_OK)
        return status;
    size_t table_bytes = padded(count * (sizeof *arguments + sizeof *given));
    size_t bytes = table_bytes;
    for (size_t i = 0; i < count; i++)
        bytes += arguments[i].bytes == ACCEL_IS_BUFFER ? 0 : padded(arguments[i].bytes);
    ax_step *step = *out_step = calloc(1, sizeof *step + bytes);
    if (!step)
        return ax_fail_memory();

    accel_argument *kept = (accel_argument *)step->storage;
    void **values = (void **)(kept + count);
    char *next = (char *)step->storage + table_bytes;
    for (size_t i = 0; i < count; i++) {
        kept[i] = arguments[i];
        values[i] = given[i];
        accel_buffer_retain(ax_buffer_of(&kept[i]));
        if (kept[i].bytes != ACCEL_IS_BUFFER) {
            kept[i].value = values[i] = memcpy(next, given[i], kept[i].bytes);
            next += padded(kept[i].bytes);
        }
    }
    step->kernel = accel_kernel_retain(kernel);
    step->shape = shape;
    step->is_empty = !shape.grid[0];
    step->work = (accel_compute_step){.struct_size = sizeof step->work,
                                      .kind = ACCEL_STEP_LAUNCH,
                                      .kernel = kernel->handle,
                                      .launch = &step->shape,
                                      .values = values,
                                      .arguments = kept,
                                      .argument_count = count};
    return ACCEL_OK;
}

accel_status accel_list_launch(accel_list *list, accel_kernel *kernel, const accel_launch *launch,
                               const accel_argument *arguments, size_t argument_count)
{
    if (!list || !kernel || !launch || (!arguments && argument_count))
        return ax_fail_null(!list ? "list" : !kernel ? "kernel" : !launch ? "launch" : "arguments");
    ax_step *step = NULL;
    accel_status status = check_owner(list, "the kernel", kernel->device);
    if (status == ACCEL_OK)
        status = make_launch(kernel, launch, arguments, argument_count, &step);
    return step ? append(list, step) : status;
}

/* ---- Changes, which are made under the list's lock ---- */

typedef struct change {
    size_t step;
    const accel_launch *launch; /* NULL to change an argument */
    size_t position;
    const accel_argument *argument;
} change;

static bool is_same(const ax_step *a, const ax_step *b, size_t position)
{
    if (memcmp(&a->shape, &b->shape, sizeof a->shape) != 0)
        return false;
    if (!a->work.argument_count)
        return true;
    const accel_argument *x = &a->work.arguments[position];
    const accel_argument *y = &b->work.arguments[position];
    return x->bytes == y->bytes &&
           (x->bytes == ACCEL_IS_BUFFER ? x->value == y->value
                                        : memcmp(x->value, y->value, x->bytes) == 0);
}

static accel_status check_change(const accel_list *list, const change *c)
{
    if (c->step >= list->count)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "there is no step %zu in a list of %zu steps",
                       c->step, (size_t)list->count);
    const ax_step *step = list->steps[c->step];
    if (!step->kernel)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "step %zu is a %s, and not a launch", c->step,
                       step->from ? "copy" : "fill");
    if (c->argument && c->position >= step->work.argument_count)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "step %zu launches %s, which has no argument %zu", c->step,
                       step->kernel->name, c->position);
    return ACCEL_OK;
}

/* Gives the step that is left over, since to free it can block. */
static accel_status replace(accel_list *list, const change *c, ax_step **out_spare)
{
    ax_step *old = list->steps[c->step];
    size_t count = old->work.argument_count;
    accel_argument arguments[ACCEL_MAX_ARGUMENTS];
    memcpy(arguments, old->work.arguments, count * sizeof *arguments);
    if (c->argument)
        arguments[c->position] = *c->argument;
    accel_status status =
        make_launch(old->kernel, c->launch ? c->launch : &old->shape, arguments, count, out_spare);
    if (!*out_spare || is_same(old, *out_spare, c->position))
        return status;
    if (!old->has_changed)
        ax_drop_plans(list);
    list->buffer_changes += c->argument && ax_buffer_of(c->argument);
    list->steps[c->step] = *out_spare;
    list->steps[c->step]->has_changed = true;
    *out_spare = old;
    return ACCEL_OK;
}

static accel_status apply(accel_list *list, const change *c)
{
    if (!ax_is_usable(list->device))
        return ax_refuse(list->device);
    ax_step *spare = NULL;
    pthread_mutex_lock(&list->lock);
    accel_status status = check_change(list, c);
    if (status == ACCEL_OK)
        status = replace(list, c, &spare);
    pthread_mutex_unlock(&list->lock);
    free_step(spare);
    return status;
}

accel_status accel_list_set_argument(accel_list *list, size_t step, size_t position,
                                     const accel_argument *argument)
{
    if (!list || !argument)
        return ax_fail_null(list ? "argument" : "list");
    return apply(list, &(change){.step = step, .position = position, .argument = argument});
}

accel_status accel_list_set_launch(accel_list *list, size_t step, const accel_launch *launch)
{
    if (!list || !launch)
        return ax_fail_null(list ? "launch" : "list");
    return apply(list, &(change){.step = step, .launch = launch});
}
