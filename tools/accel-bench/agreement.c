/* Whether devices and runtimes give the same results for the same frame. */
#include "bench.h"

#include <math.h>
#include <string.h>

#define OWN_TOLERANCE 1e-3
#define REDUCED_TOLERANCE 5e-2

enum {
    DETECTION_FIELDS = 6,
    QUANTIZATION_STEPS = 2, /* runtimes round in different ways */
};

static double from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double from_half(uint16_t bits)
{
    uint32_t rest = (uint32_t)(bits & 0x7fff) << 13;
    double size =
        (bits & 0x7c00) == 0x7c00 ? from_bits(rest | 0x7f800000) : from_bits(rest) * 0x1p112;
    return bits & 0x8000 ? -size : size;
}

static double element(const accel_value *value, size_t at)
{
    const void *data = value->data;
    switch (value->type) {
    case ACCEL_TYPE_DETECTION:
        return at % DETECTION_FIELDS == DETECTION_FIELDS - 1 ? (double)((const int32_t *)data)[at]
                                                             : (double)((const float *)data)[at];
    case ACCEL_TYPE_FLOAT32:
        return ((const float *)data)[at];
    case ACCEL_TYPE_FLOAT64:
        return ((const double *)data)[at];
    case ACCEL_TYPE_FLOAT16:
        return from_half(((const uint16_t *)data)[at]);
    case ACCEL_TYPE_BFLOAT16:
        return from_bits((uint32_t)((const uint16_t *)data)[at] << 16);
    case ACCEL_TYPE_INT8:
        return ((const int8_t *)data)[at];
    case ACCEL_TYPE_INT16:
        return ((const int16_t *)data)[at];
    case ACCEL_TYPE_UINT16:
        return ((const uint16_t *)data)[at];
    case ACCEL_TYPE_INT32:
        return ((const int32_t *)data)[at];
    case ACCEL_TYPE_UINT32:
        return ((const uint32_t *)data)[at];
    case ACCEL_TYPE_INT64:
        return (double)((const int64_t *)data)[at];
    case ACCEL_TYPE_UINT64:
        return (double)((const uint64_t *)data)[at];
    default:
        return ((const uint8_t *)data)[at];
    }
}

sample take_sample(const accel_tensor *tensor, const accel_value *value)
{
    bool is_list = value->type == ACCEL_TYPE_DETECTION;
    size_t count = value->bytes / (is_list ? sizeof(float) : accel_type_bytes(value->type));
    sample taken = {tool_format("%s", tensor->name), tool_alloc(count, sizeof(double)), count,
                    tensor->scale,
                    value->type == ACCEL_TYPE_FLOAT16 || value->type == ACCEL_TYPE_BFLOAT16};
    for (size_t i = 0; i < count; i++)
        taken.values[i] = element(value, i);
    return taken;
}

/* The largest difference, as a share of the reference's largest value. */
static double difference_of(const sample *reference, const sample *other, double *out_largest)
{
    double largest = 0;
    double worst = reference->count == other->count ? 0 : INFINITY;
    for (size_t i = 0; i < reference->count && i < other->count; i++) {
        double a = reference->values[i];
        double b = other->values[i];
        double apart = a == b || (isnan(a) && isnan(b)) ? 0 : isnan(a - b) ? INFINITY : fabs(a - b);
        worst = apart > worst ? apart : worst;
        largest = isfinite(a) && fabs(a) > largest ? fabs(a) : largest;
    }
    *out_largest = largest > 0 ? largest : 1;
    return worst / *out_largest;
}

/* Returns the output that differs too much, if one does. */
static const char *compare(const device_figures *reference, device_figures *device,
                           double tolerance)
{
    bool is_reduced = reference->precision || device->precision;
    const char *worst = NULL;
    device->difference = 0;
    for (size_t i = 0; i < reference->output_count; i++) {
        const sample *expected = &reference->outputs[i];
        double largest = 1;
        double difference = device->output_count == reference->output_count
                                ? difference_of(expected, &device->outputs[i], &largest)
                                : INFINITY;
        double usual = (is_reduced || expected->is_half ? REDUCED_TOLERANCE : OWN_TOLERANCE) +
                       QUANTIZATION_STEPS * expected->step / largest;
        if (difference > (tolerance < 0 ? usual : tolerance))
            worst = expected->name;
        device->difference = difference > device->difference ? difference : device->difference;
    }
    device->agrees = !worst;
    return worst;
}

/* The CPU, where the model runs there; else the first device. */
static const model_run *reference_run(const model_plan *plan, device_figures **out_device)
{
    const model_run *found = NULL;
    for (const model_run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        for (device_figures *d = run->devices; d < run->devices + run->device_count; d++) {
            d->difference = -1;
            d->agrees = ACCEL_UNKNOWN;
            if (d->outputs && (!found || (d->info->kind == ACCEL_KIND_CPU &&
                                          (*out_device)->info->kind != ACCEL_KIND_CPU))) {
                found = run;
                *out_device = d;
            }
        }
    }
    return found;
}

bool check_agreement(const model_plan *plan, const bench_options *options)
{
    device_figures *reference = NULL;
    const model_run *first = reference_run(plan, &reference);
    bool all_agree = true;
    for (const model_run *run = plan->runs; first && run < plan->runs + plan->run_count; run++) {
        for (device_figures *d = run->devices; d < run->devices + run->device_count; d++) {
            d->is_reference = d == reference;
            const char *output =
                d->outputs && d != reference ? compare(reference, d, options->tolerance) : NULL;
            char name[256];
            if (output)
                tool_note("%s on %s disagrees with %s on %s: \"%s\" differs by %.2g of its "
                          "largest value",
                          run->runtime, d->info->id, first->runtime, reference->info->id,
                          accel_escape_text(output, name, sizeof name), d->difference);
            all_agree &= !output;
        }
    }
    return all_agree;
}
