/* Moving a mixed set's frames into and out of one lane's own tensors, on that lane's threads. A job
 * has its inputs as the caller gave them, so each is converted once. */
#include "base/error.h"
#include "model/convert.h"
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

accel_status ax_adapter_create(ax_lane *lane)
{
    ax_adapter *adapter = &lane->adapter;
    ax_arena *arena = &lane->model->arena;
    size_t inputs = lane->inputs.count;
    size_t count = inputs + lane->outputs.count;
    adapter->links = ax_alloc(arena, count, sizeof *adapter->links);
    adapter->values = ax_alloc(arena, count, sizeof *adapter->values);
    adapter->in_use = ax_alloc(arena, count, sizeof *adapter->in_use);
    adapter->rooms = ax_alloc(arena, count, sizeof *adapter->rooms);
    size_t *counts = ax_alloc(arena, count, sizeof *counts);
    if (arena->failed)
        return ax_fail_memory();
    adapter->frame =
        (accel_model_frame){sizeof adapter->frame, 0, (const void *const *)adapter->in_use,
                            adapter->in_use + inputs, counts};
    for (size_t i = 0; i < count; i++) {
        adapter->rooms[i].bytes =
            (i < inputs ? lane->inputs.items[i] : lane->outputs.items[i - inputs])->tensor.bytes;
        if (!ax_value_allocate(&adapter->rooms[i]))
            return ax_fail_memory();
    }
    return ACCEL_OK;
}

void ax_adapter_free(ax_lane *lane)
{
    accel_value_release(lane->adapter.rooms, lane->inputs.count + lane->outputs.count);
}

static void take_inputs(const ax_lane *lane, const ax_job *job)
{
    const ax_adapter *adapter = &lane->adapter;
    for (size_t i = 0; i < lane->inputs.count; i++) {
        const ax_link *link = &adapter->links[i];
        const accel_value *given = &job->values[link->position];
        const accel_model_options *pixels =
            given->type == ACCEL_TYPE_UINT8 ? lane->source->pixels : NULL;
        bool is_native = !pixels && ax_is_native(&link->view, given->type, given->layout);
        adapter->in_use[i] = (void *)(is_native ? given : &adapter->rooms[i])->data;
        adapter->values[i] = link->port->in_frame;
        adapter->values[i].data = adapter->in_use[i];
        if (!is_native)
            ax_convert_input(&link->view,
                             &(accel_input){given->data, given->bytes, given->type, given->layout},
                             pixels, adapter->in_use[i]);
    }
}

static void offer_outputs(const ax_lane *lane, const ax_job *job)
{
    const ax_adapter *adapter = &lane->adapter;
    for (size_t i = 0, at = lane->inputs.count; i < lane->outputs.count; i++, at++) {
        const ax_link *link = &adapter->links[at];
        const accel_tensor *common = &lane->model->outputs.items[link->position]->tensor;
        adapter->in_use[at] = ax_is_native(&link->view, common->type, common->layout)
                                  ? job->frame.outputs[link->position]
                                  : (void *)adapter->rooms[at].data;
        adapter->frame.output_counts[i] = link->view.count;
    }
}

static void give_output(const ax_lane *lane, const ax_job *job, const ax_link *link,
                        const void *data, size_t count)
{
    const accel_tensor *common = &lane->model->outputs.items[link->position]->tensor;
    void *target = job->frame.outputs[link->position];
    bool is_shorter = (common->flags & ACCEL_TENSOR_VARIABLE) && count < link->view.count;
    count = job->frame.output_counts[link->position] = is_shorter ? count : link->view.count;
    if (data != target && count)
        ax_convert_output(
            &link->view, data, count,
            &(accel_output){.data = target, .type = common->type, .layout = common->layout});
}

static accel_status finish_frame(const ax_lane *lane, const ax_job *job, ax_frame_fn *function)
{
    const ax_adapter *adapter = &lane->adapter;
    offer_outputs(lane, job);
    accel_status status = function(lane->loaded, &adapter->frame);
    for (size_t i = 0; status == ACCEL_OK && i < lane->outputs.count; i++)
        give_output(lane, job, &adapter->links[lane->inputs.count + i], adapter->frame.outputs[i],
                    adapter->frame.output_counts[i]);
    return status;
}

static accel_status run_values(const ax_lane *lane, const ax_job *job)
{
    const ax_adapter *adapter = &lane->adapter;
    const ax_link *links = adapter->links + lane->inputs.count;
    accel_value *outputs = adapter->values + lane->inputs.count;
    offer_outputs(lane, job);
    for (size_t i = 0; i < lane->outputs.count; i++) {
        outputs[i] = links[i].port->in_frame;
        outputs[i].data = links[i].port->is_sized ? adapter->frame.outputs[i] : NULL;
    }
    accel_status status =
        lane->source->plugin->model.run_values(lane->loaded, adapter->values, outputs);
    for (size_t i = 0; status == ACCEL_OK && i < lane->outputs.count; i++) {
        const accel_tensor *tensor = &links[i].view;
        size_t bytes = 0;
        bool fits = ax_measure(tensor->type, outputs[i].rank, outputs[i].shape, &bytes) &&
                    (tensor->type == ACCEL_TYPE_DETECTION || bytes == tensor->bytes) &&
                    (outputs[i].data || !bytes);
        if (fits)
            give_output(lane, job, &links[i], outputs[i].data,
                        bytes / links[i].port->element_bytes);
        else
            status = ax_fail(ACCEL_ERROR_UNSUPPORTED,
                             "the output \"%s\" did not come in the shape that the set has",
                             tensor->name);
    }
    accel_value_release(outputs, lane->outputs.count);
    return status;
}

accel_status ax_adapter_run(const ax_lane *lane, ax_job *job)
{
    const accel_model_table *table = &lane->source->plugin->model;
    take_inputs(lane, job);
    return table->run_values ? run_values(lane, job) : finish_frame(lane, job, table->run);
}

accel_status ax_adapter_send(const ax_lane *lane, ax_job *job)
{
    take_inputs(lane, job);
    return lane->source->plugin->model.send(lane->loaded, &lane->adapter.frame);
}

accel_status ax_adapter_collect(const ax_lane *lane, ax_job *job)
{
    return finish_frame(lane, job, lane->source->plugin->model.collect);
}

void ax_job_keep_input(const accel_model *model, ax_job *job, size_t position,
                       const accel_input *input)
{
    accel_layout own = model->inputs.items[position]->tensor.layout;
    job->in_use[position] = memcpy(job->buffers[position], input->data, input->bytes);
    job->values[position] = (accel_value){.data = job->in_use[position],
                                          .bytes = input->bytes,
                                          .type = input->type,
                                          .layout = input->layout ? input->layout : own};
}
