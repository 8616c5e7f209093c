#include "loader/loader.h"

#include "base/error.h"
#include "host/scan.h"
#include "os/dynamic.h"
#include "os/system.h"

#include <errno.h>
#include <string.h>

#define MODULE_PREFIX "accel-"
#define MODULE_SUFFIX ".so"

enum {
    MAX_NAME_BYTES = 32,
    MAX_MESSAGE_BYTES = 1024,
};

/* The backend that is part of the library; its build renames its entry point to this. */
const accel_plugin *ax_builtin_plugin_entry(const accel_host *host);

static ax_plugin *add_plugin(accel_context *context, const char *name, const char *path)
{
    ax_plugin *plugin = ax_alloc(&context->arena, 1, sizeof *plugin);
    if (plugin) {
        plugin->name = ax_escaped(&context->arena, name, NAME_MAX);
        plugin->path = path;
        AX_APPEND(&context->arena, context->plugins, context->plugin_count, plugin);
    }
    return plugin;
}

static void set_aside(accel_context *context, ax_plugin *plugin, accel_backend_state state,
                      const char *cause)
{
    *plugin = (ax_plugin){
        .name = plugin->name,
        .path = plugin->path,
        .state = state,
        .message = ax_escaped(&context->arena, cause, MAX_MESSAGE_BYTES),
    };
    ax_log(context, state == ACCEL_BACKEND_SKIPPED ? ACCEL_LOG_WARNING : ACCEL_LOG_INFO,
           "%s is not loaded: %s", plugin->path ? plugin->path : plugin->name, cause);
}

static bool is_wanted(accel_context *context, const char *name)
{
    size_t count;
    const char **names = ax_split(&context->arena, context->options.backends, ",:; \t", &count);
    for (size_t i = 0; i < count; i++)
        if (ax_equal_folded(names[i], name))
            return true;
    return count == 0;
}

/* Sets a plugin aside if the backends option or an earlier one of its name rules it out. */
static bool rule_out(accel_context *context, ax_plugin *plugin, bool optional)
{
    for (size_t i = 0; i < context->plugin_count; i++) {
        const ax_plugin *other = context->plugins[i];
        if (other != plugin && ax_plugin_is_loaded(other) && ax_equal(other->name, plugin->name)) {
            set_aside(context, plugin, ACCEL_BACKEND_DISABLED,
                      ax_format(&context->arena, "replaced by %s",
                                other->path ? other->path : "one that is linked in"));
            return true;
        }
    }
    if (!optional || is_wanted(context, plugin->name))
        return false;
    context->lacks_modules = true;
    set_aside(context, plugin, ACCEL_BACKEND_DISABLED,
              ax_format(&context->arena, "not in ACCEL_BACKENDS=%s", context->options.backends));
    return true;
}

