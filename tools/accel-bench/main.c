/* accel-bench: measures devices, or a model on them. */
#include "bench.h"

#include <stdlib.h>

static int bench_compute(accel_context *context, const bench_options *options)
{
    accel_inventory *inventory = NULL;
    accel_selection *chosen = NULL;
    accel_status status = accel_inventory_create(context, ACCEL_INVENTORY_TOPOLOGY, &inventory);
    if (status == ACCEL_OK)
        status = accel_select(inventory, options->selector, ACCEL_COUNT_LISTING, 0, &chosen);
    int exit_status = status == ACCEL_OK ? EXIT_SUCCESS : tool_report(status);
    if (accel_selection_explanation(chosen))
        tool_note("%s", accel_selection_explanation(chosen));

    if (chosen && !ids_are_in(options, chosen))
        exit_status = EXIT_USAGE;

    size_t count = 0;
    compute_figures *figures = tool_alloc(accel_selection_count(chosen), sizeof *figures);
    for (size_t i = 0; exit_status != EXIT_USAGE && i < accel_selection_count(chosen); i++)
        if (is_among_ids(options, accel_selection_info(chosen, i)))
            figures[count++] = (compute_figures){.info = accel_selection_info(chosen, i),
                                                 .route = accel_selection_route(chosen, i)};
    for (size_t i = 0; i < count; i++) {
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
    bench_options options = bench_parse_options(argc, argv);
    accel_context *context = NULL;
    accel_status status = tool_create_context(
        NULL, options.ignores_daemon ? ACCEL_CONTEXT_IGNORE_DAEMON : 0, &context);
    int exit_status = status == ACCEL_OK
                          ? (options.model ? bench_model : bench_compute)(context, &options)
                          : tool_report(status);
    accel_context_release(context);
    return tool_finish(exit_status);
}
