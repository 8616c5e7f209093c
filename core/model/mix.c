/* Finding the tensors that the files of a mixed set have in common, or how they differ. */
#include "base/error.h"
#include "model/convert.h"
#include "model/model.h"

#include <math.h>
#include <string.h>

typedef struct shape {
    uint32_t rank;
    int64_t sizes[ACCEL_MAX_RANK];
} shape;

/* Compilers add and drop dimensions of one as they please. */
static shape squeezed(const accel_tensor *tensor)
{
    shape s = {0};
    for (uint32_t i = 0; i < tensor->rank; i++)
        if (tensor->shape[i] != 1)
            s.sizes[s.rank++] = tensor->shape[i];
    return s;
}

static bool is_stored_alike(const accel_tensor *a, const accel_tensor *b)
{
    shape x = squeezed(a);
    shape y = squeezed(b);
    return x.rank == y.rank && memcmp(x.sizes, y.sizes, sizeof x.sizes) == 0;
}

static accel_tensor in_other_layout(const accel_tensor *tensor)
{
    accel_tensor other = *tensor;
    bool to_last = tensor->layout == ACCEL_LAYOUT_NCHW;
    other.layout = to_last ? ACCEL_LAYOUT_NHWC : ACCEL_LAYOUT_NCHW;
    memcpy(other.shape + (to_last ? 1 : 2), tensor->shape + (to_last ? 2 : 1),
           (tensor->rank - 2) * sizeof *other.shape);
    other.shape[ax_channel_dimension(&other)] = tensor->shape[ax_channel_dimension(tensor)];
    return other;
}

/* With one channel or one pixel, both layouts are the same bytes. */
static bool has_two_orders(const accel_tensor *tensor)
{
    int64_t channels = tensor->layout ? tensor->shape[ax_channel_dimension(tensor)] : 1;
    return channels > 1 && (int64_t)tensor->count > tensor->shape[0] * channels;
}

static bool is_list(const accel_tensor *tensor)
{
    return tensor->type == ACCEL_TYPE_DETECTION;
}

/* Gives own the dimensions of common, in the order in which own has them. Returns what is in the
 * way, or NULL. */
static const char *arrange(const accel_tensor *common, const accel_tensor *own,
                           accel_tensor *out_view)
{
    *out_view = *own;
    if (is_list(common) != is_list(own))
        return "one is a list of detections and the other is not; compile non-maximum suppression "
               "into both or into neither";
    if (is_list(own))
        return common->class_count == own->class_count ? NULL : "their numbers of classes differ";
    accel_tensor other = has_two_orders(common) ? in_other_layout(common) : *common;
    bool tells = has_two_orders(common) && own->layout;
    bool fits = is_stored_alike(common, own) && (!tells || own->layout == common->layout);
    bool fits_other = has_two_orders(common) && is_stored_alike(&other, own) &&
                      (!tells || own->layout == other.layout);
    if (fits == fits_other)
        return fits ? "nothing tells which dimension has the channels" : "their shapes differ";
    const accel_tensor *form = fits ? common : &other;
    out_view->layout = form->layout;
    out_view->rank = form->rank;
    memcpy(out_view->shape, form->shape, sizeof form->shape);
    return NULL;
}

static bool could_pair(const accel_tensor *a, const accel_tensor *b)
{
    accel_tensor view;
    return !(a->layout ? arrange(a, b, &view) : arrange(b, a, &view));
}

static bool is_real(const accel_tensor *tensor)
{
    return tensor->scale != 0 || ax_is_real(tensor->type);
}

/* One side of the model, while its lanes are compared. */
typedef struct side {
    accel_model *model;
    bool is_input;
    size_t count;
} side;

static const ax_tensors *own_of(const side *s, const ax_lane *lane)
{
    return s->is_input ? &lane->inputs : &lane->outputs;
}

