/* TFLite_Detection_PostProcess, which ends an SSD model: it turns offsets from anchors into boxes,
 * and keeps the best of those that overlap. This is its fast form, with one class for each box. */
#include "graph.h"

#include <math.h>

enum {
    MAX_DETECTIONS = 1 << 16
};

enum {
    IN_OFFSETS,
    IN_SCORES,
    IN_ANCHORS,
    INPUT_COUNT,
};

enum {
    OUT_BOXES,
    OUT_CLASSES,
    OUT_SCORES,
    OUT_COUNT,
    OUTPUT_COUNT,
};

typedef struct candidate {
    float low[2]; /* y, then x */
    float high[2];
    float score;
    size_t class_id;
} candidate;

/* It keeps its own copies of the tensors' descriptions, which were checked against each other. */
typedef struct coral_detector {
    tflite_tensor in[INPUT_COUNT];
    float *out[OUTPUT_COUNT];
    size_t most;
    size_t first_class; /* 1 if the scores start with the background's */
    float least_score;
    float most_overlap;
    double scales[4];
    double (*exp)(double);
    candidate *candidates;
} detector;

static bool is_real(const tflite_tensor *tensor, int32_t rank)
{
    return tensor->dims->size == rank && tensor->bytes &&
           (tensor->type == TFLITE_FLOAT32 || coral_is_quantised(tensor));
}

static bool inputs_fit(const detector *d, double classes)
{
    if (!is_real(&d->in[IN_OFFSETS], 3) || !is_real(&d->in[IN_SCORES], 3) ||
        !is_real(&d->in[IN_ANCHORS], 2))
        return false;
    const int32_t *offsets = d->in[IN_OFFSETS].dims->data;
    const int32_t *scores = d->in[IN_SCORES].dims->data;
    const int32_t *anchors = d->in[IN_ANCHORS].dims->data;
    return offsets[0] == 1 && offsets[2] >= 4 && scores[0] == 1 && scores[1] == offsets[1] &&
           anchors[0] == offsets[1] && anchors[1] == 4 && classes >= 1 &&
           (scores[2] == classes || scores[2] == classes + 1);
}

static accel_status shape_outputs(coral_graph *graph, const tflite_ints *outputs, detector *d)
{
    const int32_t sizes[] = {1, (int32_t)d->most, 4};
    const size_t ranks[OUTPUT_COUNT] = {3, 2, 2, 1};
    accel_status status = ACCEL_OK;
    for (int32_t i = 0; status == ACCEL_OK && i < OUTPUT_COUNT; i++) {
        tflite_tensor *tensor = coral_tensor(graph, outputs, i);
        tensor->type = TFLITE_FLOAT32;
        status = coral_shape_tensor(graph, tensor, sizes, ranks[i]);
        d->out[i] = tensor->data;
    }
    return status;
}

accel_status coral_prepare_detector(coral_graph *graph, coral_node *node)
{
    static const char *const scales[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    static const accel_symbol symbols[] = {ACCEL_REQUIRED(detector, exp, "exp"), {0}};
    const accel_host *host = graph->model->host;
    const tflite_node *base = &node->base;
    accel_bytes options = {base->custom_initial_data, (size_t)base->custom_initial_data_size};
    detector *d = node->detector = host->alloc(host, 1, sizeof *d);
    if (!d)
        return accel_fail_memory(host);
    double most = coral_option_number(options, "max_detections");
    double classes = coral_option_number(options, "num_classes");
    d->least_score = (float)coral_option_number(options, "nms_score_threshold");
    d->most_overlap = (float)coral_option_number(options, "nms_iou_threshold");
    for (size_t i = 0; i < ACCEL_LENGTH_OF(scales); i++)
        d->scales[i] = (float)coral_option_number(options, scales[i]);
    bool fits = base->inputs->size == INPUT_COUNT && base->outputs->size == OUTPUT_COUNT;
    for (int32_t i = 0; fits && i < INPUT_COUNT; i++)
        d->in[i] = *coral_tensor(graph, base->inputs, i);
    if (!fits || !inputs_fit(d, classes) || !(most >= 1 && most <= MAX_DETECTIONS) ||
        !(d->most_overlap > 0 && d->most_overlap <= 1))
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT,
                          "its detection step's tensors and options do not fit each other");
    d->most = (size_t)most;
    d->first_class = d->in[IN_SCORES].dims->data[2] != classes;
    d->candidates = host->alloc(host, (size_t)d->in[IN_ANCHORS].dims->data[0], sizeof(candidate));
    if (!d->candidates)
        return accel_fail_memory(host);
    /* Linked, libm would be loaded for every listing. libedgetpu brings it anyway. */
    const char *error;
    if (!accel_open_library(host, "libm.so.6", NULL, symbols, d, &error))
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "%s", error);
    return shape_outputs(graph, base->outputs, d);
}

