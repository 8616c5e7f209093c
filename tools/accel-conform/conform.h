/* accel-conform checks plugins against the numbered rules of docs/plugins.md.
 *
 * Rules run in child processes, so that a crash or a hang is one more failure. A rule that fails
 * ends its process at once, and the next starts in a new one: no rule needs to clean up. */
#ifndef CONFORM_H
#define CONFORM_H

#include "progress.h"

enum {
    MAX_TARGETS = 1024,
    MAX_RULES = 64,
    NAME_BYTES = 320,
};

typedef struct conform_options {
    const char *selector;
    const char *plugin; /* an absolute path */
    const char *root;
    const char *rules; /* ",B3,K1," or NULL for all */
    const char *model;
    const char **settings; /* for the model */
    const char **inputs;   /* the files of one frame, and then NULL */
    const char **expected; /* the files of its outputs, and then NULL */
    double tolerance;      /* negative for the default */
    int timeout_s;         /* for each rule */
    bool no_shared;
    bool json;
    bool verbose;
} conform_options;

/* A device, and the backend through which it is tested. */
typedef struct target {
    char backend[40];
    char id[NAME_BYTES];
    char label[NAME_BYTES];
    char name[NAME_BYTES];
    bool is_npu;
} target;

/* What is to be tested. A child process finds it out, in memory that the parent shares. */
typedef struct survey {
    int exit_status;    /* not zero if it could not be taken */
    size_t entry_count; /* that the discovery rules cover */
    char backend[40];   /* the plugin's name, with --plugin or --model */
    size_t target_count;
    target targets[MAX_TARGETS];
} survey;

/* What a rule works on. The discovery rules have no target and no device. */
typedef struct subject {
    const conform_options *options;
    const survey *survey;
    const target *target;
    accel_context *context;
    accel_device *device;
    const accel_capabilities *can;
} subject;

typedef struct rule {
    const char *id;
    const char *title;
    void (*check)(const subject *s); /* NULL if no tool can check it */
} rule;

/* Each list ends with a rule that has no id. */
extern const rule discovery_rules[];
extern const rule handover_rules[];
extern const rule device_rules[];
extern const rule memory_rules[];
extern const rule queue_rules[];
extern const rule kernel_rules[];
extern const rule image_rules[];
extern const rule runtime_rules[];
extern const rule list_rules[];
extern const rule model_rules[];
extern const rule model_set_rules[];

typedef enum outcome {
    PASSED,
    FAILED,
    NOT_CHECKED,
} outcome;

typedef struct result {
    const rule *rule;
    outcome outcome;
    char message[1024];
} result;

typedef struct results {
    const target *target;
    size_t count;
    result items[MAX_RULES];
} results;

/* ---- main.c, options.c ---- */

/* Each is a NULL-terminated list of lists. */
extern const rule *const rules_for_plugins[];
extern const rule *const rules_for_model_plugins[];
extern const rule *const rules_for_devices[];
extern const rule *const rules_for_models[];

conform_options conform_parse_options(int argc, char **argv);

/* ---- runner.c ---- */

/* Zeroed memory that child processes share with this one, until it exits. */
void *shared_alloc(size_t bytes);

/* Runs the NULL-terminated lists of rules on s, which has no context or device yet. */
const results *run_rules(const subject *s, const rule *const *lists);

/* For rules. A failure does not return, on whichever thread it happens; not_checked does. */
_Noreturn void fail(const char *format, ...) TOOL_PRINTF(1);
void not_checked(const char *why);
#define expect(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
#define must(call) expect((call) == ACCEL_OK, "%s", accel_last_error())

/* The call must have this status, and the plugin must have said why. */
#define expect_error(call, status, what) (mark_last_error(), check_error((call), (status), (what)))
void mark_last_error(void);
void check_error(accel_status actual, accel_status expected, const char *what);

/* ---- survey.c ---- */

accel_status create_context(const conform_options *options, const char *root,
                            accel_context **out_context);
/* One that gives log its warnings and errors. */
accel_context *context_with_log(const subject *s, accel_log_fn *log, void *user);
/* One with only this backend. environment is NULL for the process's own. */
accel_context *context_of_one(const subject *s, const char *backend,
                              const char *const *environment);

/* Fills in the survey. Returns an exit status. */
int take_survey(const conform_options *options, survey *out);

/* Whether the discovery rules cover this backend. */
bool is_in_scope(const subject *s, const char *backend);

/* ---- objects.c: what rules make here lasts until they end, and is for their first thread only
 * ---- */

enum {
    WAIT_MS = 30000
};

const char *selector_of(const target *which);
accel_device *acquire_target(const subject *s, const target *which);
void *keep_memory(size_t bytes);
accel_device *keep_device(accel_device *device);
accel_buffer *keep_buffer(accel_buffer *buffer);
void release_kept(void);

/* Leaves the rule not checked unless the device runs kernels. */
bool computes(const subject *s);

accel_buffer *new_buffer(accel_device *device, accel_memory_kind kind, size_t bytes);
accel_queue *new_queue(accel_device *device, uint32_t flags);
accel_event *new_event(accel_queue *queue);
accel_list *new_list(accel_device *device);
accel_module *new_test_module(accel_device *device);
accel_kernel *new_test_kernel(accel_device *device, const char *name);

/* The whole of a file, which is not empty. */
const void *read_file(const char *path, size_t *out_bytes);

/* Bytes that differ with their position and with the seed. */
unsigned char *new_pattern(size_t bytes, unsigned seed);

/* A buffer that is to hold data, by the time that the queue's later work starts. */
accel_buffer *new_filled_buffer(accel_queue *queue, accel_memory_kind kind, const void *data,
                                size_t bytes);

enum {
    VECTOR_FLOATS = 1000
};

/* Small whole numbers times factor, so that every device's arithmetic is exact. */
float *new_floats(size_t count, float factor);
accel_buffer *new_vector(accel_queue *queue, accel_memory_kind kind, float factor);

/* Reads the whole buffer back through the queue, and compares. what names it in a failure. */
void expect_contents(accel_queue *queue, accel_buffer *buffer, const void *expected,
                     const char *what);

/* Runs function on this many threads at once, giving each its number. */
void on_threads(unsigned count, void (*function)(void *shared, unsigned number), void *shared);

/* How many entries a directory such as /proc/self/fd has. */
int count_entries(const char *directory);

/* ---- frames.c ---- */

/* The frame of --input, or NULL. */
const accel_input *given_inputs(const subject *s, const accel_model *model);

/* Fails unless outputs, which are float32 or detections, are those of --expect. */
void expect_given_outputs(const subject *s, const accel_model *model, const accel_output *outputs);

/* ---- report.c ---- */

void print_results(const results *group, bool verbose);
void print_json(const results *const *groups, size_t count, bool passed);

#endif
