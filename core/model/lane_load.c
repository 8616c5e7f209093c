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
    ax_arena *arena; /* the model's; but what a later load tells is only compared, and dropped */
    accel_placement placement;
    uint32_t depth;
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
    if (!state->defect)
        state->defect =
            ax_tensors_add(state->arena, state->lane->source->plugin,
                           is_input ? &state->inputs : &state->outputs, tensor, is_input);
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
    load_state *state = (load_state *)loader;
    if (depth && ax_has_pipeline(state->lane))
        state->depth = depth < AX_MAX_DEPTH ? depth : AX_MAX_DEPTH;
}

static void add_metadata(const accel_model_loader *loader, const char *key, const char *value)
{
    accel_model *model = lane_of(loader)->model;
    if (!lane_of(loader)->is_new || !key || !value || model->metadata_count == MAX_METADATA ||
        accel_model_metadata(model, key))
        return;
    ax_metadata *pair = ax_alloc(&model->arena, 1, sizeof *pair);
    if (!pair)
        return;
    *pair = (ax_metadata){ax_copy(&model->arena, key), ax_copy(&model->arena, value)};
    AX_APPEND(&model->arena, model->metadata, model->metadata_count, pair);
}

static void set_placing(const accel_model_loader *loader, const accel_model_placing *given)
{
    load_state *state = (load_state *)loader;
    accel_model_placing placing;
    ax_copy_sized(&placing, sizeof placing, given);
    bool is_counted = placing.node_count >= 0 && placing.cpu_node_count <= placing.node_count;
    accel_placement *p = &state->placement;
    p->node_count = is_counted ? placing.node_count : ACCEL_UNKNOWN;
    p->cpu_node_count =
        is_counted && placing.cpu_node_count >= 0 ? placing.cpu_node_count : ACCEL_UNKNOWN;
    p->from_cache = placing.from_cache < 0 ? ACCEL_UNKNOWN : placing.from_cache != 0;
    p->provider = ax_escaped(state->arena, placing.provider, MAX_WORD_BYTES);
    p->precision = ax_escaped(state->arena, placing.precision, MAX_WORD_BYTES);
}

static const char *cache_directory(const accel_model_loader *loader)
{
    ax_lane *lane = lane_of(loader);
    if (lane->model->options.flags & ACCEL_LOAD_NO_CACHE)
        return NULL;
    return ax_cache_directory(&lane->scan.arena, lane->scan.context, lane->source->plugin,
                              "models");
}

static void pass_over(const accel_model_loader *loader, const char *provider)
{
    load_state *state = (load_state *)loader;
    const char *before = state->passed_over;
    state->passed_over = ax_format(state->arena, "%s%s%s refused: %s", before ? before : "",
                                   before ? "; " : "", provider, accel_last_error());
}

static void tell_of_passing_over(const load_state *state, accel_status status)
{
    const ax_lane *lane = state->lane;
    accel_model *model = lane->model;
    const char *before = model->explanation;
    if (status != ACCEL_OK)
        ax_set_error("%s; and then %s", state->passed_over, accel_last_error());
    else if (lane->is_new)
        model->explanation =
            ax_format(&model->arena, "%s%s%s does not run it on %s's first choice: %s",
                      before ? before : "", before ? "\n" : "", lane->device->info->id,
                      lane->source->plugin->name, state->passed_over);
}

static accel_status settle_tensors(load_state *state)
{
    const ax_plugin *plugin = state->lane->source->plugin;
    if (state->arena->failed || state->lane->scan.arena.failed)
        return ax_fail_memory();
    bool has_inputs = state->inputs.count || plugin->model.run_values;
    if (state->defect || !has_inputs || !state->outputs.count)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s",
                       state->defect ? state->defect : "it has no input or no output");
    const char *defect = ax_tensors_settle(state->arena, plugin, &state->inputs, &state->outputs);
    return defect ? ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s", defect) : ACCEL_OK;
}

