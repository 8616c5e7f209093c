/* The diagnosis of MemryX modules: heat, and the daemon, which is a matter apart from any module.
 */
#include "backend.h"

#include <accel/plugin/diagnosis.h>
#include <string.h>

#define SETTINGS "/etc/memryx/mxa_manager.conf"
#define THROTTLING "ThermalThrottlingState: "

/* Nothing ties /sys/memxN to a module, unless there is only one. Only this file of it is safe to
 * read; see telemetry.c. */
static void examine_heat(const accel_examiner *examiner)
{
    const accel_host *host = examiner->host;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (entry->suspended == 1)
            return;
    entry = host->entry_count(host) == 1 ? host->entry_at(host, 0) : NULL;
    for (const char *const *name = host->list_dir(host, "memx", "/sys"); *name; name++) {
        int chips = 0;
        const char *text = host->read_text(host, "/sys/%s/temperature", *name);
        while (text && (text = strstr(text, THROTTLING))) {
            text += strlen(THROTTLING);
            chips += *text >= '1' && *text <= '9';
        }
        if (chips)
            examiner->add_finding(
                examiner, entry, ACCEL_SEVERITY_WARNING, ACCEL_LAYER_HEALTH, "throttled",
                host->format(host, "/sys/%s/temperature shows %d chip%s slowed down by heat.",
                             *name, chips, chips == 1 ? "" : "s"),
                "Fit the module's heat sink, and give it some airflow.");
    }
}

/* The helper can tell a live socket from one that was left behind. Files alone cannot. */
static const char *sign_of_daemon(const accel_host *host)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        const char *asked = host->property(entry, "daemon");
        if (asked)
            return strcmp(asked, "running") == 0 ? "is running" : NULL;
    }
    if (host->read_text(host, MEMRYX_DAEMON_PROCESSES))
        return "is running";
    return host->exists(host, MEMRYX_DAEMON_DIRECTORY) ? "may be running: " MEMRYX_DAEMON_DIRECTORY
                                                         " exists"
                                                       : NULL;
}

static void examine_daemon(const accel_examiner *examiner)
{
    const accel_host *host = examiner->host;
    const char *sign = sign_of_daemon(host);
    const char *settings = host->read_text(host, SETTINGS);
    const char *address = host->value_of(host, settings, "LISTEN_ADDRESS", '=');
    const char *listens =
        address ? host->format(host, " " SETTINGS " has LISTEN_ADDRESS=%s", address) : "";
    if (sign)
        examiner->add_finding(
            examiner, NULL, ACCEL_SEVERITY_WARNING, ACCEL_LAYER_RUNTIME, "daemon-running",
            host->format(host,
                         "MemryX's daemon, mxa_manager, %s. Its clients can use the modules, but "
                         "accel opens none while it runs, since neither would see the other.%s",
                         sign, listens),
            "To use them through accel, run sudo systemctl stop mxa-manager, or set "
            "ACCEL_IGNORE_DAEMON=1 if no client of the daemon will use the same module.");
    else if (host->in_container(host) || settings)
        examiner->add_finding(
            examiner, NULL, ACCEL_SEVERITY_NOTE, ACCEL_LAYER_RUNTIME, "daemon-absent",
            host->format(
                host,
                "MemryX's daemon, mxa_manager, has no live socket in " MEMRYX_DAEMON_DIRECTORY
                ". accel does not need it, but programs built on "
                "MxAccl do.%s",
                listens),
            "For those, run sudo systemctl start mxa-manager on the host, and start a container "
            "with -v " MEMRYX_DAEMON_DIRECTORY ":" MEMRYX_DAEMON_DIRECTORY);
}

static void examine_backend(const accel_examiner *examiner)
{
    if (examiner->host->entry_count(examiner->host) == 0)
        return;
    examine_heat(examiner);
    examine_daemon(examiner);
}

const accel_diagnosis_table memryx_diagnosis = {
    .struct_size = sizeof memryx_diagnosis,
    .examine_backend = examine_backend,
};
