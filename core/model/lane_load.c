/* Loading one copy of a model, and the services that its plugin is lent for that. */
#include "base/error.h"
#include "check/misfit.h"
#include "host/entry.h"
#include "model/model.h"
#include "os/file.h"

enum {
    MAX_WORD_BYTES = 128,
    MAX_METADATA = 4096,
};

/* What a plugin's load has told so far. */
typedef struct load_state {
    accel_model_loader loader; /* first, so that a service can find the rest */
    ax_lane *lane;
    ax_tensors inputs;
    ax_tensors outputs;
    const char *defect;
    const char *passed_over;
} load_state;

static ax_lane *lane_of(const accel_model_loader *loader)
{
    return ((const load_state *)loader)->lane;
}

static void add_tensor(const accel_model_loader *loader, const accel_tensor *tensor, bool is_input)
{
    load_state *state = (load_state *)loader;
    accel_model *model = state->lane->model;
    if (!state->defect)
        state->defect =
            ax_tensors_add(model, is_input ? &state->inputs : &state->outputs, tensor, is_input);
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
    ax_lane *lane = lane_of(loader);
    if (depth && ax_has_pipeline(lane->model))
        lane->depth = depth < AX_MAX_DEPTH ? depth : AX_MAX_DEPTH;
}

static void add_metadata(const accel_model_loader *loader, const char *key, const char *value)
{
    accel_model *model = lane_of(loader)->model;
    if (!key || !value || model->metadata_count == MAX_METADATA || accel_model_metadata(model, key))
        return;
    ax_metadata *pair = ax_alloc(&model->arena, 1, sizeof *pair);
    if (!pair)
        return;
    *pair = (ax_metadata){ax_copy(&model->arena, key), ax_copy(&model->arena, value)};
    AX_APPEND(&model->arena, model->metadata, model->metadata_count, pair);
}

static void set_placing(const accel_model_loader *loader, const accel_model_placing *given)
{
    ax_lane *lane = lane_of(loader);
    accel_model_placing placing;
    ax_copy_sized(&placing, sizeof placing, given);
    bool is_counted = placing.node_count >= 0 && placing.cpu_node_count <= placing.node_count;
    accel_placement *p = &lane->placement;
    p->node_count = is_counted ? placing.node_count : ACCEL_UNKNOWN;
    p->cpu_node_count =
        is_counted && placing.cpu_node_count >= 0 ? placing.cpu_node_count : ACCEL_UNKNOWN;
    p->from_cache = placing.from_cache < 0 ? ACCEL_UNKNOWN : placing.from_cache != 0;
    p->provider = ax_escaped(&lane->model->arena, placing.provider, MAX_WORD_BYTES);
    p->precision = ax_escaped(&lane->model->arena, placing.precision, MAX_WORD_BYTES);
}

static const char *cache_directory(const accel_model_loader *loader)
{
    ax_lane *lane = lane_of(loader);
    if (lane->model->options.flags & ACCEL_LOAD_NO_CACHE)
        return NULL;
    return ax_cache_directory(&lane->scan.arena, lane->scan.context, lane->model->plugin, "models");
}

static void pass_over(const accel_model_loader *loader, const char *provider)
{
    load_state *state = (load_state *)loader;
    const char *before = state->passed_over;
    state->passed_over =
        ax_format(&state->lane->model->arena, "%s%s%s refused: %s", before ? before : "",
                  before ? "; " : "", provider, accel_last_error());
}

static void tell_of_passing_over(const load_state *state, accel_status status)
{
    const ax_lane *lane = state->lane;
    accel_model *model = lane->model;
    const char *before = model->explanation;
    if (status != ACCEL_OK)
        ax_set_error("%s; and then %s", state->passed_over, accel_last_error());
    else
        model->explanation = ax_format(
            &model->arena, "%s%s%s does not run it on %s's first choice: %s", before ? before : "",
            before ? "\n" : "", lane->device->info->id, model->plugin->name, state->passed_over);
}

static accel_status adopt_tensors(accel_model *model, load_state *state)
{
    if (model->arena.failed || state->lane->scan.arena.failed)
        return ax_fail_memory();
    bool has_inputs = state->inputs.count || model->plugin->model.run_values;
    if (state->defect || !has_inputs || !state->outputs.count)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s",
                       state->defect ? state->defect : "it has no input or no output");
    const char *defect = ax_tensors_settle(model, &state->inputs, &state->outputs);
    if (defect)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s", defect);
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

static accel_status settle_placement(ax_lane *lane)
{
    accel_placement *p = &lane->placement;
    const accel_device_info *info = p->device;
    bool is_cpu = info->kind == ACCEL_KIND_CPU;
    if (!is_cpu && p->node_count > 0 && p->cpu_node_count == p->node_count)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                       "%s would run none of its %d nodes there, and all on the CPU", p->runtime,
                       p->node_count);
    ax_text text = {0};
    ax_text_printf(&text, "%s", info->id);
    if (info->name)
        ax_text_printf(&text, " (%s)", info->name);
    ax_text_printf(&text, " through %s", p->runtime);
    if (p->provider)
        ax_text_printf(&text, " (%s)", p->provider);
    if (p->precision)
        ax_text_printf(&text, ", in %s", p->precision);
    if (!is_cpu && p->cpu_node_count >= 0)
        ax_text_printf(&text, ", with %d of %d nodes on the CPU", p->cpu_node_count, p->node_count);
    p->summary = ax_text_keep(&text, &lane->model->arena);
    return lane->model->arena.failed ? ax_fail_memory() : ACCEL_OK;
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

accel_status ax_lane_load(ax_lane *lane, const char *const *settings)
{
    accel_model *model = lane->model;
    const accel_model_file *file = &model->file;
    accel_status status = open_route(lane);
    if (status != ACCEL_OK)
        return status;
    lane->placement = (accel_placement){.struct_size = sizeof lane->placement,
                                        .node_count = ACCEL_UNKNOWN,
                                        .cpu_node_count = ACCEL_UNKNOWN,
                                        .from_cache = ACCEL_UNKNOWN,
                                        .device = lane->device->info,
                                        .runtime = model->plugin->name};
    load_state state = {
        .loader = {.struct_size = sizeof state.loader,
                   .frame_timeout_ms = model->options.frame_timeout_ms,
                   .info = lane->device->info,
                   .device = lane->opened,
                   .file = file,
                   .settings = settings,
                   .add_input = add_input,
                   .add_output = add_output,
                   .set_depth = set_depth,
                   .precision = model->options.precision,
                   .add_metadata = add_metadata,
                   .set_placing = set_placing,
                   .cache_directory = cache_directory,
                   .pass_over = pass_over},
        .lane = lane,
    };
    status = model->plugin->model.load(&lane->backend.host, &state.loader, &lane->loaded);
    lane->is_loaded = status == ACCEL_OK;
    if (state.passed_over)
        tell_of_passing_over(&state, status);
    /* A plugin's own check has said why; a vendor's refusal is only a code. */
    if (status == ACCEL_ERROR_INCOMPATIBLE)
        ax_explain_misfit(lane->scan.context, lane->device->info, file->data, file->bytes);
    if (status == ACCEL_OK)
        status = ax_lane_start(lane);
    if (status == ACCEL_OK)
        status = adopt_tensors(model, &state);
    return status == ACCEL_OK ? settle_placement(lane) : status;
}
