#include "bench.h"

#include <getopt.h>
#include <stdlib.h>

static const char help[] = "Usage: accel-bench [OPTION]...\n"
                           "Measure each device's open time, copy bandwidth and launch speed.\n"
                           "\n"
                           "  -s, --select SELECTOR  which devices (default: ACCEL_DEVICES, else\n"
                           "                         'gpu else npu'); the CPU is 'cpu'\n"
                           "      --seconds S        how long each measurement runs (default 0.5)\n"
                           "      --json             the figures, as JSON\n"
                           "  -h, --help             show this text\n"
                           "  -V, --version          show the version\n"
                           "\n"
                           "Exit status: 0; 1 on a failure; 2 for bad usage or input.\n";

enum {
    OPTION_SECONDS = 256,
    OPTION_JSON,
};

static const struct option long_options[] = {
    {"select", required_argument, NULL, 's'}, {"seconds", required_argument, NULL, OPTION_SECONDS},
    {"json", no_argument, NULL, OPTION_JSON}, {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},      {0},
};

static bench_options parse_options(int argc, char **argv)
{
    bench_options options = {.seconds = 0.5};
    for (int option; (option = getopt_long(argc, argv, ":s:hV", long_options, NULL)) != -1;) {
        if (option == 's')
            options.selector = optarg;
        else if (option == OPTION_SECONDS)
            options.seconds = tool_parse_number("--seconds", optarg, 0, 3600);
        else if (option == OPTION_JSON)
            options.json = true;
        else
            tool_other_option(option, argv, long_options, help);
    }
    if (optind < argc)
        tool_usage_error("unexpected \"%.64s\"; a selector goes after --select", argv[optind]);
    const char *root = getenv("ACCEL_ROOT");
    if (root && *root)
        tool_usage_error("ACCEL_ROOT is set, but only this machine's devices can be measured");
    return options;
}

static int bench_compute(accel_context *context, const bench_options *options)
{
    accel_inventory *inventory = NULL;
    accel_selection *chosen = NULL;
    accel_status status = accel_inventory_create(context, ACCEL_INVENTORY_TOPOLOGY, &inventory);
    if (status == ACCEL_OK)
        status = accel_select(inventory, options->selector, ACCEL_COUNT_EVERY, 0, &chosen);
    int exit_status = status == ACCEL_OK ? EXIT_SUCCESS : tool_report(status);
    if (accel_selection_explanation(chosen))
        tool_note("%s", accel_selection_explanation(chosen));

    size_t count = accel_selection_count(chosen);
    compute_figures *figures = tool_alloc(count, sizeof *figures);
    for (size_t i = 0; i < count; i++) {
        figures[i].info = accel_selection_info(chosen, i);
        figures[i].route = accel_selection_route(chosen, i);
        measure_compute(context, options, &figures[i]);
        if (!options->json)
            print_compute(&figures[i]);
        if (figures[i].error) {
            tool_note("%s", figures[i].error);
            exit_status = EXIT_FAILURE;
        }
    }
    if (options->json && exit_status != EXIT_USAGE)
        print_compute_json(figures, count);
    accel_selection_release(chosen);
    accel_inventory_release(inventory);
    return exit_status;
}

int main(int argc, char **argv)
{
    tool_start("accel-bench");
    bench_options options = parse_options(argc, argv);
    accel_context *context = NULL;
    accel_status status = tool_create_context(NULL, 0, &context);
    int exit_status = status == ACCEL_OK ? bench_compute(context, &options) : tool_report(status);
    accel_context_release(context);
    return tool_finish(exit_status);
}
