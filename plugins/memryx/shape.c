/* Version 6.1 lists the steps under "shape_shift_info", with NumPy's meanings. An input goes from
 * "raw_shape" through the folded steps. An output gains the axes "+", loses the axes "-", and then
 * goes through them. Version 6.0 has only "raw_shape", in which the channels may come first. */
#include "shape.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_STEPS = 64
};

/* A tensor on its way through the steps. */
typedef struct conversion {
    memryx_shape shape;
    int64_t count; /* of values */
    int64_t batch; /* the size that the model was compiled with; a frame is one item of it */
    uint32_t *order;
    uint32_t *scratch;
} conversion;

static bool read_numbers(mxpack_value value, memryx_shape *out)
{
    mxpack_list list = mxpack_items(value);
    if (list.count < 0 || list.count > MEMRYX_MAX_AXES)
        return false;
    for (out->rank = 0; list.count > 0; out->rank++)
        if (!mxpack_integer(mxpack_next(&list), &out->sizes[out->rank]))
            return false;
    return true;
}

/* Reads a list of distinct axes, of which negative ones count from the end. An absent one is empty.
 * With are_new, they are positions in a shape that has them as well as rank others. */
static bool read_axes(mxpack_value value, size_t rank, bool are_new, memryx_shape *out_axes,
                      uint32_t *out_set)
{
    *out_axes = (memryx_shape){0};
    *out_set = 0;
    if (value.data.start && !read_numbers(value, out_axes))
        return false;
    int64_t limit = (int64_t)(rank + (are_new ? out_axes->rank : 0));
    for (int64_t *axis = out_axes->sizes; axis < out_axes->sizes + out_axes->rank; axis++) {
        *axis += *axis < 0 ? limit : 0;
        if (limit > MEMRYX_MAX_AXES || *axis < 0 || *axis >= limit || (*out_set >> *axis & 1))
            return false;
        *out_set |= 1U << *axis;
    }
    return true;
}

/* One size may be negative, and then takes the values that are left. */
static bool reshape(conversion *c, memryx_shape to)
{
    int64_t left = c->count;
    int64_t *open = NULL;
    /* The first is taken last, since it may be the batch. */
    for (size_t axis = to.rank; axis--;) {
        int64_t *size = &to.sizes[axis];
        if (axis == 0 && (*size == 0 || (*size == c->batch && left == 1)))
            *size = 1;
        if (*size < 0 && !open)
            open = size;
        else if (*size <= 0 || left % *size)
            return false;
        else
            left /= *size;
    }
    if (open)
        *open = left;
    to.is_reordered = c->shape.is_reordered;
    c->shape = to;
    return open || left == 1;
}

/* Reads order with these strides, as a tensor of the conversion's shape. */
static void permute(const conversion *c, const int64_t *strides)
{
    int64_t index[MEMRYX_MAX_AXES] = {0};
    memcpy(c->scratch, c->order, (size_t)c->count * sizeof *c->order);
    for (int64_t to = 0, from = 0; to < c->count; to++) {
        c->order[to] = c->scratch[from];
        for (size_t axis = c->shape.rank; axis--;) {
            from += strides[axis];
            if (++index[axis] < c->shape.sizes[axis])
                break;
            from -= index[axis] * strides[axis];
            index[axis] = 0;
        }
    }
}

static void transpose(conversion *c, const int64_t *axes)
{
    memryx_shape before = c->shape;
    int64_t strides[MEMRYX_MAX_AXES] = {0};
    int64_t last_long_axis = -1;
    for (size_t i = 0; i < before.rank; i++) {
        c->shape.sizes[i] = before.sizes[axes[i]];
        strides[i] = 1;
        for (size_t inner = (size_t)axes[i] + 1; inner < before.rank; inner++)
            strides[i] *= before.sizes[inner];
        if (c->shape.sizes[i] > 1) {
            c->shape.is_reordered |= axes[i] < last_long_axis;
            last_long_axis = axes[i];
        }
    }
    if (c->order)
        permute(c, strides);
}

static bool take_folded_steps(conversion *c, mxpack_value steps)
{
    mxpack_list kinds = mxpack_items(mxpack_get(steps, "folded_optype"));
    mxpack_list arguments = mxpack_items(mxpack_get(steps, "folded_opshape"));
    if (kinds.count != arguments.count || kinds.count > MAX_STEPS)
        return false;
    while (kinds.count > 0) {
        mxpack_value kind = mxpack_next(&kinds);
        mxpack_value argument = mxpack_next(&arguments);
        memryx_shape numbers;
        uint32_t set;
        if (mxpack_is_text(kind, "transpose") &&
            read_axes(argument, c->shape.rank, false, &numbers, &set) &&
            numbers.rank == c->shape.rank)
            transpose(c, numbers.sizes);
        else if (!mxpack_is_text(kind, "reshape") || !read_numbers(argument, &numbers) ||
                 !reshape(c, numbers))
            return false;
    }
    return true;
}