static accel_status settle_placement(load_state *state)
{
    accel_placement *p = &state->placement;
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
    p->summary = ax_text_keep(&text, state->arena);
    return state->arena->failed ? ax_fail_memory() : ACCEL_OK;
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

bool ax_lane_has_tensors(const ax_lane *lane, const ax_tensors *inputs, const ax_tensors *outputs)
{
    return ax_tensors_equal(&lane->inputs, inputs) && ax_tensors_equal(&lane->outputs, outputs);
}

static accel_status adopt(ax_lane *lane, const load_state *state)
{
    if (lane->is_new) {
        lane->placement = state->placement;
        lane->depth = state->depth;
        lane->inputs = state->inputs;
        lane->outputs = state->outputs;
    } else if (!ax_lane_has_tensors(lane, &state->inputs, &state->outputs) ||
               state->depth < lane->depth ||
               !ax_equal(state->placement.summary, lane->placement.summary)) {
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "it came out other than at first, as on %s",
                       state->placement.summary);
    }
    return ACCEL_OK;
}

static accel_status load(ax_lane *lane)
{
    accel_model *model = lane->model;
    const ax_source *source = lane->source;
    const accel_model_file *file = &source->file;
    load_state state = {
        .loader = {.struct_size = sizeof state.loader,
                   .frame_timeout_ms = model->options.frame_timeout_ms,
                   .info = lane->device->info,
                   .device = lane->opened,
                   .file = file,
                   .settings = source->settings,
                   .add_input = add_input,
                   .add_output = add_output,
                   .set_depth = set_depth,
                   .precision = model->options.precision,
                   .add_metadata = add_metadata,
                   .set_placing = set_placing,
                   .cache_directory = cache_directory,
                   .pass_over = pass_over},
        .lane = lane,
        .arena = lane->is_new ? &model->arena : &lane->scan.arena,
        .placement = {.struct_size = sizeof state.placement,
                      .node_count = ACCEL_UNKNOWN,
                      .cpu_node_count = ACCEL_UNKNOWN,
                      .from_cache = ACCEL_UNKNOWN,
                      .device = lane->device->info,
                      .runtime = source->plugin->name},
        .depth = 1,
    };
    ax_set_error("the %s backend gave no reason", source->plugin->name);
    accel_status status =
        source->plugin->model.load(&lane->backend.host, &state.loader, &lane->loaded);
    lane->is_loaded = status == ACCEL_OK;
    if (state.passed_over)
        tell_of_passing_over(&state, status);
    /* A plugin's own check has said why; a vendor's refusal is only a code. */
    if (status == ACCEL_ERROR_INCOMPATIBLE)
        ax_explain_misfit(lane->scan.context, lane->device->info, file->data, file->bytes);
    if (status == ACCEL_OK)
        status = settle_tensors(&state);
    if (status == ACCEL_OK)
        status = settle_placement(&state);
    return status == ACCEL_OK ? adopt(lane, &state) : status;
}

accel_status ax_lane_load_copy(ax_lane *lane)
{
    if (!lane->is_new)
        ax_backend_init(&lane->backend, &lane->scan, lane->source->plugin);
    accel_status status = lane->is_new ? ACCEL_OK : ax_source_check_file(lane->source);
    if (status == ACCEL_OK)
        status = open_route(lane);
    if (status == ACCEL_OK)
        status = load(lane);
    if (status != ACCEL_OK)
        ax_lane_unload_copy(lane);
    return status;
}

void ax_lane_unload_copy(ax_lane *lane)
{
    const ax_plugin *plugin = lane->source->plugin;
    if (lane->is_loaded)
        plugin->model.unload(lane->loaded);
    if (lane->opened_route)
        plugin->device.close(lane->opened);
    lane->is_loaded = lane->opened_route = false;
    ax_scan_free(&lane->scan);
    ax_scan_init(&lane->scan, ax_context_of(lane));
}
