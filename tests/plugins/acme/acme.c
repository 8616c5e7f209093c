/* An imaginary vendor, for testing the core apart from any real one.
 *
 * Its cards are PCI functions whose "facts" file has key=value lines, and PREFIX_COUNT more that
 * need no file. PREFIX_PROBE says how the probe misbehaves. */
#include <accel/plugin.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum {
    REPLY_FD = 3,
    STRAY_FD = 100, /* a test leaves this open */
};

static void read_facts(const accel_host *host, const accel_entry *entry, const char *facts)
{
    static const struct {
        const char *key;
        accel_field field;
    } fields[] = {
        {"name", ACCEL_FIELD_NAME},
        {"arch", ACCEL_FIELD_ARCH},
        {"uuid", ACCEL_FIELD_UUID},
        {"kind", ACCEL_FIELD_KIND},
        {"integrated", ACCEL_FIELD_INTEGRATED},
        {"total", ACCEL_FIELD_MEMORY_TOTAL_BYTES},
        {"free", ACCEL_FIELD_MEMORY_FREE_BYTES},
        {"util", ACCEL_FIELD_UTILIZATION_PERCENT},
        {"processes", ACCEL_FIELD_PROCESS_COUNT},
    };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const char *value = host->value_of(host, facts, fields[i].key, '=');
        if (fields[i].field < ACCEL_FIELD_KIND)
            host->set_text(entry, fields[i].field, value);
        else if (value)
            host->set_number(entry, fields[i].field, host->parse_number(value, 10));
    }
    host->add_link(entry, "fastlink", host->value_of(host, facts, "peer", '='), 2);
    const char *code = host->value_of(host, facts, "fault", '=');
    if (code)
        host->add_fault(entry, strcmp(code, "in-use") ? ACCEL_STATE_NO_RUNTIME : ACCEL_STATE_BUSY,
                        code, code, "Mend it.");
}

static void scan(const accel_host *host)
{
    static const char *const drivers[] = {PLUGIN_NAME, NULL};
    for (const accel_pci_function *f = NULL; (f = host->pci_next(host, PCI_VENDOR, 0, 0, f));) {
        const accel_entry *card =
            host->add_pci_entry(host, ACCEL_KIND_GPU, PLUGIN_NAME "co", PREFIX, f);
        read_facts(host, card, host->read_text(host, "%s/facts", f->path));
        host->check_driver(host, card, drivers, "Install it.");
    }
    for (int64_t i = 0; i < host->parse_number(host->getenv(host, PREFIX "_COUNT"), 10); i++)
        host->set_text(host->add_entry(host, ACCEL_KIND_GPU, NULL), ACCEL_FIELD_ID,
                       host->format(host, "platform:" PLUGIN_NAME "%d", (int)i));
}

static void number(const accel_host *host)
{
    int64_t counted = 0;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (host->has_fault(entry, ACCEL_STATE_NO_DRIVER))
            continue;
        host->set_number(entry, ACCEL_FIELD_GROUP_ID, counted);
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, counted++);
    }
}

static int64_t arch_rank(const char *arch)
{
    return *arch == *PLUGIN_NAME && arch[1] == '_' ? strtol(arch + 2, NULL, 10) : ACCEL_UNKNOWN;
}

static _Noreturn void hang(void)
{
    signal(SIGTERM, SIG_IGN);
    for (;;)
        pause();
}

static _Noreturn void reply(const char *bytes, size_t length)
{
    _exit(write(REPLY_FD, bytes, length) < 0);
}

/* Leaves its pid in a file, and returns only once both vendors' probes have begun. */
static void meet(const accel_host *host, const char *directory)
{
    int fd = creat(host->format(host, "%s/" PLUGIN_NAME, directory), 0600);
    dprintf(fd, "%d", getpid());
    close(fd);
    while (access(host->format(host, "%s/acme", directory), F_OK) != 0 ||
           access(host->format(host, "%s/bolt", directory), F_OK) != 0)
        usleep(1000);
}

/* A process whose tracer never waits cannot be reaped, like one that is stuck in a driver. */
static void get_stuck(const accel_host *host)
{
    int attached[2];
    pid_t helper = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t tracer = pipe(attached) == 0 ? fork() : -1;
    if (tracer == 0) {
        setsid();
        ptrace(PTRACE_SEIZE, helper, NULL, NULL);
        close(attached[1]);
        sleep(60);
        _exit(EXIT_SUCCESS);
    }
    if (tracer > 0 && close(attached[1]) == 0 && read(attached[0], &(char){0}, 1) == 0)
        host->set_property(host->entry_at(host, 0), "tracer", host->format(host, "%d", tracer));
}

static void misbehave(const accel_host *host, const char *how)
{
    static char block[1 << 16];
    if (!strcmp(how, "crash")) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    } else if (!strcmp(how, "exit")) {
        exit(EXIT_SUCCESS);
    } else if (!strcmp(how, "hang") || (!strcmp(how, "fork") && fork() == 0)) {
        hang();
    } else if (!strcmp(how, "print")) {
        for (int i = 0; i < 100000; i++)
            fputs("end\n", i % 1000 ? stdout : stderr);
    } else if (!strcmp(how, "flood")) {
        while (write(REPLY_FD, memset(block, 'x', sizeof block), sizeof block) > 0)
            continue;
    } else if (!strcmp(how, "stuck")) {
        get_stuck(host);
    } else if (!strcmp(how, "nul")) {
        reply("probe\n\0\nend\n", 12);
    } else if (!strncmp(how, "reply ", 6)) {
        reply(how + 6, strlen(how + 6));
    } else if (!strncmp(how, "sleep ", 6)) {
        usleep((useconds_t)host->parse_number(how + 6, 10) * 1000);
    } else if (!strncmp(how, "meet ", 5)) {
        meet(host, how + 5);
    }
}

/* The properties show which process each step ran in, and what it had inherited. */
static void probe(const accel_host *host)
{
    const char *how = host->getenv(host, PREFIX "_PROBE");
    misbehave(host, how ? how : "");
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        host->set_number(entry, ACCEL_FIELD_COMPUTE_UNITS, 42);
        host->set_property(entry, "probed_by", host->format(host, "%d", getpid()));
        host->set_property(entry, "stray_fd", fcntl(STRAY_FD, F_GETFD) < 0 ? NULL : "open");
    }
}

static void sample(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        host->set_number(entry, ACCEL_FIELD_MEMORY_FREE_BYTES, (int64_t)(i + 1) << 30);
        host->set_property(entry, "sampled_by", host->format(host, "%d", getpid()));
    }
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    if (device_index == host->parse_number(host->getenv(host, PREFIX "_BROKEN"), 10))
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s is on fire", info->id);
    *out_device = malloc(1); /* so that a missed close shows as a leak */
    return ACCEL_OK;
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const char *const vendors[] = {PLUGIN_NAME "co", NULL};
    static const char *const variables[] = {PREFIX "_COUNT", NULL};
    static const accel_probe_table probing = {.struct_size = sizeof probing, .probe = probe};
    static const accel_telemetry_table sampling = {.struct_size = sizeof sampling,
                                                   .sample = sample};
    static const accel_device_table opening = {
        .struct_size = sizeof opening, .open = open_device, .close = free};
    static const accel_plugin plugin = {
        ACCEL_PLUGIN_HEADER,    .name = PLUGIN_NAME,    .description = "An imaginary vendor",
        .vendors = vendors,     .variables = variables, .scan = scan,
        .number = number,       .arch_rank = arch_rank, .probe = &probing,
        .telemetry = &sampling, .device = &opening,
    };
    (void)host;
    return &plugin;
}
