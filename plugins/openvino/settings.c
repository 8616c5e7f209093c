/* The caller's settings, and what OpenVINO must be told so as not to cut corners. */
#include "model.h"

static accel_status set(const vino_model *model, const char *key, const char *value)
{
    return vino_check(model->host, model->ov,
                      model->ov->core_set_property(model->core, model->device->name, key, value),
                      ACCEL_ERROR_DEVICE);
}

accel_status vino_configure(vino_model *model, const accel_model_loader *loader)
{
    const accel_host *host = model->host;
    accel_status status =
        accel_read_graph_settings(host, "openvino", loader->settings, &model->settings);
    if (status != ACCEL_OK)
        return status;
    /* By default the CPU computes in bfloat16 where it can, and a GPU in float16. */
    if (loader->precision == ACCEL_PRECISION_MODEL && model->device->kind != ACCEL_KIND_NPU)
        status = set(model, "EXECUTION_MODE_HINT", "ACCURACY");
    if (model->device->kind != ACCEL_KIND_CPU)
        return status;
    /* Otherwise every process would pin its threads to the same first cores. */
    if (status == ACCEL_OK)
        status = set(model, "ENABLE_CPU_PINNING", "NO");
    if (status == ACCEL_OK && model->settings.threads)
        status =
            set(model, "INFERENCE_NUM_THREADS", host->format(host, "%d", model->settings.threads));
    return status;
}

accel_status vino_reshape(vino_model *model, ov_model_t *graph)
{
    const accel_host *host = model->host;
    size_t count = model->inputs.count;
    if (!model->settings.shapes || !count)
        return ACCEL_OK;
    size_t *positions = host->alloc(host, count, sizeof *positions);
    ov_partial_shape_t *shapes = host->alloc(host, count, sizeof *shapes);
    ov_dimension_t *sizes = host->alloc(host, count * ACCEL_MAX_RANK, sizeof *sizes);
    if (!positions || !shapes || !sizes)
        return accel_fail_memory(host);
    for (size_t i = 0; i < count; i++) {
        accel_tensor *input = &model->inputs.tensors[i];
        accel_status status = accel_settle_input(host, &model->settings, i, count, input);
        if (status != ACCEL_OK)
            return status;
        positions[i] = i;
        shapes[i] = (ov_partial_shape_t){{input->rank, input->rank}, sizes + i * ACCEL_MAX_RANK};
        for (size_t d = 0; d < input->rank; d++)
            shapes[i].dims[d] = (ov_dimension_t){input->shape[d], input->shape[d]};
    }
    return vino_check(host, model->ov,
                      model->ov->model_reshape_by_port_indexes(graph, positions, shapes, count),
                      ACCEL_ERROR_INVALID_ARGUMENT);
}
