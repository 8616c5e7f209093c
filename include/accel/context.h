/* The context: settings and loaded plugins. Include <accel/accel.h>, which states the common rules.
 */
#ifndef ACCEL_CONTEXT_H
#define ACCEL_CONTEXT_H

#include <accel/base.h>

typedef struct accel_context accel_context;

typedef int32_t accel_log_level;
enum {
    ACCEL_LOG_ERROR = 1,
    ACCEL_LOG_WARNING = 2,
    ACCEL_LOG_INFO = 3,
    ACCEL_LOG_DEBUG = 4,
};

/* Called on whichever thread is using the context, with one line that has no newline and lasts
 * for the call. The function and user must last until the context and all its handles are gone. */
typedef void accel_log_fn(void *user, accel_log_level level, const char *message);

/* A plugin's entry point; see <accel/plugin.h>. */
struct accel_host;
struct accel_plugin;
typedef const struct accel_plugin *accel_plugin_entry_fn(const struct accel_host *host);

enum {
    /* Never start a helper or ask a vendor's runtime about devices: use only what a scan finds. */
    ACCEL_CONTEXT_NO_PROBE = 1 << 0,
    /* Probe linked-in plugins too. That runs vendor code in this process, with no deadline. */
    ACCEL_CONTEXT_PROBE_IN_PROCESS = 1 << 1,
    /* Open a device even though its vendor's daemon is running, and may give it to another program.
     * ACCEL_IGNORE_DAEMON=1 does the same. */
    ACCEL_CONTEXT_IGNORE_DAEMON = 1 << 2,
};

/* An option that is left zero takes the variable named beside it. A setuid or setgid program
 * ignores those variables. */
typedef struct accel_context_options {
    uint32_t struct_size;
    uint32_t flags;          /* ACCEL_CONTEXT_* */
    const char *root;        /* ACCEL_ROOT: a snapshot or capture to list instead of this machine */
    const char *plugin_path; /* ACCEL_PLUGIN_PATH: plugins or their directories, joined by colons */
    const char *backends;    /* ACCEL_BACKENDS: the only plugins to load, joined by commas */
    const char *module_dir;  /* accel's own modules; by default accel/ beside the library */
    const char *helper_path; /* the probe helper; by default accel-probe in module_dir */
    /* NULL-terminated NAME=VALUE strings to use in place of the process's environment, for all of
     * these variables, for device masks, and as the helper's environment. */
    const char *const *environment;
    /* NULL-terminated entry points of plugins linked into the program. They win over modules of
     * the same name. */
    accel_plugin_entry_fn *const *plugins;
    accel_log_fn *log; /* by default standard error, and only when a level is set */
    void *log_user;
    accel_log_level log_level; /* ACCEL_LOG; else warnings if log is set, else nothing */
    uint32_t probe_timeout_ms; /* ACCEL_PROBE_TIMEOUT, in seconds; else 15 s and up */
    /* ACCEL_LOCK_DIR: where leases are kept. By default /run/lock/accel, or with a root, a
     * temporary directory of that root's own. */
    const char *lock_dir;
} accel_context_options;

/* clang-format off */
#define ACCEL_CONTEXT_OPTIONS_INIT {sizeof(accel_context_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
/* clang-format on */

/* Reads the settings and loads the plugins, but no vendor's library. options may be NULL. A plugin
 * that cannot be loaded is no error: inventories list it with the cause.
 * Errors: INVALID_ARGUMENT (a bad option or variable), IO (the root, or no descriptor is left),
 * BAD_FORMAT (a snapshot). */
ACCEL_API ACCEL_MUST_USE accel_status accel_context_create(const accel_context_options *options,
                                                           accel_context **out_context);

/* Takes another reference and returns context. */
ACCEL_API accel_context *accel_context_retain(accel_context *context);
ACCEL_API void accel_context_release(accel_context *context);

#endif
