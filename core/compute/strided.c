/* Copies of rows and planes with gaps between them. */
#include "compute/compute.h"

/* Gives the bytes from the start of the first of count items to the end of the last. */
static accel_status find_extent(const char *side, const char *item, size_t count, size_t *stride,
                                size_t *extent)
{
    size_t item_bytes = *extent;
    if (!*stride || count == 1)
        *stride = item_bytes;
    if (*stride < item_bytes)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "%s_%s_stride is %zu, which is less than the %zu bytes that a %s spans",
                       side, item, *stride, item_bytes, item);
    if (__builtin_mul_overflow(count - 1, *stride, extent) ||
        __builtin_add_overflow(*extent, item_bytes, extent))
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "%zu %ss at a stride of %zu run past the end of memory", count, item,
                       *stride);
    return ACCEL_OK;
}

static accel_status check_side(const accel_buffer *buffer, bool is_target, accel_strides *s)
{
    const char *side = is_target ? "to" : "from";
    size_t *row_stride = is_target ? &s->to_row_stride : &s->from_row_stride;
    size_t *plane_stride = is_target ? &s->to_plane_stride : &s->from_plane_stride;
    size_t extent = s->row_bytes;
    size_t plane_bytes = 0;
    /* First, since find_extent drops the stride of a single row. */
    size_t pitch = *row_stride > extent ? *row_stride : extent;
    if (!*plane_stride)
        *plane_stride =
            __builtin_mul_overflow(s->rows, pitch, &plane_bytes) ? SIZE_MAX : plane_bytes;
    accel_status status = find_extent(side, "row", s->rows, row_stride, &extent);
    if (status == ACCEL_OK)
        status = find_extent(side, "plane", s->planes, plane_stride, &extent);
    return status == ACCEL_OK ? ax_check_range(buffer, is_target ? s->to_offset : s->from_offset,
                                               extent, is_target)
                              : status;
}

static size_t to_offset_of(const accel_strides *s, size_t row)
{
    return s->to_offset + row / s->rows * s->to_plane_stride + row % s->rows * s->to_row_stride;
}

static size_t from_offset_of(const accel_strides *s, size_t row)
{
    return s->from_offset + row / s->rows * s->from_plane_stride +
           row % s->rows * s->from_row_stride;
}

/* Each side's rows ascend, so the two are walked as in a merge. */
static bool overlap(const accel_buffer *to, const accel_buffer *from, const accel_strides *s)
{
    size_t count = s->planes * s->rows;
    uintptr_t a;
    uintptr_t b;
    if (!ax_may_overlap(to, from, &a, &b) ||
        a + to_offset_of(s, count - 1) + s->row_bytes <= b + s->from_offset ||
        b + from_offset_of(s, count - 1) + s->row_bytes <= a + s->to_offset)
        return false;
    for (size_t i = 0, j = 0; i < count && j < count;) {
        uintptr_t written = a + to_offset_of(s, i);
        uintptr_t read = b + from_offset_of(s, j);
        if (written + s->row_bytes <= read)
            i++;
        else if (read + s->row_bytes <= written)
            j++;
        else
            return true;
    }
    return false;
}

/* Fewer and longer rows make fewer calls. */
static void simplify(accel_strides *s)
{
    if (s->to_row_stride == s->row_bytes && s->from_row_stride == s->row_bytes) {
        s->row_bytes *= s->rows;
        s->rows = s->planes;
        s->to_row_stride = s->to_plane_stride;
        s->from_row_stride = s->from_plane_stride;
        s->planes = 1;
    } else if (s->to_plane_stride == s->rows * s->to_row_stride &&
               s->from_plane_stride == s->rows * s->from_row_stride) {
        s->rows *= s->planes;
        s->planes = 1;
    }
}

accel_status ax_check_strides(const accel_buffer *to, const accel_buffer *from,
                              const accel_strides *strides, accel_strides *out_strides)
{
    accel_strides *s = out_strides;
    accel_status status = ax_read_options(s, sizeof *s, strides, "accel_strides");
    if (status != ACCEL_OK || !s->row_bytes || !s->rows || !s->planes) {
        s->planes = 0;
        return status;
    }
    if ((status = check_side(to, true, s)) != ACCEL_OK ||
        (status = check_side(from, false, s)) != ACCEL_OK)
        return status;
    /* Twice, since planes that have become rows may have no gaps either. */
    simplify(s);
    simplify(s);
    return overlap(to, from, s)
               ? ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "the two ranges of the copy overlap")
               : ACCEL_OK;
}

static bool holds_strides(const accel_buffer *whole, size_t offset, size_t stride, size_t count)
{
    return (whole->memory.bytes - offset) / stride >= count;
}

static accel_status copy_plane(accel_queue *queue, accel_buffer *to, accel_buffer *from,
                               const accel_strides *s, size_t first)
{
    accel_compute_rows rows = {.struct_size = sizeof rows,
                               .row_bytes = s->row_bytes,
                               .count = s->rows,
                               .to_offset = to->offset + to_offset_of(s, first),
                               .to_stride = s->to_row_stride,
                               .from_offset = from->offset + from_offset_of(s, first),
                               .from_stride = s->from_row_stride};
    /* Some drivers count the gap after the last row as part of the range. */
    rows.count -= !holds_strides(to->whole, rows.to_offset, rows.to_stride, rows.count) ||
                  !holds_strides(from->whole, rows.from_offset, rows.from_stride, rows.count);
    size_t row = first;
    accel_status status = ACCEL_OK;
    if (queue->table->copy_rows && to->device == from->device && rows.count > 1) {
        status =
            queue->table->copy_rows(queue->handle, &to->whole->memory, &from->whole->memory, &rows);
        row += status == ACCEL_OK ? rows.count : 0;
        status = status == ACCEL_ERROR_UNSUPPORTED ? ACCEL_OK : ax_queued(queue, status, "copying");
    }
    for (; status == ACCEL_OK && row < first + s->rows; row++)
        status = accel_queue_copy(queue, to, to_offset_of(s, row), from, from_offset_of(s, row),
                                  s->row_bytes);
    return status;
}

accel_status ax_copy_strided(accel_queue *queue, accel_buffer *to, accel_buffer *from,
                             const accel_strides *checked)
{
    accel_status status = ACCEL_OK;
    for (size_t plane = 0; status == ACCEL_OK && plane < checked->planes; plane++)
        status = copy_plane(queue, to, from, checked, plane * checked->rows);
    return status;
}

accel_status accel_queue_copy_strided(accel_queue *queue, accel_buffer *to, accel_buffer *from,
                                      const accel_strides *strides)
{
    if (!queue || !to || !from || !strides)
        return ax_fail_null(!queue ? "queue" : !to ? "to" : !from ? "from" : "strides");
    accel_strides checked;
    accel_status status = ax_begin_copy(queue, to, from);
    if (status == ACCEL_OK)
        status = ax_check_strides(to, from, strides, &checked);
    return status == ACCEL_OK ? ax_copy_strided(queue, to, from, &checked) : status;
}
