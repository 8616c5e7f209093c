/* The caller's settings, and what OpenVINO must be told so as not to cut corners. */
#include "model.h"

#include <strings.h>

enum {
    MAX_THREADS = 1024
};

static accel_status set(const vino_model *model, const char *key, const char *value)
{
    return vino_check(model->host, model->ov,
                      model->ov->core_set_property(model->core, model->device->name, key, value),
                      ACCEL_ERROR_DEVICE);
}

accel_status vino_configure(const vino_model *model, const accel_model_loader *loader)
{
    const accel_host *host = model->host;
    const char *threads = loader->settings[SETTING_THREADS];
    const char *layout = loader->settings[SETTING_LAYOUT];
    int64_t thread_count = host->parse_number(threads, 10);
    if (threads && (thread_count < 1 || thread_count > MAX_THREADS))
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "openvino.threads is \"%.32s\", but must be a number from 1 to %d",
                          threads, MAX_THREADS);
    if (layout && strcasecmp(layout, "nchw") != 0 && strcasecmp(layout, "nhwc") != 0)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "openvino.layout is \"%.32s\", but must be nchw or nhwc", layout);

    accel_status status = ACCEL_OK;
    /* By default the CPU computes in bfloat16 where it can, and a GPU in float16. */
    if (loader->precision == ACCEL_PRECISION_MODEL && model->device->kind != ACCEL_KIND_NPU)
        status = set(model, "EXECUTION_MODE_HINT", "ACCURACY");
    if (model->device->kind != ACCEL_KIND_CPU)
        return status;
    /* Otherwise every process would pin its threads to the same first cores. */
    if (status == ACCEL_OK)
        status = set(model, "ENABLE_CPU_PINNING", "NO");
    if (status == ACCEL_OK && threads)
        status = set(model, "INFERENCE_NUM_THREADS", threads);
    return status;
}

/* Takes one shape, such as "1 x 3 x 8", and the comma after it. A scalar's is empty. */
static bool take_shape(const char **text, const accel_tensor *tensor, ov_partial_shape_t *shape)
{
    int64_t rank = 0;
    const char *at = *text + strspn(*text, " \t");
    for (bool more = *at && *at != ','; more; rank++) {
        char *end = NULL;
        int64_t size = strtoll(at, &end, 10);
        if (rank == ACCEL_MAX_RANK || size < 1 || size > INT32_MAX ||
            (rank < tensor->rank && tensor->shape[rank] >= 0 && tensor->shape[rank] != size))
            return false;
        shape->dims[rank] = (ov_dimension_t){size, size};
        at = end + strspn(end, " \t");
        more = *at == 'x' || *at == 'X';
        at += more;
    }
    shape->rank = (ov_dimension_t){rank, rank};
    *text = at + (*at == ',');
    return (!*at || *at == ',') && (rank == tensor->rank || tensor->flags & ACCEL_TENSOR_ANY_RANK);
}

accel_status vino_reshape(const vino_model *model, const accel_model_loader *loader,
                          ov_model_t *graph)
{
    const accel_host *host = model->host;
    const char *text = loader->settings[SETTING_SHAPE];
    size_t count = model->inputs.count;
    if (!text || !count)
        return ACCEL_OK;
    size_t *positions = host->alloc(host, count, sizeof *positions);
    ov_partial_shape_t *shapes = host->alloc(host, count, sizeof *shapes);
    ov_dimension_t *sizes = host->alloc(host, count * ACCEL_MAX_RANK, sizeof *sizes);
    if (!positions || !shapes || !sizes)
        return accel_fail_memory(host);
    for (size_t i = 0; i < count; i++) {
        positions[i] = i;
        shapes[i].dims = sizes + i * ACCEL_MAX_RANK;
        if (!take_shape(&text, &model->inputs.tensors[i], &shapes[i]) || (*text && i + 1 == count))
            return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                              "openvino.shape does not fit the input \"%s\"; give a shape such as "
                              "1x3x224x224 for each of the model's %zu, joined by commas",
                              model->inputs.tensors[i].name, count);
    }
    return vino_check(host, model->ov,
                      model->ov->model_reshape_by_port_indexes(graph, positions, shapes, count),
                      ACCEL_ERROR_INVALID_ARGUMENT);
}
