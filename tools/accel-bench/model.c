/* Timing a model on each runtime and kind of device in turn. */
#include "bench.h"

#include <stdlib.h>

static const char *copy_of(const char *text)
{
    return text ? tool_format("%s", text) : NULL;
}

/* Leaves in the run only the devices that could be had. Returns an exit status. */
static int acquire(accel_context *context, const bench_options *options, model_run *run,
                   accel_device **devices)
{
    size_t count = 0;
    int exit_status = EXIT_SUCCESS;
    for (size_t i = 0; i < run->device_count && exit_status == EXIT_SUCCESS; i++) {
        const accel_device_info *info = run->devices[i].info;
        const char *selector = tool_format("%s %s", run->runtime, info->id);
        if (accel_acquire(context, selector, NULL, &devices[count]) == ACCEL_OK) {
            run->devices[count++].info = info;
            continue;
        }
        run->refusal = copy_of(accel_last_error());
        if (options->id_count) {
            tool_note("cannot use group_id %d: %s", info->group_id, run->refusal);
            exit_status = EXIT_FAILURE;
        } else {
            tool_note("leaving out %s: %s", info->id, run->refusal);
        }
    }
    if (count && exit_status == EXIT_SUCCESS) {
        run->device_count = count;
        run->refusal = NULL;
    }
    return exit_status;
}

/* Returns whether every frame and device worked. */
static bool read_outcome(const accel_model *model, model_run *run)
{
    bool has_worked = !run->error;
    if (run->error)
        tool_note("%s", run->error);
    note_losses(model, run);
    for (size_t i = 0; i < run->device_count; i++) {
        const accel_placement *placement = accel_model_placement(model, i);
        device_figures *device = &run->devices[i];
        device->placement = copy_of(placement->summary);
        device->precision = copy_of(placement->precision);
        device->cpu_node_count = placement->cpu_node_count;
        device->from_cache = placement->from_cache;
        has_worked &= !device->error;
    }
    return has_worked;
}

typedef struct verdict {
    int always;      /* the exit status */
    int if_none_ran; /* the same for refusals, which fail nothing while another runtime works */
    bool has_run;
} verdict;

static void refuse(model_run *run, accel_status status, verdict *v)
{
    run->refusal = copy_of(accel_last_error());
    int exit_status = tool_report(status);
    bool is_refusal = status == ACCEL_ERROR_UNSUPPORTED || status == ACCEL_ERROR_INCOMPATIBLE ||
                      status == ACCEL_ERROR_BAD_FORMAT;
    if (is_refusal)
        v->if_none_ran = status == ACCEL_ERROR_INCOMPATIBLE ? EXIT_USAGE : exit_status;
    else
        v->always = exit_status;
}

static void load_and_measure(accel_device **devices, const bench_options *options,
                             model_inputs *inputs, model_run *run, verdict *v)
{
    accel_model_options how = ACCEL_MODEL_OPTIONS_INIT;
    how.settings = options->settings;
    how.runtime = run->runtime;
    how.precision = options->precision;
    accel_model *model = NULL;
    int64_t start_ns = tool_now_ns();
    tool_progress("loading with %s", run->runtime);
    accel_status status =
        accel_model_load(devices, run->device_count, options->model, &how, &model);
    run->load_ns = tool_now_ns() - start_ns;
    tool_progress_end();
    if (status == ACCEL_OK && !inputs->values)
        *inputs = make_inputs(model, options);
    if (status == ACCEL_OK)
        status = measure_model(model, options, inputs, run);
    if (status != ACCEL_OK)
        refuse(run, status, v);
    else if (!read_outcome(model, run))
        v->always = EXIT_FAILURE;
    v->has_run |= status == ACCEL_OK;
    accel_model_release(model);
}

int bench_model(accel_context *context, const bench_options *options)
{
    model_plan plan = {0};
    model_inputs inputs = {0};
    verdict v = {plan_model(context, options, &plan), EXIT_FAILURE, false};
    for (size_t i = 0; v.always != EXIT_USAGE && i < plan.run_count; i++) {
        accel_device *devices[MAX_MODEL_DEVICES] = {0};
        if (acquire(context, options, &plan.runs[i], devices) != EXIT_SUCCESS)
            v.always = EXIT_FAILURE;
        if (!plan.runs[i].refusal)
            load_and_measure(devices, options, &inputs, &plan.runs[i], &v);
        for (size_t j = 0; j < plan.runs[i].device_count; j++)
            accel_device_release(devices[j]);
    }
    if (v.has_run && v.always != EXIT_USAGE) {
        if (!check_agreement(&plan, options))
            v.always = EXIT_FAILURE;
        (options->json ? print_model_json : print_model)(&plan, options);
    }
    accel_inventory_release(plan.inventory);
    return v.always || v.has_run ? v.always : v.if_none_ran;
}
