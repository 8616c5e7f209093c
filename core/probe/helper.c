/* accel-probe: runs one module's probe for libaccel, so that the vendor's runtime can crash, hang,
 * print and spoil fork() in a process that does not matter. */
#include "loader/loader.h"
#include "os/child.h"
#include "probe/probe.h"
#include "probe/replay.h"

#include <stdio.h>
#include <string.h>

enum {
    EXIT_USAGE = 2,
    EXIT_CANNOT_START = 70,
};

/* The parent's settings were for the parent: this process always looks at the real machine. */
static accel_context *create_context(const char *module)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.root = options.plugin_path = options.backends = "";
    options.module_dir = "/";
    options.log_level = ACCEL_LOG_ERROR;
    options.probe_timeout_ms = 1;
    accel_context *context = NULL;
    if (ax_context_create_bare(&options, &context) != ACCEL_OK)
        return NULL;
    ax_load_module(context, module);
    return context->plugin_count == 1 && ax_plugin_is_loaded(context->plugins[0]) ? context : NULL;
}

int main(int argc, char **argv)
{
    static ax_text request;
    static ax_text reply;
    static ax_scan scan;
    static ax_backend backend;
    if (argc != 2 || !ax_child_begin(&request)) {
        fputs("accel-probe is started by libaccel; to list devices, run accel-ls\n", stderr);
        return EXIT_USAGE;
    }
    accel_context *context = create_context(argv[1]);
    if (!context)
        return EXIT_CANNOT_START;
    ax_scan_init(&scan, context);
    scan.in_helper = true;
    ax_backend_init(&backend, &scan, context->plugins[0]);
    ax_journal_replay(&backend, request.data, 0);
    ax_probe_run_steps(&backend, ax_starts_with(request.data, AX_OP_PROBE), &reply);
    ax_text_add(&reply, AX_MESSAGE_END, strlen(AX_MESSAGE_END));
    if (reply.failed || ax_scan_status(&scan) != ACCEL_OK)
        return EXIT_CANNOT_START;
    ax_child_finish(&reply);
}
