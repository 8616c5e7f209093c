/* A job's memory, and the call that has a plugin run it. */
#include "base/error.h"
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

static size_t aligned(size_t bytes)
{
    return (bytes + AX_TENSOR_ALIGNMENT - 1) / AX_TENSOR_ALIGNMENT * AX_TENSOR_ALIGNMENT;
}

static size_t room_for(const accel_model *model, size_t buffer)
{
    size_t inputs = model->inputs.count;
    if (buffer >= inputs)
        return aligned(model->outputs.items[buffer - inputs]->tensor.bytes);
    const accel_tensor *tensor = &model->inputs.items[buffer]->tensor;
    size_t as_floats = tensor->count * sizeof(float);
    return aligned(model->is_mixed && as_floats > tensor->bytes ? as_floats : tensor->bytes);
}

ax_job *ax_job_create(const accel_model *model)
{
    size_t count = model->inputs.count + model->outputs.count;
    size_t head_bytes = aligned(
        sizeof(ax_job) + count * (sizeof(accel_value) + 2 * sizeof(void *) + sizeof(size_t)));
    size_t bytes = head_bytes;
    for (size_t i = 0; i < count; i++)
        bytes += room_for(model, i);
    ax_job *job = aligned_alloc(AX_TENSOR_ALIGNMENT, bytes);
    if (!job)
        return NULL;
    memset(job, 0, head_bytes);
    job->values = (accel_value *)(job + 1);
    job->value_count = count;
    job->buffers = (void **)(job->values + count);
    job->in_use = job->buffers + count;
    job->frame = (accel_model_frame){
        .struct_size = sizeof job->frame,
        .inputs = (const void *const *)job->in_use,
        .outputs = job->in_use + model->inputs.count,
        .output_counts = (size_t *)(job->in_use + count),
    };
    char *next = (char *)job + head_bytes;
    for (size_t i = 0; i < count; next += room_for(model, i++))
        job->buffers[i] = next;
    return job;
}

static void use_own_outputs(const accel_model *model, ax_job *job)
{
    for (size_t i = 0, at = model->inputs.count; i < model->outputs.count; i++, at++)
        job->in_use[at] = model->outputs.items[i]->is_sized ? job->buffers[at] : NULL;
}

void ax_job_copy(const accel_model *model, ax_job *twin, const ax_job *job)
{
    for (size_t i = 0; i < model->inputs.count; i++) {
        twin->values[i] = job->values[i];
        twin->values[i].data = twin->in_use[i] =
            memcpy(twin->buffers[i], job->values[i].data, job->values[i].bytes);
    }
    use_own_outputs(model, twin);
    twin->done = job->done;
    twin->stream = job->stream;
    twin->place = job->place;
    twin->is_repeatable = true;
    twin->result = job->result;
    twin->submitted_us = job->submitted_us;
    twin->started_us = job->started_us;
}

void ax_job_fill_zeros(const accel_model *model, ax_job *job)
{
    for (size_t i = 0; i < model->inputs.count; i++) {
        const ax_port *port = model->inputs.items[i];
        job->values[i] = port->in_frame;
        job->values[i].data = job->in_use[i] = memset(job->buffers[i], 0, port->tensor.bytes);
    }
    use_own_outputs(model, job);
}

void accel_value_release(accel_value *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++) {
        if (values[i].release)
            values[i].release(values[i].owner);
        values[i] = ax_no_value;
    }
}

void ax_job_free(ax_job *job)
{
    if (job)
        ax_job_clear(job);
    free(job);
}

void *ax_value_allocate(accel_value *value)
{
    void *data = NULL;
    /* Alignment is worth its price only for a tensor that a runtime will go over in vectors. */
    if (value->bytes < 1024)
        data = malloc(value->bytes + 1);
    else if (value->bytes < SIZE_MAX / 2)
        data = aligned_alloc(AX_TENSOR_ALIGNMENT, aligned(value->bytes));
    value->data = value->owner = data;
    value->release = data ? free : NULL;
    return data;
}

