/* Kernels that come as source: their language, compiling them, and keeping the result. */
#ifndef ACCEL_SDK_SOURCE_H
#define ACCEL_SDK_SOURCE_H

#include <accel/plugin/modules.h>
#include <accel/sdk/cache.h>

ACCEL_BEGIN_C

/* Whether it is UTF-8 or the like. NULs may follow its end, as from sizeof. */
bool accel_is_text(const accel_module_file *file);

/* The ACCEL_FORMAT_* of OpenCL C, CUDA C++ or HIP C++, by the name's ending or else by how its
 * kernels are declared. NULL for anything else. */
const char *accel_source_format(const accel_module_file *file);

/* Whether a format, which may be NULL, is CUDA C++ or HIP C++. */
bool accel_is_cuda_like(const char *format);

/* A loader's text as a compiler should get it: with no byte order mark, and with a line that puts
 * the file's own name in the log. From malloc; NULL if memory is short. */
char *accel_source_text(const accel_module_file *file);

/* How much of the file's name is the directory that a compiler should search for headers, with its
 * slash. 0 if it needs none. */
int accel_header_directory_length(const accel_module_file *file);

/* A way from source to a loaded module. Each function fails as load_module does. */
typedef struct accel_compiler {
    uint64_t identity; /* a hash of the device, the driver and the compiler */
    /* NULL-terminated, or NULL: the variables from which the compiler takes more options. */
    const char *const *variables;
    /* Loads what build once gave. code is from malloc, has a NUL after its end, and is taken over,
     * also on failure. */
    accel_status (*load)(void *user, char *code, size_t bytes);
    /* Compiles and loads. Unless out_code is NULL, points it at code to be kept, if there is any.
     */
    accel_status (*build)(void *user, accel_bytes *out_code);
} accel_compiler;

/* Loads from the cache, or else builds and fills the cache. An entry holds for one source, name,
 * set of options and compiler, and for the content of each header that those might bring in. Source
 * whose headers cannot be told, as when a macro names one, is built every time. */
accel_status accel_load_source(accel_module_loader *loader, const accel_compiler *compiler,
                               void *user);

/* For a compiler whose own cache knows only the source's text, which must then include this: a
 * number that changes whenever a header may have. It is 0 for source that has none. */
uint64_t accel_header_stamp(const accel_module_loader *loader, const accel_compiler *compiler);

/* The interface that NVRTC has, and that others copy. */
typedef struct accel_rtc {
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char **headers, const char **header_names);
    int (*compile)(void *program, int option_count, const char **options);
    int (*log_size)(void *program, size_t *bytes);
    int (*log)(void *program, char *log);
    int (*code_size)(void *program, size_t *bytes);
    int (*code)(void *program, char *code);
    int (*destroy)(void **program);

    const char *name;         /* the compiler's, for messages */
    const char *target;       /* likewise */
    const char *program_name; /* for create */
    const char *options[4];   /* that come before the caller's, and then NULL */
} accel_rtc;

/* Compiles the loader's file, and writes its log. The code is from malloc, with a NUL after it. */
accel_status accel_rtc_compile(const accel_host *host, const accel_rtc *rtc,
                               const accel_module_loader *loader, char **out_code,
                               size_t *out_bytes);

ACCEL_END_C

#endif
