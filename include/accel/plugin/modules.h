/* The module table, since ABI 1.1: which kernel images are a plugin's, so that the host can choose
 * a device, a route and an image that go together. Without it, a plugin with a compute table is
 * offered every image of a set, once its device is open. */
#ifndef ACCEL_PLUGIN_MODULES_H
#define ACCEL_PLUGIN_MODULES_H

#include <accel/formats.h>
#include <accel/plugin.h>

/* An untrusted image. It is aligned for any type, and is not empty. */
typedef struct accel_module_file {
    uint32_t struct_size;
    uint32_t is_file; /* 1 if name is its path */
    const char *name; /* never NULL */
    const void *data;
    size_t bytes;
} accel_module_file;

/* One load. The file's data has a NUL after its end and lasts until destroy_module; all else lasts
 * for the call. */
typedef struct accel_module_loader accel_module_loader;
struct accel_module_loader {
    uint32_t struct_size;
    uint32_t from_cache; /* out: set it to 1 if the cache saved compiling */
    const accel_module_file *file;
    const char *format;        /* what identify said of it; may be NULL */
    const char *build_options; /* never NULL */
    char *log;                 /* for the compiler's log, as a string; it starts empty */
    size_t log_bytes;
    /* This plugin's own directory for compiled code, which is made on the first call, and which
     * other processes use at the same time. NULL if there is none, or the caller wants none. */
    const char *(*cache_directory)(const accel_module_loader *loader);
};

/* Any function can be called on any thread, several at once. */
typedef struct accel_module_table {
    uint32_t struct_size;
    uint32_t reserved;
    /* All that some device of this plugin takes, the best first, and then NULL. describe may put
     * fewer in a device's capabilities. */
    const char *const *formats;
    /* Which of those a file has or is meant to have, by its bytes and name; else NULL. It may
     * give another name, if rule_out then says what to do with such a file. */
    const char *(*identify)(const accel_module_file *file);
    /* Optional: NULL if an entry's device may take the format, else why not, as a static phrase.
     * It goes by the entry alone, and loads no vendor code. */
    const char *(*rule_out)(const accel_entry *entry, const char *format);
    /* Optional: in place of the compute table's load_module, and under its rules. */
    accel_status (*load)(void *device, accel_module_loader *loader, void **out_module);
} accel_module_table;

#endif
