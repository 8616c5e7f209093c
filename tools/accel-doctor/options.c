#include "doctor.h"

#include <getopt.h>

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

doctor_options doctor_parse_options(int argc, char **argv)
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
