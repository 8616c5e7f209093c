/* Every conversion goes through a small block of floats: load, adjust, store. The loops over a
 * block have a fixed length, so that the compiler vectorises them. */
#include "model/convert.h"

#include <string.h>

enum {
    BLOCK = 256
};

typedef union block {
    float f32[BLOCK];
    uint8_t u8[BLOCK];
    int8_t i8[BLOCK];
    uint16_t u16[BLOCK];
    int16_t i16[BLOCK];
    int32_t i32[BLOCK];
    int64_t i64[BLOCK];
    uint32_t u32[BLOCK];
    uint64_t u64[BLOCK];
    double f64[BLOCK];
} block;

/* In this order: (value - subtract) / divide * multiply; then, if it is stored as an integer,
 * value / step, rounded, plus zero_point. */
typedef struct conversion {
    accel_type from;
    accel_type to;
    float subtract;
    float divide;
    float multiply;
    float step;
    int32_t zero_point;
} conversion;

#define EACH(statement)                                                                            \
    for (size_t i = 0; i < BLOCK; i++)                                                             \
    statement

typedef union float_bits {
    float value;
    uint32_t bits;
} float_bits;

static float from_half(uint16_t half)
{
    float_bits wide = {.bits = (uint32_t)(half & 0x7fff) << 13};
    if (wide.bits >= 0x7c00U << 13)
        wide.bits |= 0x7f800000;
    else if (wide.bits < 0x0400U << 13)
        wide.value = (float)(half & 0x3ff) * 0x1p-24F;
    else
        wide.bits += (127U - 15) << 23;
    wide.bits |= (uint32_t)(half & 0x8000) << 16;
    return wide.value;
}

/* Rounds to the nearest, and ties to even. */
static uint16_t to_half(float value)
{
    float_bits wide = {value};
    uint32_t sign = wide.bits >> 16 & 0x8000;
    wide.bits &= 0x7fffffff;
    if (wide.bits > 0x7f800000)
        return (uint16_t)(sign | 0x7e00);
    if (wide.value >= 65520.0F)
        return (uint16_t)(sign | 0x7c00);
    if (wide.value < 0x1p-14F) { /* the addition leaves the subnormal in the lowest bits */
        wide.value += 0.5F;
        return (uint16_t)(sign | (wide.bits & 0x7ff));
    }
    return (uint16_t)(sign |
                      (wide.bits - ((127U - 15) << 23) + 0xfff + (wide.bits >> 13 & 1)) >> 13);
}

