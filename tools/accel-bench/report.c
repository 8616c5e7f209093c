/* Showing the figures, beside what the PCIe link should give. */
#include "bench.h"
#include "json.h"

typedef struct link_limit {
    int32_t speed_mts;
    int32_t width;
    double bytes_per_s; /* after line coding; negative if the link is not known */
} link_limit;

/* The path's lowest top speed, since an idle link slows down, and its narrowest present width. */
static link_limit limit_of(const accel_device_info *info)
{
    link_limit limit = {INT32_MAX, INT32_MAX, -1};
    for (size_t i = 0; info->integrated != 1 && i < info->pci_hop_count; i++) {
        const accel_pci_hop *hop = info->pci_hops[i];
        if (hop->max_speed_mts <= 0 || hop->width <= 0)
            continue;
        limit.speed_mts =
            hop->max_speed_mts < limit.speed_mts ? hop->max_speed_mts : limit.speed_mts;
        limit.width = hop->width < limit.width ? hop->width : limit.width;
        double coding = limit.speed_mts <= 5000    ? 8.0 / 10
                        : limit.speed_mts <= 32000 ? 128.0 / 130
                                                   : 242.0 / 256;
        limit.bytes_per_s = limit.speed_mts * 1e6 * limit.width * coding / 8;
    }
    return limit;
}

static void print_bandwidth(const char *name, double bytes_per_s, double link_bytes_per_s)
{
    if (bytes_per_s < 0)
        return;
    printf("  %-18s %9.2f GB/s", name, bytes_per_s / 1e9);
    if (link_bytes_per_s > 0)
        printf("   %.0f%% of the link", 100 * bytes_per_s / link_bytes_per_s);
    putchar('\n');
}

/* Packet headers alone take about a sixth of a link. */
static bool is_slow(double bytes_per_s, link_limit link)
{
    return bytes_per_s >= 0 && bytes_per_s < link.bytes_per_s / 2;
}

void print_compute(const compute_figures *f)
{
    link_limit link = limit_of(f->info);
    printf("%s (%s)\n", tool_label(f->route) ? tool_label(f->route) : f->info->id, f->info->name);
    if (f->open_s >= 0)
        printf("  %-18s %9.2f ms\n", "open", f->open_s * 1e3);
    if (link.bytes_per_s > 0)
        printf("  %-18s %9.2f GB/s   %g GT/s x%d\n", "PCIe link", link.bytes_per_s / 1e9,
               link.speed_mts / 1e3, link.width);
    print_bandwidth("host to device", f->to_device_bytes_per_s, link.bytes_per_s);
    print_bandwidth("device to host", f->from_device_bytes_per_s, link.bytes_per_s);
    print_bandwidth("within the device", f->within_bytes_per_s, -1);
    if (f->launch_latency_s >= 0)
        printf("  %-18s %9.2f us\n", "launch and wait", f->launch_latency_s * 1e6);
    if (f->launches_per_s >= 0)
        printf("  %-18s %9.0f a second\n", "launches", f->launches_per_s);
    if (is_slow(f->to_device_bytes_per_s, link) || is_slow(f->from_device_bytes_per_s, link))
        printf("  Copies reach under half of the link. Look for other work on the card, or for\n"
               "  host memory on a far NUMA node.\n");
    if (!f->error && !f->copy_bytes)
        printf("  It runs models, not kernels; give a model file to time it.\n");
    fflush(stdout);
}

static void json_figure(json *out, const char *key, double value)
{
    json_integer(out, key, value < 0 ? ACCEL_UNKNOWN : (int64_t)(value + 0.5));
}

void print_compute_json(const compute_figures *figures, size_t count)
{
    json out = {0};
    json_open(&out, NULL, '{');
    json_integer(&out, "schema", 1);
    json_open(&out, "devices", '[');
    for (const compute_figures *f = figures; f < figures + count; f++) {
        json_open(&out, NULL, '{');
        json_text(&out, "id", f->info->id);
        json_text(&out, "backend", f->route->backend);
        json_text(&out, "name", f->info->name);
        json_text(&out, "error", f->error);
        json_figure(&out, "open_ns", f->open_s * 1e9);
        json_figure(&out, "copy_bytes", f->copy_bytes ? (double)f->copy_bytes : -1);
        json_figure(&out, "link_bytes_per_s", limit_of(f->info).bytes_per_s);
        json_figure(&out, "to_device_bytes_per_s", f->to_device_bytes_per_s);
        json_figure(&out, "from_device_bytes_per_s", f->from_device_bytes_per_s);
        json_figure(&out, "within_bytes_per_s", f->within_bytes_per_s);
        json_figure(&out, "launch_latency_ns", f->launch_latency_s * 1e9);
        json_figure(&out, "launches_per_s", f->launches_per_s);
        json_close(&out, '}');
    }
    json_close(&out, ']');
    json_close(&out, '}');
}
