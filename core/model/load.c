/* Loading a model onto its devices, all or none. */
#include "base/error.h"
#include "check/misfit.h"
#include "host/entry.h"
#include "model/model.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEFAULT_FRAME_TIMEOUT_MS = 10000
};

/* The tensors that a plugin's load has described so far. */
typedef struct load_state {
    accel_model_loader loader; /* first, so that a service can find the rest */
    ax_lane *lane;
    ax_tensors inputs;
    ax_tensors outputs;
    const char *defect;
} load_state;

static void add_tensor(const accel_model_loader *loader, const accel_tensor *tensor, bool is_input)
{
    load_state *state = (load_state *)loader;
    if (!state->defect)
        state->defect =
            ax_tensors_add(&state->lane->model->arena, is_input ? &state->inputs : &state->outputs,
                           tensor, is_input);
}

static void add_input(const accel_model_loader *loader, const accel_tensor *tensor)
{
    add_tensor(loader, tensor, true);
}

static void add_output(const accel_model_loader *loader, const accel_tensor *tensor)
{
    add_tensor(loader, tensor, false);
}

static void set_depth(const accel_model_loader *loader, uint32_t depth)
{
    ax_lane *lane = ((const load_state *)loader)->lane;
    if (depth && !lane->model->plugin->model.run)
        lane->depth = depth < AX_MAX_DEPTH ? depth : AX_MAX_DEPTH;
}

static accel_status adopt_tensors(accel_model *model, const load_state *state)
{
    if (model->arena.failed || state->lane->scan.arena.failed)
        return ax_fail_memory();
    if (state->defect || !state->inputs.count || !state->outputs.count)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s",
                       state->defect ? state->defect : "it has no input or no output");
    if (state->lane == model->lanes) {
        model->inputs = state->inputs;
        model->outputs = state->outputs;
    } else if (!ax_tensors_equal(&model->inputs, &state->inputs) ||
               !ax_tensors_equal(&model->outputs, &state->outputs)) {
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "it has other inputs or outputs there than on %s",
                       model->lanes->device->info->id);
    }
    return ACCEL_OK;
}

/* A device that was opened through another of its routes is opened through this one too. */
static accel_status open_route(ax_lane *lane)
{
    const ax_plugin *plugin = lane->backend.plugin;
    const accel_device_info *info = lane->device->info;
    if (plugin == lane->device->backend.plugin) {
        lane->opened = lane->device->opened;
        return ACCEL_OK;
    }
    const accel_route *route = ax_route_named(info, plugin->name);
    accel_status status =
        plugin->device.open(&lane->backend.host, info, route->device_index, &lane->opened);
    lane->opened_route = status == ACCEL_OK;
    return status;
}

static accel_status load_lane(ax_lane *lane, const accel_model_file *file,
                              const char *const *settings)
{
    accel_model *model = lane->model;
    accel_status status = open_route(lane);
    if (status != ACCEL_OK)
        return status;
    load_state state = {
        .loader = {.struct_size = sizeof state.loader,
                   .frame_timeout_ms = model->options.frame_timeout_ms,
                   .info = lane->device->info,
                   .device = lane->opened,
                   .file = file,
                   .settings = settings,
                   .add_input = add_input,
                   .add_output = add_output,
                   .set_depth = set_depth},
        .lane = lane,
    };
    status = model->plugin->model.load(&lane->backend.host, &state.loader, &lane->loaded);
    lane->is_loaded = status == ACCEL_OK;
    /* A plugin's own check has said why; a vendor's refusal is only a code. */
    if (status == ACCEL_ERROR_INCOMPATIBLE)
        ax_explain_misfit(lane->scan.context, lane->device->info, file->data, file->bytes);
    if (status == ACCEL_OK)
        status = ax_lane_start(lane);
    return status == ACCEL_OK ? adopt_tensors(model, &state) : status;
}

static accel_status check_lane(ax_lane *lane, const accel_model_file *file)
{
    const accel_model_table *table = &lane->model->plugin->model;
    accel_status status = table->check(&lane->backend.host, lane->device->info, file);
    if (status != ACCEL_OK || !(table->flags & ACCEL_MODEL_ONE_PER_DEVICE))
        return status;
    lane->claimed = !atomic_exchange(&lane->device->has_model, true);
    return lane->claimed ? ACCEL_OK
                         : ax_fail(ACCEL_ERROR_BUSY, "it holds one model at a time; release the "
                                                     "one that it has, and that model's streams");
}

static accel_status add_names(const ax_lane *lane, accel_status status)
{
    if (status == ACCEL_OK)
        return status;
    return ax_fail(status, "cannot load %s on %s: %s", lane->model->name, lane->device->info->id,
                   accel_last_error());
}

/* Every device is checked before the first is touched. */
static accel_status load_lanes(accel_model *model, const accel_model_file *file)
{
    const char *const *settings = NULL;
    ax_set_error("the %s backend gave no reason", model->plugin->name);
    accel_status status = ax_model_read_settings(model, &settings);
    for (size_t i = 0; status == ACCEL_OK && i < model->lane_count; i++)
        status = add_names(&model->lanes[i], check_lane(&model->lanes[i], file));
    for (size_t i = 0; status == ACCEL_OK && i < model->lane_count; i++)
        status = add_names(&model->lanes[i], load_lane(&model->lanes[i], file, settings));
    return status;
}

