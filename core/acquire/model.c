/* Acquiring devices for a model, and loading it. */
#include "model/model.h"

#include "acquire/acquire.h"
#include "base/error.h"

#include <string.h>

typedef struct model_request {
    ax_purpose purpose; /* first, so that its function can find the rest */
    ax_load load;       /* of a mixed set, only the name and options */
    ax_loads loads;     /* its one file, or those of the set */
    accel_model *model;
    const char *damage; /* as the first runtime to find any put it */
} model_request;

static accel_status load_selection(ax_purpose *purpose, const accel_selection *selection,
                                   const accel_device **out_refuser)
{
    model_request *request = (model_request *)purpose;
    ax_copy_plan *plans = ax_alloc(&request->load.arena, selection->count, sizeof *plans);
    if (!plans)
        return ax_fail_memory();
    for (size_t i = 0; i < selection->count; i++) {
        accel_device *device = selection->devices[i];
        const ax_plugin *plugin = device->backend.plugin;
        plans[i] = (ax_copy_plan){device, ax_loads_find(&request->loads, device, plugin), plugin};
    }
    accel_status status = ax_model_create(plans, selection->count, out_refuser, &request->model);
    if (status == ACCEL_ERROR_BAD_FORMAT && *out_refuser && !request->damage)
        request->damage = ax_copy(&request->load.arena, accel_last_error());
    /* A wrong setting is the caller's to mend, and no reason to use a worse device. */
    if (status == ACCEL_ERROR_INVALID_ARGUMENT && *out_refuser) {
        ax_set_error("cannot load %s on %s: %s", request->load.name, (*out_refuser)->info->id,
                     accel_last_error());
        *out_refuser = NULL;
    }
    return status;
}

static accel_status read_acquire_options(const accel_context *context,
                                         const accel_acquire_options *given, ax_load *load)
{
    accel_acquire_options options;
    accel_status status = ax_read_options(&options, sizeof options, given, "accel_acquire_options");
    if (status != ACCEL_OK)
        return status;
    if (options.flags & (ACCEL_ACQUIRE_NO_OPEN | ACCEL_ACQUIRE_DRY_RUN))
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "cannot load %s without opening a device; to choose one only, put runs=PATH "
                       "in a selector",
                       load->name);
    if (options.images)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "cannot load %s: devices are chosen for a model or for images, not both",
                       load->name);
    if (!context->root.live)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "cannot load %s: the devices are in another root",
                       load->name);
    if (!load->options.runtime)
        load->options.runtime = options.route;
    return ACCEL_OK;
}

static accel_status acquire_and_load(model_request *request, accel_context *context,
                                     const char *selector, int32_t count,
                                     const accel_acquire_options *options)
{
    ax_load *load = &request->load;
    request->purpose.load = load_selection;
    request->purpose.model.name = load->name;
    request->purpose.model.runtime = load->options.runtime;
    accel_selection *selection = NULL;
    accel_status status =
        ax_acquire(context, selector, count, options, &request->purpose, &selection);
    if (status == ACCEL_OK)
        status = ax_model_explain(&request->model, selection->explanation);
    else if (status == ACCEL_ERROR_NO_MATCH && request->damage)
        status = ax_fail(ACCEL_ERROR_BAD_FORMAT, "cannot load %s: %s", load->name, request->damage);
    accel_selection_release(selection);
    return load->arena.failed ? ax_fail_memory() : status;
}

static accel_status finish(model_request *request, accel_status status, accel_model **out_model)
{
    if (status == ACCEL_OK)
        *out_model = request->model;
    else
        accel_model_release(request->model);
    ax_load_free(&request->load);
    return status;
}

accel_status accel_model_acquire(accel_context *context, const char *path, const char *selector,
                                 int32_t count, const accel_acquire_options *acquire_options,
                                 const accel_model_options *options, accel_model **out_model)
{
    AX_BEGIN(context, out_model);
    if (!path)
        return ax_fail_null("path");
    model_request request = {0};
    ax_load *load = &request.load;
    accel_status status = ax_load_read_options(load, options, path);
    if (status == ACCEL_OK)
        status = read_acquire_options(context, acquire_options, load);
    if (status == ACCEL_OK)
        status = ax_load_check_backends(load, context);
    if (status == ACCEL_OK)
        status = ax_load_open_file(load, path, NULL, 0);
    if (status == ACCEL_OK)
        status = ax_load_check_format(load, context);
    request.loads = (ax_loads){.items = load, .count = 1};
    request.purpose.model.path = path;
    if (status == ACCEL_OK)
        status = acquire_and_load(&request, context, selector, count, acquire_options);
    return finish(&request, status, out_model);
}

static accel_status want_files(model_request *request)
{
    const ax_loads *loads = &request->loads;
    ax_arena *arena = &request->load.arena;
    const char **paths = NULL;
    size_t count = 0;
    for (size_t i = 0; i < loads->count; i++)
        AX_APPEND(arena, paths, count, loads->items[i].file.path);
    request->purpose.model =
        (ax_wanted_model){.paths = paths, .path_count = count, .absent = loads->absent};
    return arena->failed ? ax_fail_memory() : ACCEL_OK;
}

accel_status accel_model_acquire_mixed(accel_context *context, const accel_model_source *sources,
                                       size_t source_count, const char *selector, int32_t count,
                                       const accel_acquire_options *acquire_options,
                                       const accel_model_options *options, accel_model **out_model)
{
    AX_BEGIN(context, out_model);
    model_request request = {0};
    ax_load *load = &request.load;
    accel_status status = ax_load_read_options(load, options, NULL);
    load->options.struct_size = sizeof load->options;
    if (status == ACCEL_OK)
        status = read_acquire_options(context, acquire_options, load);
    if (status == ACCEL_OK)
        status = ax_load_check_backends(load, context);
    if (status == ACCEL_OK)
        status = ax_loads_open(&request.loads, context, sources, source_count, &load->options);
    if (status == ACCEL_OK)
        status = want_files(&request);
    if (status == ACCEL_OK)
        status = acquire_and_load(&request, context, selector, count, acquire_options);
    ax_loads_free(&request.loads);
    return finish(&request, status, out_model);
}
