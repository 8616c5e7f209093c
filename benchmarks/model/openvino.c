/* Loads a model twice, the second time from the cache, which must start empty. Then runs it by
 * turns through accel and through OpenVINO's C API, each with one thread. Prints "load SECOND
 * FIRST" and "run OURS DIRECT", in seconds.
 *
 * Usage: openvino MODEL TURNS RUNS_A_TURN, for a model of one output, and float32 or int64 inputs
 */
#include "../turns.h"
#include "common.h"

#if __has_include(<openvino/c/openvino.h>)
#include <openvino/c/openvino.h>
#include <string.h>

enum {
    MAX_INPUTS = 4,
    LENGTH = 32, /* of a sequence */
};

static accel_model *model;
static accel_value inputs[MAX_INPUTS];
static size_t input_count;
static accel_input frame;
static accel_output result; /* with no data if the output's shape is open */
static ov_infer_request_t *request;
static float firsts[2]; /* of each side's output */

static double time_load(accel_device *const *devices, const char *path, int32_t from_cache)
{
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    options.settings = (const char *[]){"openvino.threads=1", NULL};
    accel_model_release(model);
    double start = now();
    must(accel_model_load(devices, 1, path, &options, &model));
    double seconds = now() - start;
    MUST(accel_model_placement(model, 0)->from_cache != from_cache);
    return seconds;
}

static void bind(accel_value *value, const accel_tensor *tensor, size_t at, bool is_output)
{
    size_t count = 1;
    *value = (accel_value){.type = tensor->type, .rank = tensor->rank};
    for (size_t i = 0; i < tensor->rank; i++) {
        value->shape[i] = tensor->shape[i] < 0 ? LENGTH : tensor->shape[i];
        count *= (size_t)value->shape[i];
    }
    bool is_real = tensor->type == ACCEL_TYPE_FLOAT32;
    value->bytes = count * accel_type_bytes(tensor->type);
    void *data = malloc(value->bytes);
    value->data = data;
    for (size_t i = 0; i < count; i++) {
        if (is_real)
            ((float *)data)[i] = (float)(i % 251 + 1) / 251;
        else
            ((int64_t *)data)[i] = 1;
    }
    ov_tensor_t *theirs = NULL;
    MUST(ov_tensor_create_from_host_ptr(is_real ? F32 : I64,
                                        (ov_shape_t){value->rank, value->shape}, data, &theirs));
    MUST(is_output ? ov_infer_request_set_output_tensor_by_index(request, at, theirs)
                   : ov_infer_request_set_input_tensor_by_index(request, at, theirs));
}

/* Returns the output's buffer, if it can be bound beforehand, which is the fastest way. */
static const float *set_up_direct(const char *path)
{
    ov_core_t *core = NULL;
    ov_compiled_model_t *compiled = NULL;
    MUST(ov_core_create(&core));
    MUST(ov_core_compile_model_from_file(core, path, "CPU", 6, &compiled, "EXECUTION_MODE_HINT",
                                         "ACCURACY", "INFERENCE_NUM_THREADS", "1",
                                         "ENABLE_CPU_PINNING", "NO"));
    MUST(ov_compiled_model_create_infer_request(compiled, &request));
    input_count = accel_model_input_count(model);
    MUST(input_count > MAX_INPUTS);
    for (size_t i = 0; i < input_count; i++)
        bind(&inputs[i], accel_model_input(model, i), i, false);
    accel_value output = {0};
    if (accel_model_output(model, 0)->count) {
        bind(&output, accel_model_output(model, 0), 0, true);
        frame = (accel_input){inputs[0].data, inputs[0].bytes, ACCEL_TYPE_FLOAT32, 0};
        result = (accel_output){.data = malloc(output.bytes), .bytes = output.bytes};
    }
    return output.data;
}

static void our_frame(void)
{
    must(accel_model_run(model, &frame, 1, &result, 1, ACCEL_FOREVER));
}

static void direct_frame(void)
{
    MUST(ov_infer_request_infer(request));
}

static void our_values(void)
{
    accel_value output;
    must(accel_model_run_values(model, inputs, input_count, &output, 1, ACCEL_FOREVER));
    firsts[0] = *(const float *)output.data;
    accel_value_release(&output, 1);
}

static void direct_values(void)
{
    ov_tensor_t *output = NULL;
    void *data = NULL;
    MUST(ov_infer_request_infer(request));
    MUST(ov_infer_request_get_output_tensor(request, &output));
    MUST(ov_tensor_data(output, &data));
    firsts[1] = *(const float *)data;
    ov_tensor_free(output);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int turns = read_turns(3, argv, 0);
    int repeats = (int)strtol(argv[3], NULL, 10);
    accel_device *const *devices = accel_selection_devices(acquire_all("openvino:0"));
    /* So that the first load does not pay for starting the runtime. */
    accel_model_options uncached = ACCEL_MODEL_OPTIONS_INIT;
    uncached.flags = ACCEL_LOAD_NO_CACHE;
    must(accel_model_load(devices, 1, argv[1], &uncached, &model));
    double first = time_load(devices, argv[1], 0);
    printf("load %g %g\n", time_load(devices, argv[1], 1), first);

    const float *bound = set_up_direct(argv[1]);
    compare("run", bound ? our_frame : our_values, bound ? direct_frame : direct_values, turns,
            repeats);
    float apart = bound ? *bound - *(const float *)result.data : firsts[0] - firsts[1];
    return !(apart > -1e-5F && apart < 1e-5F);
}
#endif