static bool is_plugin_name(const char *name)
{
    return name && *name >= 'a' && *name <= 'z' && strlen(name) <= MAX_NAME_BYTES &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool is_model_table_whole(const ax_plugin *plugin)
{
    const accel_model_table *model = &plugin->model;
    return plugin->device.open && model->format && model->extension && model->recognize &&
           model->check && model->load && model->unload &&
           (model->run || model->run_values || (model->send && model->collect));
}

static bool is_compute_table_whole(const accel_compute_table *t)
{
    bool complete = t->describe && t->test_image && t->allocate && t->pin && t->free &&
                    t->create_queue && t->destroy_queue && t->fill && t->write && t->read &&
                    t->copy && t->finish_queue && t->record && t->destroy_event && t->after &&
                    t->finish_event && t->query_event && t->elapsed && t->destroy_module &&
                    t->create_kernel && t->destroy_kernel && t->launch;
    return complete && (!t->create_list || (t->submit_list && t->destroy_list));
}

/* Copies a plugin's tables. Returns what is wrong with them, or NULL. */
static const char *adopt(accel_context *context, ax_plugin *plugin, const accel_plugin *table)
{
    if (table->abi_major != ACCEL_PLUGIN_ABI_MAJOR)
        return ax_format(&context->arena,
                         "it was built for plugin ABI version %u.%u, and this library has %d.%d",
                         table->abi_major, table->abi_minor, ACCEL_PLUGIN_ABI_MAJOR,
                         ACCEL_PLUGIN_ABI_MINOR);
    ax_copy_sized(&plugin->table, sizeof plugin->table, table);
    table = &plugin->table;
    if (!is_plugin_name(table->name))
        return "its name is not a word of lower-case letters, digits and '_'";
    if (!table->scan && !table->attach)
        return "it has no scan function";
    if (table->role < ACCEL_ROLE_PRIMARY || table->role > ACCEL_ROLE_LISTING)
        return "it has a role that this library does not know";
    ax_copy_sized(&plugin->probe, sizeof plugin->probe, table->probe);
    ax_copy_sized(&plugin->telemetry, sizeof plugin->telemetry, table->telemetry);
    ax_copy_sized(&plugin->device, sizeof plugin->device, table->device);
    ax_copy_sized(&plugin->handover, sizeof plugin->handover, table->handover);
    ax_copy_sized(&plugin->diagnosis, sizeof plugin->diagnosis, table->diagnosis);
    if (plugin->device.open && !plugin->device.close)
        return "it has an open function but no close";
    ax_copy_sized(&plugin->model, sizeof plugin->model, table->model);
    if (table->model && !is_model_table_whole(plugin))
        return "its model table lacks a required slot, or it has no open function";
    ax_copy_sized(&plugin->compute, sizeof plugin->compute, table->compute);
    accel_module_table *modules = &plugin->modules;
    ax_copy_sized(modules, sizeof *modules, table->modules);
    if (table->modules && !(modules->formats && modules->identify))
        return "its module table lacks a required slot";
    if (table->compute && !(is_compute_table_whole(&plugin->compute) &&
                            (plugin->compute.load_module || modules->load)))
        return "its compute table lacks a required function";
    accel_image_table *images = &plugin->images;
    ax_copy_sized(images, sizeof *images, table->images);
    if (table->images &&
        !(images->recognize && images->read && images->aim && images->fit && images->conclude))
        return "its image table lacks a required function";
    plugin->name = table->name;
    plugin->state = table->scan_only ? ACCEL_BACKEND_SCAN_ONLY : ACCEL_BACKEND_LOADED;
    plugin->message = ax_escaped(&context->arena, table->scan_only, MAX_MESSAGE_BYTES);
    return NULL;
}

static void enter(accel_context *context, ax_plugin *plugin, accel_plugin_entry_fn *entry)
{
    ax_scan scan;
    ax_backend backend;
    ax_scan_init(&scan, context);
    ax_backend_init(&backend, &scan, plugin);
    ax_set_error("it gave no reason");
    const accel_plugin *table = entry(&backend.host);
    const char *defect = table ? adopt(context, plugin, table)
                               : ax_format(&context->arena, "it declined: %s", accel_last_error());
    context->arena.failed |= scan.arena.failed;
    ax_scan_free(&scan);
    if (defect)
        set_aside(context, plugin, ACCEL_BACKEND_SKIPPED, defect);
    else if (!rule_out(context, plugin, entry != ax_builtin_plugin_entry))
        ax_log(context, ACCEL_LOG_DEBUG, "loaded the plugin %s", plugin->name);
}

static void add_linked_in(accel_context *context, accel_plugin_entry_fn *entry)
{
    ax_plugin *plugin = add_plugin(context, "(linked in)", NULL);
    if (plugin)
        enter(context, plugin, entry);
}

/* A context lasts, so a passing shortage must not cost it a plugin. */
static int note_shortage(accel_context *context, int error)
{
    if (ax_is_shortage(error))
        context->shortage = error;
    return error;
}

void ax_load_module(accel_context *context, const char *path)
{
    /* A file that is named by the convention can be ruled out without running any of its code. */
    const char *name = ax_base_name(path);
    const char *suffix = strrchr(name, '.');
    bool conventional = ax_starts_with(name, MODULE_PREFIX) && ax_equal(suffix, MODULE_SUFFIX);
    if (conventional) {
        name += strlen(MODULE_PREFIX);
        name = *name == '.' ? suffix : ax_copy_n(&context->arena, name, (size_t)(suffix - name));
    }
    ax_plugin *plugin = add_plugin(context, name, path);
    if (!plugin || (conventional && rule_out(context, plugin, true)))
        return;
    const char *error;
    void *handle = ax_dynamic_load(&context->arena, path, &error);
    if (!handle)
        note_shortage(context, errno);
    ax_function *entry = handle ? ax_dynamic_function(handle, "accel_plugin_entry") : NULL;
    if (entry)
        enter(context, plugin, (accel_plugin_entry_fn *)entry);
    else
        set_aside(context, plugin, ACCEL_BACKEND_SKIPPED,
                  handle ? "it is not a plugin: it does not export accel_plugin_entry" : error);
}

static bool is_module_file(const char *name)
{
    return *name != '.' &&
           (ax_equal(strrchr(name, '.'), MODULE_SUFFIX) || strstr(name, MODULE_SUFFIX ".") != NULL);
}

/* Returns 0, or why the directory cannot be read. */
static int load_directory(accel_context *context, const char *directory)
{
    if (*directory != '/' && !(directory = ax_absolute_path(&context->arena, directory)))
        return errno;
    int error;
    const char **names = ax_list_names(&context->arena, &ax_live_root, directory, "", &error);
    for (; *names; names++)
        if (is_module_file(*names))
            ax_load_module(context, ax_format(&context->arena, "%s/%s", directory, *names));
    return note_shortage(context, error);
}

static void load_plugin_path(accel_context *context)
{
    size_t count;
    const char **paths = ax_split(&context->arena, context->options.plugin_path, ":", &count);
    for (size_t i = 0; i < count; i++) {
        int error = load_directory(context, paths[i]);
        const char *file = error == ENOTDIR ? ax_absolute_path(&context->arena, paths[i]) : NULL;
        if (file) {
            ax_load_module(context, file);
            continue;
        }
        ax_plugin *plugin = error ? add_plugin(context, paths[i], paths[i]) : NULL;
        if (plugin)
            set_aside(context, plugin, ACCEL_BACKEND_SKIPPED,
                      ax_format(&context->arena, "the plugin directory cannot be read: %s",
                                ax_errno_text(error)));
    }
}

/* A name that matches nothing would silently empty the list, so it is shown as a backend. */
static void report_unknown_backends(accel_context *context)
{
    ax_arena *arena = &context->arena;
    size_t count;
    size_t known_count = 0;
    const char **names = ax_split(arena, context->options.backends, ",:; \t", &count);
    const char **known = NULL;
    for (size_t i = 0; count && i < context->plugin_count; i++)
        AX_APPEND(arena, known, known_count, context->plugins[i]->name);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        const char *nearest = ax_nearest(names[i], known, known_count);
        ax_plugin *plugin =
            ax_equal_folded(nearest, names[i]) ? NULL : add_plugin(context, names[i], NULL);
        if (plugin)
            set_aside(context, plugin, ACCEL_BACKEND_SKIPPED,
                      ax_format(arena, "ACCEL_BACKENDS names it, but there is no such backend%s",
                                nearest ? ax_format(arena, "; did you mean %s?", nearest) : ""));
    }
}

