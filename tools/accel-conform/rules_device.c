/* The rules for opening a device. */
#include "conform.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static void opens(const subject *s)
{
    const accel_device_info *info = accel_device_get_info(s->device);
    expect(accel_device_is_open(s->device), "it was not opened");
    expect(strcmp(info->id, s->target->id) == 0, "%s was opened instead", info->id);
}

/* Some devices have one user at a time, so only those that run kernels are opened twice. */
static void reopens(const subject *s)
{
    enum {
        ROUNDS = 6
    };
    if (!computes(s))
        return;
    int descriptors = 0;
    int threads = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        new_event(new_queue(keep_device(acquire_target(s, s->target)), 0));
        release_kept();
        if (round == 0) { /* a runtime may keep what it first starts */
            descriptors = count_entries("/proc/self/fd");
            threads = count_entries("/proc/self/task");
        }
    }
    expect(count_entries("/proc/self/fd") < descriptors + ROUNDS,
           "each opening leaves a descriptor");
    expect(count_entries("/proc/self/task") < threads + ROUNDS - 1, "each opening leaves a thread");
    unsigned char *data = new_pattern(64, 1);
    accel_queue *queue = new_queue(s->device, 0);
    expect_contents(queue, new_filled_buffer(queue, ACCEL_MEMORY_DEVICE, data, 64), data,
                    "after another opening was closed");
}

static bool is_open_here(const char *path)
{
    DIR *directory = opendir("/proc/self/fd");
    expect(directory, "accel-conform cannot list /proc/self/fd");
    bool found = false;
    char name[PATH_MAX];
    for (const struct dirent *file; !found && (file = readdir(directory));) {
        ssize_t length = readlinkat(dirfd(directory), file->d_name, name, sizeof name);
        found = length == (ssize_t)strlen(path) && memcmp(name, path, (size_t)length) == 0;
    }
    closedir(directory);
    return found;
}

static const char *open_node_of(const accel_device_info *info)
{
    for (size_t i = 0; i < info->node_count && !info->nodes[i]->shared; i++)
        if (is_open_here(info->nodes[i]->path))
            return info->nodes[i]->path;
    return NULL;
}

/* Some runtimes open every card's node, so only the lack of this device's is a fault. */
static void opens_its_own_node(const subject *s)
{
    const accel_device_info *info = accel_device_get_info(s->device);
    accel_inventory *inventory = NULL;
    must(accel_inventory_create(s->context, ACCEL_INVENTORY_NO_LEASES, &inventory));
    const char *own = open_node_of(info);
    const char *other = NULL;
    for (size_t i = 0; !other && i < accel_inventory_device_count(inventory); i++) {
        const accel_device_info *device = accel_inventory_device(inventory, i);
        if (!tool_same_text(device->id, info->id) && tool_same_text(device->backend, info->backend))
            other = open_node_of(device);
    }
    bool has_node = info->node_count && !info->nodes[0]->shared;
    expect(own || !other || !has_node, "it opened %s, which is another device's", other);
    if (!own || other)
        not_checked("the nodes that are open do not tell which device it drives");
    accel_inventory_release(inventory);
}

static bool is_power_of_two(uint32_t n)
{
    return n && !(n & (n - 1));
}

static void describes_itself(const subject *s)
{
    if (!computes(s))
        return;
    const accel_capabilities *can = s->can;
    for (int i = 0; i < 3; i++)
        expect(can->max_grid[i] && can->max_block[i], "a launch limit is zero");
    expect(can->max_block_threads, "max_block_threads is zero");
    expect(is_power_of_two(can->alignment_bytes) && is_power_of_two(can->view_alignment_bytes),
           "an alignment is not a power of two");
    expect(can->max_allocation_bytes > 0 || can->max_allocation_bytes == ACCEL_UNKNOWN,
           "max_allocation_bytes is %lld", (long long)can->max_allocation_bytes);
    const int32_t types[] = {can->fp16, can->bf16, can->fp8};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        expect(types[i] >= ACCEL_UNKNOWN && types[i] <= 1, "a type's support is %d", types[i]);
    expect(can->image_formats && *can->image_formats, "it names no image format");
}

const rule device_rules[] = {
    {"O1", "a ready device opens", opens},
    {"O2", "openings are independent, and closing undoes each", reopens},
    {"O3", "its capabilities are complete", describes_itself},
    {"N1", "the node that it opens is this device's", opens_its_own_node},
    {0},
};
