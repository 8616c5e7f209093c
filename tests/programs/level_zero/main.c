/* level_zero_cases [--scan] [NAME=VALUE] CASE SELECTOR[+SELECTOR] [WORD...]
 *
 * --scan chooses without a probe. A variable is set between the listing and the opening. Prints the
 * id and the runtime's own name of each device that it opens, or exits with 3. */
#include "cases.h"

#include <unistd.h>

void check(bool holds, const char *what, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, what, accel_last_error());
    _exit(1);
}

rig make_rig(accel_device *device)
{
    rig made = {.device = device};
    accel_queue_options options = ACCEL_QUEUE_OPTIONS_INIT;
    options.flags = ACCEL_QUEUE_TIMING;
    if (accel_device_capabilities(device)) {
        OK(accel_queue_create(device, &options, &made.queue));
        OK(accel_buffer_create(device, ACCEL_MEMORY_DEVICE, BYTES, &made.buffer));
    }
    return made;
}

void drop_rig(rig *r)
{
    accel_buffer_release(r->buffer);
    accel_queue_release(r->queue);
    accel_device_release(r->device);
}

void fill(const rig *r, uint32_t word)
{
    OK(accel_queue_fill(r->queue, r->buffer, 0, BYTES, &word, sizeof word));
}

uint32_t last_word(const rig *r)
{
    uint32_t word = 0;
    OK(accel_queue_read(r->queue, &word, r->buffer, BYTES - sizeof word, sizeof word));
    OK(accel_queue_wait(r->queue, PATIENCE_MS));
    return word;
}

accel_kernel *test_kernel(const rig *r, const char *name)
{
    const void *image;
    size_t bytes;
    accel_module *loaded;
    accel_kernel *kernel;
    OK(accel_device_test_image(r->device, &image, &bytes));
    OK(accel_module_load_memory(r->device, image, bytes, NULL, &loaded));
    OK(accel_kernel_create(loaded, name, &kernel));
    accel_module_release(loaded);
    return kernel;
}

void set_flag(const char *name, bool on)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("SIM_DIR"), name);
    FILE *file = fopen(path, "w");
    CHECK(file && fclose(file) == 0 && (on || unlink(path) == 0));
}

static void announce(accel_device *device)
{
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a native is an address or a handle */
    ze_device_handle_t handle = (ze_device_handle_t)accel_device_native_device(device);
    CHECK(accel_device_is_open(device) && !handle == !accel_device_capabilities(device));
    if (handle)
        ZE(zeDeviceGetProperties(handle, &properties));
    printf("%s\t%s\t%d\n", accel_device_get_info(device)->id, handle ? properties.name : "-",
           properties.uuid.id[ZE_MAX_DEVICE_UUID_SIZE - 1]);
}

static void open_only(rig *rigs, char **words)
{
    (void)words;
    puts(accel_device_explanation(rigs->device) ? accel_device_explanation(rigs->device) : "");
}

static test_case *find_case(const char *name)
{
#define CASE(function)                                                                             \
    if (strcmp(name, #function) == 0)                                                              \
    return function
    CASE(open_only);
    CASE(host_uses_ours);
    CASE(we_use_the_hosts);
    CASE(foreign_objects);
    CASE(copies);
    CASE(events);
    CASE(hang);
    CASE(loss);
    CASE(memory);
    CASE(pins);
    CASE(threads);
    CASE(timing);
    CASE(stalled_transfers);
    CASE(stalled_launch);
    CASE(stalled_list);
    CASE(through_own_memory);
    CASE(late_failure);
    CASE(give_up);
    CASE(load);
    CASE(cuts);
    CASE(carried);
    CASE(bad_launches);
    CASE(odd_kernels);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    bool scans = strcmp(argv[1], "--scan") == 0;
    char **word = argv + 1 + scans;
    accel_context *context;
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    OK(accel_context_create(NULL, &context));
    OK(accel_inventory_create(context, scans ? 0 : ACCEL_INVENTORY_PROBE, &options.inventory));
    options.flags = scans ? ACCEL_ACQUIRE_NO_PROBE : 0;
    if (strchr(*word, '='))
        putenv(*word++);
    test_case *run = find_case(*word++);
    CHECK(run && *word);

    rig rigs[2] = {0};
    char *selectors = *word++;
    bool opened = true;
    for (int i = 0; opened && selectors && i < 2; i++) {
        accel_device *device;
        opened = accel_acquire(context, strsep(&selectors, "+"), &options, &device) == ACCEL_OK;
        if (opened) {
            announce(device);
            rigs[i] = make_rig(device);
        }
    }
    if (opened)
        run(rigs, word);
    else
        puts(accel_last_error());
    drop_rig(&rigs[0]);
    drop_rig(&rigs[1]);
    accel_inventory_release(options.inventory);
    accel_context_release(context);
    return opened ? 0 : 3;
}
