/* Plugins of other releases, and broken ones. VARIANT says which this is. */
#include <accel/plugin.h>
#include <stdlib.h>
#include <string.h>

enum {
    LATER_FIELD = 9999
};

static bool is(const char *variant)
{
    return strcmp(VARIANT, variant) == 0;
}

static void scan(const accel_host *host)
{
    const accel_entry *entry = host->add_entry(host, ACCEL_KIND_NPU, NULL);
    host->set_text(entry, ACCEL_FIELD_ID, "platform:" VARIANT);
    host->set_number(entry, LATER_FIELD, 1);
    host->set_text(entry, LATER_FIELD, "later");
}

static void number(const accel_host *host)
{
    host->set_number(host->entry_at(host, 0), ACCEL_FIELD_DEVICE_INDEX, 0);
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static struct {
        accel_plugin known;
        void (*later)(void);
    } table = {{ACCEL_PLUGIN_HEADER, .name = VARIANT, .scan = scan, .number = number}, abort};
    if (is("declines")) {
        host->fail(host, ACCEL_ERROR_UNSUPPORTED, "it needs a licence file");
        return NULL;
    }
    if (is("future"))
        table.known.abi_major++;
    if (is("older"))
        table.known.struct_size = offsetof(accel_plugin, number);
    if (is("newer")) {
        table.known.abi_minor++;
        table.known.struct_size = sizeof table;
    }
    if (is("nameless"))
        table.known.name = "Not A Name";
    if (is("blind"))
        table.known.scan = NULL;
    return &table.known;
}