static bool add_and_remove_axes(conversion *c, mxpack_value steps)
{
    memryx_shape before = c->shape;
    memryx_shape axes;
    uint32_t added;
    uint32_t removed;
    if (!read_axes(mxpack_get(steps, "+"), before.rank, true, &axes, &added))
        return false;
    size_t rank = before.rank + axes.rank;
    if (!read_axes(mxpack_get(steps, "-"), rank, false, &axes, &removed))
        return false;
    c->shape.rank = 0;
    for (size_t axis = 0, from = 0; axis < rank; axis++) {
        int64_t size = added >> axis & 1 ? 1 : before.sizes[from++];
        if (!(removed >> axis & 1))
            c->shape.sizes[c->shape.rank++] = size;
        else if (size != 1)
            return false;
    }
    return true;
}

/* "raw_shape" has the keys "0", "1" and so on. A size that the model left open is text. */
static bool take_raw_shape(conversion *c, mxpack_value info)
{
    memryx_shape raw = {0};
    for (;; raw.rank++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", raw.rank);
        mxpack_value size = mxpack_get(mxpack_get(info, "raw_shape"), key);
        if (!size.data.start)
            return raw.rank && reshape(c, raw);
        if (raw.rank == MEMRYX_MAX_AXES)
            return false;
        if (!mxpack_integer(size, &raw.sizes[raw.rank]))
            raw.sizes[raw.rank] = 1;
    }
}

static memryx_shape without_ones(memryx_shape shape)
{
    memryx_shape kept = {0};
    for (size_t axis = 0; axis < shape.rank; axis++)
        if (shape.sizes[axis] != 1)
            kept.sizes[kept.rank++] = shape.sizes[axis];
    return kept;
}

static bool differ_only_in_ones(memryx_shape a, memryx_shape b)
{
    a = without_ones(a);
    b = without_ones(b);
    return memcmp(a.sizes, b.sizes, sizeof a.sizes) == 0;
}

/* As MxAccl does for version 6.0, the order is told from where the channels are. */
static memryx_shape infer_from_raw_shape(conversion *c, const memryx_port *port)
{
    memryx_shape chip = memryx_chip_shape(port);
    memryx_shape planes = {.rank = 4,
                           .sizes = {port->channels, port->height, port->width, port->depth}};
    if (!take_raw_shape(c, port->info))
        return chip;
    memryx_shape raw = c->shape;
    if (differ_only_in_ones(raw, chip))
        return raw;
    if (!differ_only_in_ones(raw, planes))
        return chip;
    int64_t pixels = c->count / port->channels;
    c->shape = port->is_input ? (memryx_shape){.rank = 2, .sizes = {port->channels, pixels}}
                              : (memryx_shape){.rank = 2, .sizes = {pixels, port->channels}};
    transpose(c, (const int64_t[MEMRYX_MAX_AXES]){1, 0});
    raw.is_reordered = true;
    return raw;
}

memryx_shape memryx_chip_shape(const memryx_port *port)
{
    memryx_shape shape = {.rank = port->depth == 1 ? 4 : 5,
                          .sizes = {1, port->height, port->width, port->depth}};
    shape.sizes[shape.rank - 1] = port->channels;
    return shape;
}

bool memryx_model_shape(const memryx_port *port, memryx_shape *out_shape, uint32_t *out_order,
                        uint32_t *scratch)
{
    conversion c = {
        .shape = {.rank = 4, .sizes = {port->height, port->width, port->depth, port->channels}},
        .count = port->height * port->width * port->depth * port->channels,
        .batch = mxpack_number(mxpack_get(port->info, "batch")),
        .order = out_order,
    };
    c.scratch = scratch;
    for (uint32_t i = 0; out_order && i < c.count; i++)
        out_order[i] = i;
    mxpack_value steps = mxpack_get(port->info, "shape_shift_info");
    if (!mxpack_get(steps, "folded_optype").data.start) {
        *out_shape = infer_from_raw_shape(&c, port);
        return true;
    }
    if (!(port->is_input ? take_raw_shape(&c, port->info) : add_and_remove_axes(&c, steps)))
        return false;
    memryx_shape first = c.shape;
    if (!take_folded_steps(&c, steps))
        return false;
    *out_shape = port->is_input ? first : c.shape;
    out_shape->is_reordered = c.shape.is_reordered;
    return true;
}