/* Rounds likewise. */
static uint16_t to_bfloat(float value)
{
    uint32_t bits = (float_bits){value}.bits;
    return (uint16_t)(value != value ? bits >> 16 | 0x40
                                     : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static void widen(float *restrict values, const block *restrict raw, accel_type type)
{
    if (type == ACCEL_TYPE_UINT8 || type == ACCEL_TYPE_BOOL)
        EACH(values[i] = raw->u8[i]);
    else if (type == ACCEL_TYPE_INT8)
        EACH(values[i] = raw->i8[i]);
    else if (type == ACCEL_TYPE_UINT16)
        EACH(values[i] = raw->u16[i]);
    else if (type == ACCEL_TYPE_INT16)
        EACH(values[i] = raw->i16[i]);
    else if (type == ACCEL_TYPE_INT32)
        EACH(values[i] = (float)raw->i32[i]);
    else if (type == ACCEL_TYPE_INT64)
        EACH(values[i] = (float)raw->i64[i]);
    else if (type == ACCEL_TYPE_FLOAT16)
        EACH(values[i] = from_half(raw->u16[i]));
    else if (type == ACCEL_TYPE_BFLOAT16)
        EACH(values[i] = (float_bits){.bits = (uint32_t)raw->u16[i] << 16}.value);
    else if (type == ACCEL_TYPE_UINT32)
        EACH(values[i] = (float)raw->u32[i]);
    else if (type == ACCEL_TYPE_UINT64)
        EACH(values[i] = (float)raw->u64[i]);
    else if (type == ACCEL_TYPE_FLOAT64)
        EACH(values[i] = (float)raw->f64[i]);
    else
        EACH(values[i] = raw->f32[i]);
}

/* Both round ties away from zero, as TensorFlow Lite does, and saturate. NaN counts as zero. This
 * one is for types of up to 16 bits, and has no branch. */
static void quantize(int32_t *restrict stored, float *restrict values, const conversion *how,
                     float low, float high)
{
    const float step = how->step;
    const float under_half = 0x1.fffffep-2F; /* a whole half would round 0.49999997 up */
    const int32_t zero_point = how->zero_point;
    low -= (float)zero_point;
    high -= (float)zero_point;
    if (step != 1)
        EACH(values[i] /= step);
    EACH(values[i] = values[i] == values[i] ? values[i] : 0);
    EACH(values[i] = values[i] > low ? values[i] : low);
    EACH(values[i] = values[i] < high ? values[i] : high);
    EACH(stored[i] =
             (int32_t)(values[i] + __builtin_copysignf(under_half, values[i])) + zero_point);
}

static int64_t quantize_wide(float value, const conversion *how, int64_t low, int64_t high)
{
    double steps = value == value ? value / how->step : 0;
    int64_t stored;
    if (__builtin_fabs(steps) >= 0x1p63 ||
        __builtin_add_overflow((int64_t)(steps + __builtin_copysign(0.5, steps)), how->zero_point,
                               &stored))
        return steps < 0 ? low : high;
    return stored < low ? low : stored > high ? high : stored;
}

/* Past the range of int64, a float has no fraction and a zero point is lost in its rounding. */
static uint64_t quantize_unsigned(float value, const conversion *how)
{
    float steps = value / how->step;
    if (steps >= 0x1p63F)
        return steps >= 0x1p64F ? UINT64_MAX : (uint64_t)steps;
    return (uint64_t)quantize_wide(value, how, 0, INT64_MAX);
}

static void narrow(block *restrict raw, float *restrict values, const conversion *restrict how)
{
    int32_t stored[BLOCK];
    if (how->to == ACCEL_TYPE_UINT8 || how->to == ACCEL_TYPE_INT8) {
        float low = how->to == ACCEL_TYPE_INT8 ? INT8_MIN : 0;
        quantize(stored, values, how, low, low + UINT8_MAX);
        EACH(raw->u8[i] = (uint8_t)stored[i]);
    } else if (how->to == ACCEL_TYPE_UINT16 || how->to == ACCEL_TYPE_INT16) {
        float low = how->to == ACCEL_TYPE_INT16 ? INT16_MIN : 0;
        quantize(stored, values, how, low, low + UINT16_MAX);
        EACH(raw->u16[i] = (uint16_t)stored[i]);
    } else if (how->to == ACCEL_TYPE_INT32) {
        EACH(raw->i32[i] = (int32_t)quantize_wide(values[i], how, INT32_MIN, INT32_MAX));
    } else if (how->to == ACCEL_TYPE_INT64) {
        EACH(raw->i64[i] = quantize_wide(values[i], how, INT64_MIN, INT64_MAX));
    } else if (how->to == ACCEL_TYPE_FLOAT16) {
        EACH(raw->u16[i] = to_half(values[i]));
    } else if (how->to == ACCEL_TYPE_BFLOAT16) {
        EACH(raw->u16[i] = to_bfloat(values[i]));
    } else if (how->to == ACCEL_TYPE_UINT32) {
        EACH(raw->u32[i] = (uint32_t)quantize_wide(values[i], how, 0, UINT32_MAX));
    } else if (how->to == ACCEL_TYPE_UINT64) {
        EACH(raw->u64[i] = quantize_unsigned(values[i], how));
    } else if (how->to == ACCEL_TYPE_FLOAT64) {
        EACH(raw->f64[i] = values[i]);
    } else if (how->to == ACCEL_TYPE_BOOL) {
        EACH(raw->u8[i] = values[i] != 0);
    } else {
        EACH(raw->f32[i] = values[i]);
    }
}

/* Strides count elements. */
static void copy_strided(char *to, size_t to_stride, const char *from, size_t from_stride,
                         size_t count, size_t element_bytes)
{
#define COPY_EACH(bytes)                                                                           \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)                                     \
        memcpy(to + i * to_stride * (bytes), from + i * from_stride * (bytes), (bytes))
    if (to_stride == 1 && from_stride == 1)
        memcpy(to, from, count * element_bytes);
    else if (element_bytes == 1)
        COPY_EACH(1);
    else if (element_bytes == 4)
        COPY_EACH(4);
    else
        COPY_EACH(element_bytes);
#undef COPY_EACH
}

static void convert_run(const conversion *how, char *to, size_t to_stride, const char *from,
                        size_t from_stride, size_t count)
{
    size_t to_bytes = accel_type_bytes(how->to);
    size_t from_bytes = accel_type_bytes(how->from);
    bool adjusts = how->subtract != 0 || how->divide != 1 || how->multiply != 1;
    if (how->from == how->to && !adjusts && how->step == 1 && how->zero_point == 0) {
        copy_strided(to, to_stride, from, from_stride, count, to_bytes);
        return;
    }
    const conversion local = *how;
    block raw = {0};
    float values[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t length = count - done < BLOCK ? count - done : BLOCK;
        copy_strided((char *)&raw, 1, from + done * from_stride * from_bytes, from_stride, length,
                     from_bytes);
        widen(values, &raw, local.from);
        if (adjusts)
            EACH(values[i] = (values[i] - local.subtract) / local.divide * local.multiply);
        narrow(&raw, values, &local);
        copy_strided(to + done * to_stride * to_bytes, to_stride, (char *)&raw, 1, length,
                     to_bytes);
    }
}

static ax_planes planes_of(const accel_tensor *tensor)
{
    size_t batch = (size_t)tensor->shape[0];
    size_t channels = (size_t)tensor->shape[ax_channel_dimension(tensor)];
    return (ax_planes){batch, channels, tensor->count / batch / channels};
}

/* Converts one channel of one image at a time. */
static void convert_planes(conversion how, ax_planes planes, char *to, accel_layout to_layout,
                           const char *from, accel_layout from_layout,
                           const accel_model_options *pixels)
{
    bool to_last = to_layout == ACCEL_LAYOUT_NHWC;
    bool from_last = from_layout == ACCEL_LAYOUT_NHWC;
    for (size_t plane = 0; plane < planes.batch * planes.channels; plane++) {
        size_t channel = plane % planes.channels;
        size_t planar = plane * planes.pixels;
        size_t interleaved = (plane - channel) * planes.pixels + channel;
        if (pixels) {
            how.subtract = pixels->pixel_mean[channel];
            how.divide = pixels->pixel_std[channel] != 0 ? pixels->pixel_std[channel] : 1;
        }
        convert_run(&how, to + (to_last ? interleaved : planar) * accel_type_bytes(how.to),
                    to_last ? planes.channels : 1,
                    from + (from_last ? interleaved : planar) * accel_type_bytes(how.from),
                    from_last ? planes.channels : 1, planes.pixels);
    }
}

static bool rearranges(const accel_tensor *tensor, accel_layout layout)
{
    return layout != ACCEL_LAYOUT_PLAIN && layout != tensor->layout;
}

bool ax_is_native(const accel_tensor *tensor, accel_type type, accel_layout layout)
{
    return type == tensor->type && !rearranges(tensor, layout);
}

void ax_convert_input(const accel_tensor *tensor, const accel_input *input,
                      const accel_model_options *pixels, void *destination)
{
    conversion how = {input->type, tensor->type, .divide = 1, .multiply = 1, .step = 1};
    bool real = pixels || input->type == ACCEL_TYPE_FLOAT32;
    if (real && tensor->scale != 0 && tensor->type != ACCEL_TYPE_FLOAT32) {
        how.step = tensor->scale;
        how.zero_point = tensor->zero_point;
    } else if (!real && input->type == ACCEL_TYPE_UINT8 && tensor->type == ACCEL_TYPE_INT8) {
        how.zero_point = INT8_MIN; /* the same range of a camera's bytes, in the signed form */
    }
    if (pixels || rearranges(tensor, input->layout))
        convert_planes(how, planes_of(tensor), destination, tensor->layout, input->data,
                       input->layout ? input->layout : tensor->layout, pixels);
    else
        convert_run(&how, destination, 1, input->data, 1, tensor->count);
}

void ax_convert_output(const accel_tensor *tensor, const void *source, size_t count,
                       const accel_output *output)
{
    conversion how = {tensor->type, output->type, .divide = 1, .multiply = 1, .step = 1};
    if (output->type != tensor->type && tensor->scale != 0) {
        how.subtract = (float)tensor->zero_point;
        how.multiply = tensor->scale;
    }
    if (rearranges(tensor, output->layout))
        convert_planes(how, planes_of(tensor), output->data, output->layout, source, tensor->layout,
                       NULL);
    else
        convert_run(&how, output->data, 1, source, 1, count);
}