static accel_status add_lane(accel_model *model, accel_device *device, const accel_model_file *file)
{
    if (!device)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "cannot load %s: device %zu is NULL",
                       model->name, model->lane_count);
    if (!device->is_open)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "cannot load %s: %s was acquired without being opened", model->name,
                       device->info->id);
    if (device->opened_in != ax_fork_generation)
        return ax_fail(ACCEL_ERROR_FORKED,
                       "cannot load %s: %s was opened before this process was forked", model->name,
                       device->info->id);
    for (size_t i = 0; i < model->lane_count; i++)
        if (ax_equal(model->lanes[i].device->info->id, device->info->id))
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "cannot load %s: %s is given twice",
                           model->name, device->info->id);
    const ax_plugin *plugin;
    accel_status status = ax_model_plugin_for(device, model->name, file, &plugin);
    if (status != ACCEL_OK)
        return status;
    if (model->plugin && model->plugin->table.model != plugin->table.model)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "cannot load %s: %s and %s are devices of different backends", model->name,
                       model->lanes->device->info->id, device->info->id);
    model->plugin = model->plugin ? model->plugin : plugin;
    ax_lane *lane = &model->lanes[model->lane_count++];
    lane->model = model;
    lane->device = accel_device_retain(device);
    lane->depth = 1;
    ax_scan_init(&lane->scan, device->inventory->scan.context);
    ax_backend_init(&lane->backend, &lane->scan, plugin);
    pthread_cond_init(&lane->has_assigned, NULL);
    pthread_cond_init(&lane->has_sent, NULL);
    return ACCEL_OK;
}

static accel_status read_options(accel_model *model, const accel_model_options *given,
                                 const char *path)
{
    accel_model_options *options = &model->options;
    accel_status status = ax_read_options(options, sizeof *options, given, "accel_model_options");
    if (status != ACCEL_OK)
        return status;
    model->name = ax_copy(&model->arena, options->name ? options->name : path ? path : "the model");
    if (!options->frame_timeout_ms)
        options->frame_timeout_ms = DEFAULT_FRAME_TIMEOUT_MS;
    for (size_t i = 0; i < AX_COUNT_OF(options->pixel_mean); i++) {
        if (!isfinite(options->pixel_mean[i]) || !isfinite(options->pixel_std[i]))
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "pixel_mean and pixel_std must be finite");
        model->normalizes |= options->pixel_mean[i] != 0 || options->pixel_std[i] != 0;
    }
    return ACCEL_OK;
}

static accel_status set_up(accel_model *model, accel_device *const *devices, size_t count,
                           const char *path, const void *data, size_t bytes)
{
    accel_model_file file;
    accel_status status = path ? ax_model_file_read(path, &file)
                               : ax_model_file_copy(model->name, data, bytes, &file);
    model->file_data = (void *)file.data;
    model->lanes = ax_alloc(&model->arena, count, sizeof *model->lanes);
    if (model->arena.failed)
        return ax_fail_memory();
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        status = add_lane(model, devices[i], &file);
    if (status == ACCEL_OK)
        status = load_lanes(model, &file);
    if (status == ACCEL_OK && !(model->plugin->model.flags & ACCEL_MODEL_KEEPS_FILE)) {
        free(model->file_data);
        model->file_data = NULL;
    }
    return status;
}

static accel_status load(accel_device *const *devices, size_t count, const char *path,
                         const void *data, size_t bytes, const accel_model_options *options,
                         accel_model **out_model)
{
    if (!devices || !count)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "a model needs at least one acquired device");
    accel_model *model = calloc(1, sizeof *model);
    if (!model)
        return ax_fail_memory();
    model->references = 1;
    model->owners = 1;
    model->generation = ax_fork_generation;
    pthread_mutex_init(&model->lock, NULL);
    pthread_cond_init(&model->run_done, NULL);
    pthread_cond_init(&model->lane_unloaded, NULL);
    accel_status status = read_options(model, options, path);
    if (status == ACCEL_OK)
        status = set_up(model, devices, count, path, data, bytes);
    if (status == ACCEL_OK)
        *out_model = model;
    else
        accel_model_release(model);
    return status;
}

accel_status accel_model_load(accel_device *const *devices, size_t device_count, const char *path,
                              const accel_model_options *options, accel_model **out_model)
{
    AX_BEGIN(path, out_model);
    return load(devices, device_count, path, NULL, 0, options, out_model);
}

accel_status accel_model_load_memory(accel_device *const *devices, size_t device_count,
                                     const void *data, size_t data_bytes,
                                     const accel_model_options *options, accel_model **out_model)
{
    AX_BEGIN(data, out_model);
    return load(devices, device_count, NULL, data, data_bytes, options, out_model);
}
