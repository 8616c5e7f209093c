#include "acquire/fence.h"

#include "base/error.h"
#include "host/entry.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The kernel's own interfaces to a card, which a plugin that does not use them does not list. */
static const struct {
    const char *class_name;
    const char *prefix;
    const char *directory;
    bool computes; /* so that whatever has one is an accelerator */
} interfaces[] = {
    {"drm", "renderD", "/dev/dri", true},
    {"drm", "card", "/dev/dri", false},
    {"accel", "accel", "/dev/accel", true},
    {"graphics", "fb", "/dev", false},
    {"vfio-dev", "vfio", "/dev/vfio/devices", false},
};

static bool has(const ax_paths *paths, const char *path)
{
    for (size_t i = 0; i < paths->count; i++)
        if (ax_equal(paths->items[i], path))
            return true;
    return false;
}

static const char *without_links(ax_scan *scan, const char *path)
{
    const char *real = ax_real_path(scan, path);
    return real ? real : path;
}

static void add(ax_scan *scan, ax_paths *paths, const char *path)
{
    path = without_links(scan, path);
    if (*path == '/' && !has(paths, path))
        AX_APPEND(&scan->arena, paths->items, paths->count, path);
}

/* Those that the plugins of a device's routes list. */
static void add_listed(ax_scan *scan, ax_paths *paths, const accel_device_info *info)
{
    for (size_t r = 0; r < info->route_count; r++) {
        const accel_entry *entry = &ax_route_entry(info->routes[r])->info;
        for (size_t n = 0; n < entry->node_count; n++)
            add(scan, paths, entry->nodes[n]->path);
    }
}

static void add_interfaces(ax_scan *scan, ax_paths *paths, const char *device)
{
    ax_arena *arena = &scan->arena;
    for (size_t i = 0; i < AX_COUNT_OF(interfaces); i++) {
        const char *folder = ax_format(arena, "%s/%s", device, interfaces[i].class_name);
        for (const char *const *name = ax_list_dir(scan, interfaces[i].prefix, folder); *name;
             name++)
            add(scan, paths, ax_format(arena, "%s/%s", interfaces[i].directory, *name));
    }
}

/* The other interfaces of whatever has this node, as a partition has a card node of its own. */
static void add_siblings(ax_scan *scan, ax_paths *paths, const char *node)
{
    if (ax_starts_with(node, "/dev/dri/"))
        add_interfaces(scan, paths,
                       ax_format(&scan->arena, "/sys/class/drm/%s/device", ax_base_name(node)));
}

/* Those that sysfs shows. */
static void add_found(ax_scan *scan, ax_paths *paths, const accel_device_info *info)
{
    ax_arena *arena = &scan->arena;
    const char *device = info->pci ? ax_format(arena, "/sys/bus/pci/devices/%s", info->pci) : NULL;
    if (!device && ax_starts_with(info->id, "platform:"))
        device = ax_format(arena, "/sys/bus/platform/devices/%s", strchr(info->id, ':') + 1);
    if (device)
        add_interfaces(scan, paths, device);
    const char *group = device && ax_is_passed_on(info->driver)
                            ? ax_link_name(scan, ax_format(arena, "%s/iommu_group", device))
                            : NULL;
    if (group)
        add(scan, paths, ax_format(arena, "/dev/vfio/%s", group));
    for (size_t n = 0; n < info->node_count; n++)
        add_siblings(scan, paths, info->nodes[n]->path);
}

/* A GPU that only a probe would list, or that no plugin knows, is not the job's either. */
static void add_unknown(ax_scan *scan, ax_paths *paths)
{
    for (size_t i = 0; i < AX_COUNT_OF(interfaces); i++) {
        const char *directory = interfaces[i].directory;
        if (!interfaces[i].computes)
            continue;
        for (const char *const *name = ax_list_dir(scan, interfaces[i].prefix, directory); *name;
             name++) {
            const char *node = ax_format(&scan->arena, "%s/%s", directory, *name);
            add(scan, paths, node);
            add_siblings(scan, paths, node);
        }
    }
}

typedef struct plan {
    ax_scan *scan;
    const accel_device_info *const *granted;
    size_t count;
    ax_fence *fence;
} plan;

static bool is_granted(const plan *p, const accel_device_info *info)
{
    for (size_t i = 0; i < p->count; i++)
        if (p->granted[i] == info)
            return true;
    return false;
}

static bool is_beside_granted_partition(const plan *p, const accel_device_info *info)
{
    for (size_t i = 0; i < p->count; i++)
        if (info->partition >= 0 && info->pci &&
            ax_pci_parse_address(p->granted[i]->pci) >> 3 == ax_pci_parse_address(info->pci) >> 3)
            return true;
    return false;
}

static bool refuses_any(const ax_fence *fence, const ax_paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        if (has(&fence->refused, paths->items[i]))
            return true;
    return false;
}

/* The job must not be able to use another card because its node is unknown, or is common to all. */
static accel_status check_shut_out(const plan *p, const accel_device_info *info)
{
    if (info->kind == ACCEL_KIND_CPU || ax_has_fault(info, ACCEL_STATE_NO_DRIVER) ||
        ax_has_fault(info, ACCEL_STATE_NO_ACCESS) || is_beside_granted_partition(p, info))
        return ACCEL_OK;
    ax_paths nodes = {0};
    for (size_t n = 0; n < info->node_count; n++)
        add(p->scan, &nodes, info->nodes[n]->path);
    if (!nodes.count) {
        add_listed(p->scan, &nodes, info);
        add_found(p->scan, &nodes, info);
    }
    if (refuses_any(p->fence, &nodes))
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_UNSUPPORTED, "cannot fence off %s (%s): %s", info->id, info->name,
                   nodes.count ? "the chosen devices need every node that it is known to have"
                               : "it has no known device node");
}