/* The program's own, then those on the plugin path, then accel's. */
static accel_status load_plugins(accel_context *context)
{
    for (accel_plugin_entry_fn *const *entry = context->options.plugins; entry && *entry; entry++)
        add_linked_in(context, *entry);
    context->options.plugins = NULL;
    load_plugin_path(context);
    int error = load_directory(context, context->options.module_dir);
    ax_plugin *missing = error ? add_plugin(context, "modules", context->options.module_dir) : NULL;
    if (missing) {
        context->lacks_modules = true;
        set_aside(context, missing, ACCEL_BACKEND_SKIPPED,
                  ax_format(&context->arena, "accel's module directory cannot be read: %s",
                            ax_errno_text(error)));
    }
    add_linked_in(context, ax_builtin_plugin_entry);
    report_unknown_backends(context);
    if (context->arena.failed || context->shortage == ENOMEM)
        return ax_fail_memory();
    if (context->shortage)
        return ax_fail(ACCEL_ERROR_IO, "the plugins cannot be loaded: %s",
                       ax_errno_text(context->shortage));
    return ACCEL_OK;
}

accel_status accel_context_create(const accel_context_options *options, accel_context **out_context)
{
    if (!out_context)
        return ax_fail_null("out_context");
    *out_context = NULL;
    accel_context *context = NULL;
    accel_status status = ax_context_create_bare(options, &context);
    if (status == ACCEL_OK)
        status = load_plugins(context);
    if (status == ACCEL_OK)
        *out_context = context;
    else
        accel_context_release(context);
    return status;
}
