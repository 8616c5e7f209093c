/* The reader that the host lends for load_module, as a plugin gets it. */
#include "unit.h"

#include <accel/plugin/compute.h>
#include <dlfcn.h>

static const accel_plugin *flawed;
static const accel_host *opening_host;
static accel_compute_device lent;

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    opening_host = host;
    return flawed->device->open(host, info, device_index, out_device);
}

static accel_status describe(void *device, accel_compute_device *out)
{
    lent = *out;
    return flawed->compute->describe(device, out);
}

/* tests/plugins/flawed, with those two in place of its own. */
static const accel_plugin *spy(const accel_host *host)
{
    static accel_plugin plugin;
    static accel_device_table opening;
    static accel_compute_table computing;
    accel_plugin_entry_fn *entry;
    void *handle = dlopen(BUILD_DIR "/tests/plugins/flawed/accel-flawed.so", RTLD_NOW);
    *(void **)&entry = dlsym(handle, "accel_plugin_entry");
    plugin = *(flawed = entry(host));
    opening = *plugin.device;
    computing = *plugin.compute;
    opening.open = open_device;
    computing.describe = describe;
    plugin.device = &opening;
    plugin.compute = &computing;
    return &plugin;
}

static const uint8_t packed[] = "\x78\x9c\xcb\x48\xcd\xc9\xc9\x07\x00\x06\x2c\x02\x15";

static accel_status unpack(const accel_reader *reader, void *user)
{
    (void)user;
    accel_part part = {sizeof part, ACCEL_CODEC_ZLIB, 0, reader->size_bytes, 5, 0};
    const accel_reader *inner = reader->open_part(reader, &part);
    if (!inner)
        return reader->is_damaged(reader) ? ACCEL_ERROR_BAD_FORMAT : ACCEL_ERROR_UNSUPPORTED;
    assert_memory_equal(inner->view(inner, 0, 5), "hello", 5);
    inner->add_image(inner, &(accel_image){.struct_size = sizeof(accel_image), .arch = "flaw_1"});
    assert_int_equal(reader->file->image_count, 1);
    assert_string_equal(reader->file->images[0]->arch, "flaw_1");
    return ACCEL_OK;
}

static accel_status count_sections(const accel_reader *reader, void *user)
{
    *(size_t *)user = reader->file->problem ? 0 : reader->section_count;
    return ACCEL_OK;
}

static void it_unpacks_parts_and_parses_elf(void **state)
{
    (void)state;
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.plugins = (accel_plugin_entry_fn *const[]){spy, NULL};
    options.backends = "flawed";
    options.flags = ACCEL_CONTEXT_NO_PROBE;
    accel_context *context;
    accel_device *device;
    assert_ok(accel_context_create(&options, &context));
    assert_ok(accel_acquire(context, "flawed:0", NULL, &device));

    assert_ok(lent.read_image(opening_host, packed, sizeof packed - 1, unpack, NULL));
    assert_int_equal(lent.read_image(opening_host, packed, 6, unpack, NULL),
                     ACCEL_ERROR_BAD_FORMAT);
    const void *image;
    size_t bytes;
    size_t sections;
    assert_ok(accel_device_test_image(device, &image, &bytes));
    assert_ok(lent.read_image(opening_host, image, bytes, count_sections, &sections));
    assert_true(sections > 3);
    assert_ok(lent.read_image(opening_host, image, bytes - 1, count_sections, &sections));
    assert_int_equal(sections, 0);
    accel_device_release(device);
    accel_context_release(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_unpacks_parts_and_parses_elf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