/* An anchor is y, x, height and width, and so are the offsets from it. */
static void place_box(const detector *d, size_t box, candidate *out)
{
    const tflite_tensor *offsets = &d->in[IN_OFFSETS];
    size_t first = box * (size_t)offsets->dims->data[2];
    for (size_t axis = 0; axis < 2; axis++) {
        double middle = coral_real(&d->in[IN_ANCHORS], box * 4 + axis);
        double size = coral_real(&d->in[IN_ANCHORS], box * 4 + axis + 2);
        middle += coral_real(offsets, first + axis) / d->scales[axis] * size;
        size *= d->exp(coral_real(offsets, first + axis + 2) / d->scales[axis + 2]);
        out->low[axis] = (float)middle - (float)(size / 2);
        out->high[axis] = (float)middle + (float)(size / 2);
    }
}

static size_t gather_candidates(const detector *d)
{
    const tflite_tensor *scores = &d->in[IN_SCORES];
    size_t row = (size_t)scores->dims->data[2];
    size_t count = 0;
    for (size_t box = 0; box < (size_t)scores->dims->data[1]; box++) {
        candidate best = {.score = -INFINITY};
        for (size_t i = d->first_class; i < row; i++) {
            float score = coral_real(scores, box * row + i);
            if (score > best.score)
                best = (candidate){.score = score, .class_id = i - d->first_class};
        }
        if (best.score >= d->least_score) {
            place_box(d, box, &best);
            d->candidates[count++] = best;
        }
    }
    return count;
}

static float area(const candidate *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

/* The area that two boxes share, over the area that they cover. */
static float overlap(const candidate *a, const candidate *b)
{
    float shared = 1;
    for (size_t axis = 0; axis < 2; axis++) {
        float low = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
        float high = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        shared *= high > low ? high - low : 0;
    }
    return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

void coral_detect(const coral_node *node)
{
    const detector *d = node->detector;
    candidate *candidates = d->candidates;
    size_t left = gather_candidates(d);
    *d->out[OUT_COUNT] = 0;
    for (size_t slot = 0; slot < d->most; slot++) {
        size_t best = 0;
        for (size_t i = 1; i < left; i++)
            best = candidates[i].score > candidates[best].score ? i : best;
        candidate chosen = left ? candidates[best] : (candidate){0};
        memcpy(&d->out[OUT_BOXES][slot * 4], chosen.low, sizeof chosen.low);
        memcpy(&d->out[OUT_BOXES][slot * 4 + 2], chosen.high, sizeof chosen.high);
        d->out[OUT_CLASSES][slot] = (float)chosen.class_id;
        d->out[OUT_SCORES][slot] = chosen.score;
        *d->out[OUT_COUNT] += left ? 1.0F : 0.0F;
        size_t kept = 0;
        for (size_t i = 0; i < left; i++)
            if (i != best && !(overlap(&chosen, &candidates[i]) > d->most_overlap))
                candidates[kept++] = candidates[i];
        left = kept;
    }
}