static ax_link *links_of(const side *s, const ax_lane *lane)
{
    return lane->adapter.links + (s->is_input ? 0 : lane->inputs.count);
}

static const char *describe(const side *s, const ax_lane *lane, const accel_tensor *tensor)
{
    char sizes[AX_SHAPE_BYTES];
    ax_arena *arena = &s->model->arena;
    const char *form =
        is_list(tensor)
            ? ax_format(arena, "detections of %d classes", tensor->class_count)
            : ax_format(arena, "%s %s%s%s%s",
                        ax_write_shape(sizes, tensor->rank, tensor->shape, tensor->open_dimensions),
                        tensor->scale != 0 ? "quantised " : "", accel_type_name(tensor->type),
                        tensor->layout ? " " : "",
                        tensor->layout ? accel_layout_name(tensor->layout) : "");
    return ax_format(arena, "%s \"%s\" (%s) of %s", s->is_input ? "input" : "output", tensor->name,
                     form, lane->source->name);
}

static accel_status check_sizes(const side *s, const ax_lane *lane)
{
    const ax_tensors *own = own_of(s, lane);
    if (own->count != s->count)
        return ax_fail(ACCEL_ERROR_INCOMPATIBLE, "%s has %zu %s%s, and %s has %zu",
                       s->model->lanes->source->name, s->count, s->is_input ? "input" : "output",
                       s->count == 1 ? "" : "s", lane->source->name, own->count);
    for (size_t i = 0; i < own->count; i++) {
        const accel_tensor *tensor = &own->items[i]->tensor;
        bool varies = (tensor->flags & ACCEL_TENSOR_VARIABLE) && !is_list(tensor) &&
                      !lane->source->plugin->model.run_values;
        if (!tensor->bytes || varies)
            return ax_fail(ACCEL_ERROR_INCOMPATIBLE,
                           "%s has no fixed size, which each file of a mixed set needs",
                           describe(s, lane, tensor));
    }
    return ACCEL_OK;
}

/* Compilers rename and reorder tensors. They pair by name, then by shape, and last by order. */
static void pair_up(const side *s, const ax_lane *lane)
{
    const ax_tensors *first = own_of(s, s->model->lanes);
    const ax_tensors *own = own_of(s, lane);
    ax_link *links = links_of(s, lane);
    bool is_taken[AX_MAX_TENSORS] = {0};
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < s->count; i++) {
            for (size_t at = 0; !links[i].port && at < s->count; at++) {
                const accel_tensor *a = &first->items[at]->tensor;
                const accel_tensor *b = &own->items[i]->tensor;
                if (is_taken[at] || (round < 1 && !ax_equal(a->name, b->name)) ||
                    (round < 2 && !could_pair(a, b)))
                    continue;
                links[i] = (ax_link){.port = own->items[i], .position = at};
                is_taken[at] = true;
            }
        }
    }
}

static ax_link *link_to(const side *s, const ax_lane *lane, size_t position)
{
    ax_link *link = links_of(s, lane);
    while (link->position != position)
        link++;
    return link;
}

static bool has_same_numbers(const accel_tensor *a, const accel_tensor *b)
{
    return a->type == b->type && a->scale == b->scale && a->zero_point == b->zero_point;
}

/* A quantised input takes a camera's bytes as they are, whatever they stand for. A float input
 * takes them as 0 to 255, which is wrong if the same network wants 0 to 1 elsewhere. */
