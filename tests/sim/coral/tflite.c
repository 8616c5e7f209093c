/* A simulated TensorFlow Lite, for models that are one Edge TPU node. It reads the summary that
 * tests/support/tflite.py puts in their description. The same tests run on the real one. */
#include "delegate.h"
#include "sim.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void reporter_fn(void *user, const char *format, va_list arguments);

typedef struct quantization {
    float scale;
    int32_t zero_point;
} quantization;

typedef struct tensor {
    char name[64];
    int type;
    quantization params;
    int rank;
    int dims[4];
    size_t bytes;
    uint8_t *data;
} tensor;

typedef struct model {
    const char *summary; /* in the caller's buffer, which it must keep */
} model;

typedef struct options {
    delegate *delegate;
    reporter_fn *reporter;
    void *user;
} options;

typedef struct interpreter {
    const char *summary;
    options options;
    tensor tensors[2];
} interpreter;

static int report(const options *given, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (given->reporter)
        given->reporter(given->user, format, arguments);
    else
        sim_violation("TensorFlow Lite would have printed: %s", format);
    va_end(arguments);
    return 1;
}

static bool fails(const char *function)
{
    long long code = 0;
    return sim_enter(function, &code);
}

model *TfLiteModelCreate(const void *data, size_t bytes)
{
    const char *summary = memmem(data, bytes, "summary ", 8);
    model *made = fails(__func__) || !summary ? NULL : malloc(sizeof *made);
    if (made)
        made->summary = summary + 8;
    return made;
}

void TfLiteModelDelete(model *made)
{
    fails(__func__);
    free(made);
}

options *TfLiteInterpreterOptionsCreate(void)
{
    return calloc(1, sizeof(options));
}

void TfLiteInterpreterOptionsDelete(options *given)
{
    free(given);
}

void TfLiteInterpreterOptionsAddDelegate(options *given, delegate *added)
{
    given->delegate = added;
}

void TfLiteInterpreterOptionsSetErrorReporter(options *given, reporter_fn *reporter, void *user)
{
    given->reporter = reporter;
    given->user = user;
}

interpreter *TfLiteInterpreterCreate(const model *from, const options *given)
{
    if (fails(__func__) || !given->delegate) {
        report(given, "Encountered unresolved custom op: %s.\nSee instructions",
               "edgetpu-custom-op");
        return NULL;
    }
    interpreter *made = calloc(1, sizeof *made);
    made->summary = from->summary;
    made->options = *given;
    given->delegate->users++;
    const char *line = from->summary;
    for (tensor *t = made->tensors; t < made->tensors + 2; t++) {
        line = strchr(line, '\n') + 1;
        int *d = t->dims;
        t->rank = sscanf(line, "%63s %d %f %d %zu %d %d %d %d", t->name, &t->type, &t->params.scale,
                         &t->params.zero_point, &t->bytes, d, d + 1, d + 2, d + 3) -
                  5;
    }
    return made;
}

void TfLiteInterpreterDelete(interpreter *made)
{
    fails(__func__);
    made->options.delegate->users--;
    free(made->tensors[0].data);
    free(made->tensors[1].data);
    free(made);
}

int TfLiteInterpreterAllocateTensors(interpreter *made)
{
    if (fails(__func__))
        return report(&made->options, "Package requires runtime version (%d), which is newer", 15);
    for (tensor *t = made->tensors; t < made->tensors + 2; t++)
        t->data = calloc(1, t->bytes);
    return 0;
}

int TfLiteInterpreterInvoke(interpreter *made)
{
    delegate *own = made->options.delegate;
    const tensor *t = made->tensors;
    int model_id = (int)strtol(made->summary, NULL, 10);
    if (own->execute(own, model_id, t[0].data, t[0].bytes, t[1].data, t[1].bytes))
        return 0;
    return report(&made->options, "Node number %d (%s) %s.", 1, DELEGATE_NAME, "failed to invoke");
}

int32_t TfLiteInterpreterGetInputTensorCount(const interpreter *made)
{
    return made != NULL;
}

int32_t TfLiteInterpreterGetOutputTensorCount(const interpreter *made)
{
    return made != NULL;
}

tensor *TfLiteInterpreterGetInputTensor(interpreter *made, int32_t position)
{
    return position == 0 ? &made->tensors[0] : NULL;
}

const tensor *TfLiteInterpreterGetOutputTensor(const interpreter *made, int32_t position)
{
    return position == 0 ? &made->tensors[1] : NULL;
}

int TfLiteTensorType(const tensor *t)
{
    return t->type;
}

int32_t TfLiteTensorNumDims(const tensor *t)
{
    return t->rank;
}

int32_t TfLiteTensorDim(const tensor *t, int32_t dimension)
{
    return t->dims[dimension];
}

size_t TfLiteTensorByteSize(const tensor *t)
{
    return t->bytes;
}

const char *TfLiteTensorName(const tensor *t)
{
    return t->name;
}

quantization TfLiteTensorQuantizationParams(const tensor *t)
{
    return t->params;
}

int TfLiteTensorCopyFromBuffer(tensor *t, const void *data, size_t bytes)
{
    return bytes != t->bytes || !memcpy(t->data, data, bytes);
}

int TfLiteTensorCopyToBuffer(const tensor *t, void *data, size_t bytes)
{
    return bytes != t->bytes || !memcpy(data, t->data, bytes);
}
