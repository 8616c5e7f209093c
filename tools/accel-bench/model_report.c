/* Showing a model's figures, for each device and in total. */
#include "bench.h"
#include "json.h"
#include "table.h"

#include <limits.h>

static const int percents[] = {50, 90, 99, 100};

static const char *model_name(const bench_options *options)
{
    return accel_escape_text(options->model, tool_alloc(PATH_MAX, 1), PATH_MAX);
}

static double rate(const model_figures *figures, const latencies *times)
{
    return (double)times->count / figures->seconds;
}

static const char *milliseconds(const latencies *times, int percent)
{
    return times->count ? tool_format("%.3f", (double)percentile_us(times, percent) / 1e3) : NULL;
}

static void add_row(table *t, const char *device, const char *group, const model_figures *figures,
                    const latencies *times)
{
    table_row *row = &t->rows[t->row_count++];
    *row = (table_row){.cells = {device, group, tool_format("%lld", (long long)times->count),
                                 tool_format("%.1f", rate(figures, times))}};
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        row->cells[4 + i] = milliseconds(times, percents[i]);
}

void print_model(const accel_model *model, const bench_options *options,
                 const model_figures *figures)
{
    static const char *const headings[] = {"DEVICE", "GROUP",  "FRAMES", "FRAMES/S", "P50 MS",
                                           "P90 MS", "P99 MS", "MAX MS", NULL};
    size_t count = accel_model_device_count(model);
    printf("%s on %s: loaded in %.0f ms, ran for %.2f s\n", model_name(options),
           accel_model_backend(model), (double)figures->load_ns / 1e6, figures->seconds);
    table t = table_create(headings, 0, count + 1);
    for (size_t i = 0; i < count; i++) {
        const accel_device_info *info = accel_device_get_info(accel_model_device(model, i));
        const char *label = tool_label(info->routes[0]) ? tool_label(info->routes[0]) : info->id;
        add_row(&t, accel_model_device_failure(model, i) ? tool_format("%s (lost)", label) : label,
                info->group_id < 0 ? NULL : tool_format("%d", info->group_id), figures,
                &figures->on_each[i]);
    }
    add_row(&t, "total", NULL, figures, &figures->on_all);
    table_print(&t, tool_columns());
    const latencies *whole = &figures->from_submission;
    if (whole->count)
        printf("From submission, with up to %zu in flight: p50 %s ms, p99 %s ms\n",
               figures->in_flight, milliseconds(whole, 50), milliseconds(whole, 99));
    fflush(stdout);
}

static void json_latencies(json *out, const char *key, const latencies *times)
{
    json_open(out, key, '{');
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        json_integer(out, percents[i] == 100 ? "max" : tool_format("p%d", percents[i]),
                     percentile_us(times, percents[i]));
    json_close(out, '}');
}

static void json_frames(json *out, const model_figures *figures, const latencies *times)
{
    json_integer(out, "frames", times->count);
    json_thousandths(out, "frames_per_s", (int64_t)(rate(figures, times) * 1000 + 0.5));
    json_latencies(out, "latency_us", times);
}

void print_model_json(const accel_model *model, const bench_options *options,
                      const model_figures *figures)
{
    json out = {0};
    json_open(&out, NULL, '{');
    json_integer(&out, "schema", 1);
    json_text(&out, "model", model_name(options));
    json_text(&out, "backend", accel_model_backend(model));
    json_text(&out, "error", figures->error);
    json_integer(&out, "load_ns", figures->load_ns);
    json_integer(&out, "run_ns", (int64_t)(figures->seconds * 1e9));
    json_integer(&out, "in_flight", (int64_t)figures->in_flight);
    json_open(&out, "devices", '[');
    for (size_t i = 0; i < accel_model_device_count(model); i++) {
        const accel_device_info *info = accel_device_get_info(accel_model_device(model, i));
        json_open(&out, NULL, '{');
        json_text(&out, "id", info->id);
        json_integer(&out, "group_id", info->group_id);
        json_text(&out, "name", info->name);
        json_text(&out, "error", accel_model_device_failure(model, i));
        json_frames(&out, figures, &figures->on_each[i]);
        json_close(&out, '}');
    }
    json_close(&out, ']');
    json_open(&out, "total", '{');
    json_frames(&out, figures, &figures->on_all);
    json_latencies(&out, "latency_from_submission_us", &figures->from_submission);
    json_integer(&out, "failed_frames", figures->failed_frames);
    json_close(&out, '}');
    json_close(&out, '}');
}