static const char *find_byte_conflict(const side *s, size_t position)
{
    const ax_lane *floating = NULL;
    const ax_lane *scaled = NULL;
    double low = 0;
    double high = 0;
    for (const ax_lane *lane = s->model->lanes; lane < s->model->lanes + s->model->lane_count;
         lane++) {
        const accel_tensor *tensor = &link_to(s, lane, position)->view;
        if (lane->source->pixels)
            continue;
        int32_t zero = tensor->zero_point + (tensor->type == ACCEL_TYPE_INT8 ? 128 : 0);
        if (ax_is_real(tensor->type)) {
            floating = lane;
        } else if (tensor->scale != 0 && (zero || fabsf(tensor->scale - 1) > 0.01F)) {
            scaled = lane;
            low = -zero * (double)tensor->scale + 0.0;
            high = (UINT8_MAX - zero) * (double)tensor->scale;
        }
    }
    return floating && scaled
               ? ax_format(&s->model->arena,
                           "cannot be given as bytes, which mean %.3g to %.3g to %s, but 0 to 255 "
                           "to %s; give that file its pixel_mean and pixel_std",
                           low, high, scaled->source->name, floating->source->name)
               : NULL;
}

static accel_status unite(const side *s, size_t position, ax_port *common)
{
    ax_lane *lanes = s->model->lanes;
    ax_lane *end = lanes + s->model->lane_count;
    const ax_lane *guide = lanes;
    for (const ax_lane *lane = end; lane-- > lanes;)
        guide = link_to(s, lane, position)->port->tensor.layout ? lane : guide;
    const accel_tensor *wanted = &link_to(s, guide, position)->port->tensor;
    accel_tensor *tensor = &common->tensor;
    *tensor = *wanted;
    tensor->name = link_to(s, lanes, position)->port->tensor.name;
    tensor->packing = NULL;
    tensor->flags = is_list(tensor) ? ACCEL_TENSOR_VARIABLE : 0;
    memset(tensor->open_dimensions, 0, sizeof tensor->open_dimensions);
    for (const ax_lane *lane = lanes; lane < end; lane++) {
        ax_link *link = link_to(s, lane, position);
        const accel_tensor *own = &link->port->tensor;
        const char *difference = arrange(wanted, own, &link->view);
        if (!difference && is_real(wanted) != is_real(own) && !(s->is_input && wanted->layout))
            difference = "one has real values, and the other whole numbers with no scale";
        if (difference)
            return ax_fail(ACCEL_ERROR_INCOMPATIBLE, "%s is not like %s: %s",
                           describe(s, lane, own), describe(s, guide, wanted), difference);
        if (is_list(own) && own->shape[0] > tensor->shape[0])
            tensor->shape[0] = own->shape[0];
        if (!is_list(own) && !has_same_numbers(wanted, own)) {
            tensor->type = ACCEL_TYPE_FLOAT32;
            tensor->scale = 0;
            tensor->zero_point = 0;
        }
    }
    common->byte_conflict = s->is_input ? find_byte_conflict(s, position) : NULL;
    return ax_port_measure(common) ? ACCEL_OK
                                   : ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s is larger than 2 GiB",
                                             describe(s, guide, tensor));
}

static accel_status unite_side(accel_model *model, bool is_input, ax_tensors *out_common)
{
    side s = {model, is_input, 0};
    s.count = own_of(&s, model->lanes)->count;
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < model->lane_count; i++)
        if ((status = check_sizes(&s, &model->lanes[i])) == ACCEL_OK)
            pair_up(&s, &model->lanes[i]);
    for (size_t i = 0; status == ACCEL_OK && i < s.count; i++) {
        ax_port *port = ax_alloc(&model->arena, 1, sizeof *port);
        status = port ? unite(&s, i, port) : ax_fail_memory();
        AX_APPEND(&model->arena, out_common->items, out_common->count, port);
    }
    return status;
}

accel_status ax_mix_tensors(accel_model *model)
{
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < model->lane_count; i++)
        status = ax_adapter_create(&model->lanes[i]);
    if (status == ACCEL_OK)
        status = unite_side(model, true, &model->inputs);
    if (status == ACCEL_OK)
        status = unite_side(model, false, &model->outputs);
    if (status == ACCEL_ERROR_INCOMPATIBLE)
        ax_set_error("the files are not of one model: %s", accel_last_error());
    return model->arena.failed ? ax_fail_memory() : status;
}