static bool lies_in_input(const accel_model *model, const ax_job *job, const void *data)
{
    for (size_t i = 0; i < model->inputs.count; i++)
        if ((uintptr_t)data - (uintptr_t)job->values[i].data < job->values[i].bytes)
            return true;
    return false;
}

/* Checks an output that is in the runtime's memory, and makes sure that it will last. */
static inline accel_status adopt(const accel_model *model, const ax_job *job, const ax_port *port,
                                 accel_value *value)
{
    value->name = port->tensor.name;
    value->type = port->tensor.type;
    if (!ax_measure(value->type, value->rank, value->shape, &value->bytes) ||
        (value->bytes && !value->data))
        return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                       "the output \"%s\" came with no data, or with a shape that makes no sense",
                       value->name);
    if (value->release && value->data && !lies_in_input(model, job, value->data))
        return ACCEL_OK;
    accel_value lent = *value;
    void *copy = ax_value_allocate(value);
    if (copy && lent.bytes)
        memcpy(copy, lent.data, lent.bytes);
    accel_value_release(&lent, 1);
    return copy ? ACCEL_OK : ax_fail_memory();
}

accel_status ax_job_run_values(const ax_lane *lane, ax_job *job, accel_value *outputs)
{
    const accel_model *model = lane->model;
    size_t count = model->outputs.count;
    void *const *rooms = job->frame.outputs;
    for (size_t i = 0; i < count; i++) {
        outputs[i] = model->outputs.items[i]->in_frame;
        outputs[i].data = rooms[i];
    }
    accel_status status =
        lane->source->plugin->model.run_values(lane->loaded, job->values, outputs);
    for (size_t i = 0; status == ACCEL_OK && i < count; i++) {
        if (rooms[i] && outputs[i].data == rooms[i] && !outputs[i].release)
            continue;
        job->holds_memory = true;
        status = adopt(model, job, model->outputs.items[i], &outputs[i]);
    }
    if (status != ACCEL_OK)
        accel_value_release(outputs, count);
    return status;
}

accel_status ax_job_run(const ax_lane *lane, ax_job *job)
{
    const accel_model *model = lane->model;
    if (model->is_mixed)
        return ax_adapter_run(lane, job);
    if (model->runs_values)
        return ax_job_run_values(lane, job, job->values + model->inputs.count);
    ax_job_reset_counts(model, job);
    return lane->source->plugin->model.run(lane->loaded, &job->frame);
}

accel_status ax_job_send(const ax_lane *lane, ax_job *job)
{
    ax_job_reset_counts(lane->model, job);
    return lane->model->is_mixed ? ax_adapter_send(lane, job)
                                 : lane->source->plugin->model.send(lane->loaded, &job->frame);
}

accel_status ax_job_collect(const ax_lane *lane, ax_job *job)
{
    return lane->model->is_mixed ? ax_adapter_collect(lane, job)
                                 : lane->source->plugin->model.collect(lane->loaded, &job->frame);
}

accel_value ax_job_result(const accel_model *model, const ax_job *job, size_t position)
{
    const accel_value *own = &job->values[model->inputs.count + position];
    if (model->runs_values)
        return *own;
    const ax_port *port = model->outputs.items[position];
    accel_value value = port->in_frame;
    value.data = job->frame.outputs[position];
    value.release = own->release;
    value.owner = own->owner;
    if (port->tensor.flags & ACCEL_TENSOR_VARIABLE) {
        size_t count = job->frame.output_counts[position];
        count = count < port->tensor.count ? count : port->tensor.count;
        memset(value.shape, 0, sizeof value.shape);
        value.rank = 1;
        value.shape[0] = (int64_t)count;
        value.bytes = count * port->element_bytes;
    }
    return value;
}

accel_status ax_job_status(const accel_model *model, const ax_job *job)
{
    if (!job->failed)
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_DEVICE, "a frame of %s failed: %s", model->name, job->failure);
}
