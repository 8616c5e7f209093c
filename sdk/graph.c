#include <accel/sdk/errors.h>
#include <accel/sdk/graph.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_THREADS = 1024,
    MAX_IMAGE_CHANNELS = 4,
};

/* Takes one shape, such as "1 x 3 x 8", and the comma after it. A scalar's is empty. */
static bool take_shape(const char **text, accel_tensor *shape)
{
    const char *at = *text + strspn(*text, " \t");
    for (bool more = *at && *at != ','; more;) {
        char *end = NULL;
        int64_t size = strtoll(at, &end, 10);
        if (shape->rank == ACCEL_MAX_RANK || size < 1 || size > INT32_MAX)
            return false;
        shape->shape[shape->rank++] = size;
        at = end + strspn(end, " \t");
        more = *at == 'x' || *at == 'X';
        at += more;
    }
    *text = at + (*at == ',');
    return !*at || *at == ',';
}

static accel_status read_shapes(const accel_host *host, const char *text,
                                accel_graph_settings *settings)
{
    settings->shape_count = 1;
    for (const char *c = text; *c; c++)
        settings->shape_count += *c == ',';
    settings->shapes = host->alloc(host, settings->shape_count, sizeof *settings->shapes);
    if (!settings->shapes)
        return accel_fail_memory(host);
    const char *rest = text;
    for (size_t i = 0; i < settings->shape_count; i++)
        if (!take_shape(&rest, &settings->shapes[i]))
            return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                              "%s.shape is \"%.32s\", but must be a shape such as 1x3x224x224 for "
                              "each input, joined by commas",
                              settings->backend, text);
    return ACCEL_OK;
}

accel_status accel_read_graph_settings(const accel_host *host, const char *backend,
                                       const char *const *values,
                                       accel_graph_settings *out_settings)
{
    const char *threads = values[ACCEL_SETTING_THREADS];
    const char *shapes = values[ACCEL_SETTING_SHAPE];
    const char *layout = values[ACCEL_SETTING_LAYOUT];
    int64_t thread_count = threads ? host->parse_number(threads, 10) : 0;
    if (threads && (thread_count < 1 || thread_count > MAX_THREADS))
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "%s.threads is \"%.32s\", but must be a number from 1 to %d", backend,
                          threads, MAX_THREADS);
    *out_settings = (accel_graph_settings){.backend = backend, .threads = (int)thread_count};
    if (layout && strcasecmp(layout, "nchw") == 0)
        out_settings->layout = ACCEL_LAYOUT_NCHW;
    else if (layout && strcasecmp(layout, "nhwc") == 0)
        out_settings->layout = ACCEL_LAYOUT_NHWC;
    else if (layout)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "%s.layout is \"%.32s\", but must be nchw or nhwc", backend, layout);
    return shapes ? read_shapes(host, shapes, out_settings) : ACCEL_OK;
}

static bool apply_shape(const accel_tensor *given, accel_tensor *input)
{
    if (!(input->flags & ACCEL_TENSOR_ANY_RANK) && input->rank != given->rank)
        return false;
    for (size_t i = 0; i < given->rank; i++) {
        if (i < input->rank && input->shape[i] >= 0 && input->shape[i] != given->shape[i])
            return false;
        input->shape[i] = given->shape[i];
        input->open_dimensions[i] = NULL;
    }
    input->rank = given->rank;
    input->flags &= ~(uint32_t)ACCEL_TENSOR_ANY_RANK;
    return true;
}

/* An image has few channels and many pixels, which usually tells. */
static accel_layout guess_layout(const int64_t shape[4])
{
    bool first = shape[1] > 0 && shape[1] <= MAX_IMAGE_CHANNELS;
    bool last = shape[3] > 0 && shape[3] <= MAX_IMAGE_CHANNELS;
    return first == last ? ACCEL_LAYOUT_PLAIN : first ? ACCEL_LAYOUT_NCHW : ACCEL_LAYOUT_NHWC;
}

accel_status accel_settle_input(const accel_host *host, const accel_graph_settings *settings,
                                size_t position, size_t count, accel_tensor *input)
{
    if (settings->shapes &&
        (settings->shape_count != count || !apply_shape(&settings->shapes[position], input)))
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "%s.shape does not fit the input \"%s\"; give a shape such as "
                          "1x3x224x224 for each of the model's %zu, joined by commas",
                          settings->backend, input->name, count);
    if (input->rank == 4)
        input->layout = settings->layout ? settings->layout : guess_layout(input->shape);
    return ACCEL_OK;
}
