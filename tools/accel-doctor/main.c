/* accel-doctor: says why a device does not work, and what to type. */
#include "doctor.h"

#include <getopt.h>
#include <stdlib.h>

static const char help[] =
    "Usage: accel-doctor [OPTION]...\n"
    "Say why an accelerator does not work, and what to do about it.\n"
    "\n"
    "It follows each device from the bus to its runtime, then lists what it found,\n"
    "worst first. It changes nothing and needs no root.\n"
    "\n"
    "      --json      the findings and each device's layers, as JSON\n"
    "      --no-probe  read the kernel's files only; ask no vendor's runtime\n"
    "      --wake      ask runtimes even if that wakes a sleeping GPU\n"
    "      --root DIR  examine a snapshot or capture of another machine\n"
    "  -h, --help      show this text\n"
    "  -V, --version   show the version\n"
    "\n"
    "Variables: ACCEL_VISIBLE_DEVICES, ACCEL_ROOT, ACCEL_BACKENDS, ACCEL_PLUGIN_PATH,\n"
    "ACCEL_PROBE_TIMEOUT, ACCEL_LOCK_DIR, ACCEL_LOG, NO_COLOR, COLUMNS.\n"
    "Exit status: 0 if no error was found, whatever the warnings and notes; 1\n"
    "otherwise; 2 for bad usage or input.\n";

enum {
    OPTION_JSON = 256,
    OPTION_NO_PROBE,
    OPTION_WAKE,
    OPTION_ROOT,
};

static const struct option long_options[] = {
    {"json", no_argument, NULL, OPTION_JSON},
    {"no-probe", no_argument, NULL, OPTION_NO_PROBE},
    {"wake", no_argument, NULL, OPTION_WAKE},
    {"root", required_argument, NULL, OPTION_ROOT},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

typedef struct doctor_options {
    const char *root;
    bool json;
    bool no_probe;
    bool wake;
} doctor_options;

static doctor_options parse_options(int argc, char **argv)
{
    doctor_options options = {0};
    for (int option; (option = getopt_long(argc, argv, ":hV", long_options, NULL)) != -1;) {
        if (option == OPTION_JSON)
            options.json = true;
        else if (option == OPTION_NO_PROBE)
            options.no_probe = true;
        else if (option == OPTION_WAKE)
            options.wake = true;
        else if (option == OPTION_ROOT)
            options.root = tool_parse_directory("--root", optarg);
        else
            tool_other_option(option, argv, long_options, help);
    }
    if (optind < argc)
        tool_usage_error("unexpected \"%.64s\"; a snapshot goes after --root", argv[optind]);
    if (options.wake && options.no_probe)
        tool_usage_error("--wake is for probing, which --no-probe turns off");
    return options;
}

static int report(const accel_inventory *inventory, const doctor_options *options)
{
    const char *root = options->root ? options->root : getenv("ACCEL_ROOT");
    if (options->json)
        doctor_print_json(inventory);
    else
        doctor_print_text(inventory, root && *root ? root : NULL);
    const accel_finding *worst = accel_inventory_finding(inventory, 0);
    return worst && worst->severity == ACCEL_SEVERITY_ERROR ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    tool_start("accel-doctor");
    doctor_options options = parse_options(argc, argv);
    uint32_t flags = ACCEL_INVENTORY_DIAGNOSE | (options.no_probe ? 0 : ACCEL_INVENTORY_PROBE) |
                     (options.wake ? ACCEL_INVENTORY_WAKE : 0);
    accel_context *context = NULL;
    accel_inventory *inventory = NULL;
    accel_status status = tool_create_context(options.root, 0, &context);
    if (status == ACCEL_OK)
        status = accel_inventory_create(context, flags, &inventory);
    int exit_status = status == ACCEL_OK ? report(inventory, &options) : tool_report(status);
    accel_inventory_release(inventory);
    accel_context_release(context);
    return tool_finish(exit_status);
}
