/* Runs a model on the chosen device through ONNX Runtime, or else on the CPU, saying why. The model
 * has one float input, which is filled with ones. Usage: onnxruntime MODEL.onnx [SELECTOR] */
#include "provider.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_RANK = 8
};

static const OrtApi *ort;

static void check(OrtStatus *status)
{
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(EXIT_FAILURE);
    }
}

/* A provider can refuse when it is added, or only when the session loads its libraries. */
static OrtSession *create_session(OrtEnv *env, const char *path, accel_device **device)
{
    const accel_device_info *info = accel_device_get_info(*device);
    const char *provider = "ONNX Runtime";
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    check(ort->CreateSessionOptions(&options));
    OrtStatus *status = append_provider(ort, env, options, *device, &provider);
    if (!status)
        status = ort->CreateSession(env, path, options, &session);
    ort->ReleaseSessionOptions(options);
    if (!status) {
        printf("%s through %s\n", info->id, provider);
        return session;
    }
    check(ort->CreateSession(env, path, NULL, &session)); /* so the fault was not the model's */
    fprintf(stderr, "using the CPU, as %s cannot use %s (%s): %s\n", provider, info->id, info->name,
            ort->GetErrorMessage(status));
    printf("cpu:0 through CPUExecutionProvider\n");
    ort->ReleaseStatus(status);
    accel_device_release(*device); /* another job can have it */
    *device = NULL;
    return session;
}

static OrtValue *make_input(const OrtSession *session, OrtAllocator *allocator)
{
    OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    int64_t shape[MAX_RANK];
    size_t rank = 0;
    size_t count = 1;
    check(ort->SessionGetInputTypeInfo(session, 0, &type));
    check(ort->CastTypeInfoToTensorInfo(type, &tensor));
    check(tensor ? ort->GetDimensionsCount(tensor, &rank)
                 : ort->CreateStatus(ORT_FAIL, "the input is no tensor"));
    rank = rank < MAX_RANK ? rank : MAX_RANK;
    check(ort->GetDimensions(tensor, shape, rank));
    ort->ReleaseTypeInfo(type);
    for (size_t i = 0; i < rank; i++) {
        shape[i] = shape[i] < 0 ? 1 : shape[i];
        count *= (size_t)shape[i];
    }
    OrtValue *input = NULL;
    void *data = NULL;
    check(ort->CreateTensorAsOrtValue(allocator, shape, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                      &input));
    check(ort->GetTensorMutableData(input, &data));
    for (size_t i = 0; i < count; i++)
        ((float *)data)[i] = 1;
    return input;
}

static void run(OrtSession *session)
{
    OrtAllocator *allocator = NULL;
    char *names[2];
    OrtValue *output = NULL;
    void *data = NULL;
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->SessionGetInputName(session, 0, allocator, &names[0]));
    check(ort->SessionGetOutputName(session, 0, allocator, &names[1]));
    OrtValue *input = make_input(session, allocator);
    check(ort->Run(session, NULL, (const char *[]){names[0]}, (const OrtValue *[]){input}, 1,
                   (const char *[]){names[1]}, 1, &output));
    check(ort->GetTensorMutableData(output, &data));
    printf("the first output is %g\n", *(float *)data);
    ort->ReleaseValue(output);
    ort->ReleaseValue(input);
    allocator->Free(allocator, names[0]);
    allocator->Free(allocator, names[1]);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: onnxruntime MODEL.onnx [SELECTOR]\n");
        return 2;
    }
    accel_context *context = NULL;
    accel_device *device = NULL;
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    options.flags = ACCEL_ACQUIRE_NO_OPEN; /* ONNX Runtime opens it */
    accel_status status = accel_context_create(NULL, &context);
    if (status == ACCEL_OK)
        status = accel_acquire(context, argc > 2 ? argv[2] : "gpu else cpu", &options, &device);
    accel_context_release(context);
    if (status != ACCEL_OK || accel_device_explanation(device))
        fprintf(stderr, "%s\n", device ? accel_device_explanation(device) : accel_last_error());
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION); /* it says so if the library is too old */
    if (!device || !ort)
        return EXIT_FAILURE;

    OrtEnv *env = NULL;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "example", &env));
    OrtSession *session = create_session(env, argv[1], &device);
    run(session);
    ort->ReleaseSession(session);
    ort->ReleaseEnv(env);
    accel_device_release(device);
    return EXIT_SUCCESS;
}