static bool minds_refusal(const accel_device_info *info)
{
    return accel_device_info_property(info, ACCEL_PROPERTY_NODE_REFUSAL_IS_FATAL) != NULL;
}

static void choose_nodes(const plan *p, const accel_inventory *inventory)
{
    ax_scan *scan = p->scan;
    ax_paths needed = {0};
    ax_paths own = {0};
    ax_paths others = {0};
    /* A GPU on a chip works through its neighbours' nodes, such as the display controller's. */
    bool needs_neighbours = false;
    for (size_t i = 0; i < p->count; i++) {
        add_listed(scan, &needed, p->granted[i]);
        add_found(scan, &own, p->granted[i]);
        needs_neighbours |= p->granted[i]->kind == ACCEL_KIND_GPU && !p->granted[i]->pci;
    }
    for (size_t i = 0; i < inventory->device_count; i++)
        if (!is_granted(p, &inventory->devices[i]->info))
            add_listed(scan, &others, &inventory->devices[i]->info);
    /* What sysfs shows under a divided card can be another partition's. */
    size_t listed_count = others.count;
    for (size_t i = 0; i < inventory->device_count; i++)
        if (!is_granted(p, &inventory->devices[i]->info))
            add_found(scan, &others, &inventory->devices[i]->info);
    if (!needs_neighbours)
        add_unknown(scan, &others);
    for (size_t i = 0; i < others.count; i++)
        if (!has(&needed, others.items[i]) && (i < listed_count || !has(&own, others.items[i])))
            AX_APPEND(&scan->arena, p->fence->refused.items, p->fence->refused.count,
                      others.items[i]);
}

accel_status ax_fence_plan(ax_scan *scan, const accel_inventory *inventory,
                           const accel_device_info *const *granted, size_t count,
                           ax_fence *out_fence)
{
    if (!scan->context->root.live)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                       "cannot fence a job: the devices are not this machine's");
    const plan p = {scan, granted, count, out_fence};
    choose_nodes(&p, inventory);
    bool granted_minds = false;
    for (size_t i = 0; i < count; i++)
        granted_minds |= minds_refusal(granted[i]);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; i < inventory->device_count && status == ACCEL_OK; i++) {
        const accel_device_info *info = &inventory->devices[i]->info;
        if (is_granted(&p, info))
            continue;
        status = check_shut_out(&p, info);
        out_fence->needs_absence |=
            granted_minds && minds_refusal(info) && ax_fence_shuts_out(out_fence, scan, info);
    }
    /* A list that was cut short would leave nodes open. */
    accel_status scanned = ax_scan_status(scan);
    return scanned == ACCEL_OK ? status : scanned;
}

bool ax_fence_shuts_out(const ax_fence *fence, ax_scan *scan, const accel_entry *entry)
{
    for (size_t n = 0; fence->refused.count && n < entry->node_count; n++)
        if (has(&fence->refused, without_links(scan, entry->nodes[n]->path)))
            return true;
    return false;
}

const char *ax_fence_variable(const ax_fence *fence, ax_scan *scan)
{
    ax_paths all = {0};
    all.items =
        ax_split(&scan->arena, ax_context_getenv(scan->context, AX_FENCED_NODES), ":", &all.count);
    ax_text text = {0};
    for (size_t i = 0; i < all.count; i++)
        ax_text_printf(&text, "%s%s", i ? ":" : "", all.items[i]);
    for (size_t i = 0; i < fence->refused.count; i++)
        if (!has(&all, fence->refused.items[i]))
            ax_text_printf(&text, "%s%s", text.length ? ":" : "", fence->refused.items[i]);
    return ax_text_keep(&text, &scan->arena);
}

static const char *landlock_trouble(int error)
{
    return error == ENOSYS       ? "it needs Linux 5.19, and a container that lets it through"
           : error == EOPNOTSUPP ? "it is not in the kernel's lsm= list"
           : error == EEXIST     ? "a node has a second name"
                                 : ax_errno_text(error);
}

static const char *namespace_trouble(int error)
{
    return error == ENOSPC   ? "user.max_user_namespaces allows no more"
           : error == EINVAL ? "the kernel has none, or this process has threads"
                             : ax_errno_text(error);
}

accel_status ax_fence_raise(const ax_fence *fence)
{
    const ax_paths *paths = &fence->refused;
    if (!paths->count)
        return ACCEL_OK;
    /* Under Landlock, what the job makes directly in "/" could not be opened. */
    if (!fence->needs_absence && ax_can_write_top_directory() &&
        !ax_fence_by_namespace(paths, false))
        return ACCEL_OK;
    int landlock = fence->needs_absence ? 0 : ax_fence_by_landlock(paths);
    int error = fence->needs_absence || landlock ? ax_fence_by_namespace(paths, true) : 0;
    if (!error)
        return ACCEL_OK;
    char first[128];
    snprintf(first, sizeof first, "%s",
             landlock ? landlock_trouble(landlock)
                      : "the chosen device's runtime gives up at a node that it refuses");
    return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                   "cannot fence the job by Landlock (%s) or by a user namespace (%s)", first,
                   namespace_trouble(error));
}
