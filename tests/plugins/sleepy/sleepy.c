/* Imaginary NPUs that sleep over each frame, and abort if the host breaks a promise of the ABI.
 *
 *     SLEEPY_US=2000,2000,4000   one device for each number, taking that long for a frame
 *     SLEEPY_DEPTH=4             send and collect, with this depth; else run
 *     SLEEPY_DIE=0,20            the frame, from 1, at which each device dies; 0 for never
 *     SLEEPY_STALL_MS=0,9000     how long each device blocks, heedless of any timeout, in its first
 *                                frame; or with SLEEPY_STALL_IN_UNLOAD=1, in unload
 *     SLEEPY_LOAD_US=20000       how long a load takes
 *     SLEEPY_DOWN=PATH           while PATH.N exists, device N fails each frame
 *     SLEEPY_HICCUP=0,500        one frame in so many, by chance, takes each device
 *                                SLEEPY_HICCUP_US longer; and one such in SLEEPY_HICCUP_KILLS=0,9
 *                                loses it. SLEEPY_SEED decides which
 *     SLEEPY_BREAK=WHAT          do wrong: load, names, check, short, stale, swap, leak or second
 *
 * A model is the text "SLEEPY key=value ... END", with the keys id, chips, type, layout, scale,
 * zero, shape (1x2x2x3), and reject and kill (a first element that fails a frame, or its device).
 * Its first output echoes its input. Its second has as many detections as the input's first byte
 * modulo 4, whose class is the model's id. */
#include <accel/plugin/model.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

enum {
    MAX_DEPTH = 64,
    MAX_DETECTIONS = 3,
    MAX_DEVICES = 256,
};

typedef struct copy {
    const accel_host *host;
    int32_t id;
    float reject;
    float kill;
    size_t bytes;
    int64_t period_ns;
    size_t dies_at;
    size_t depth;
    long stall_ms;
    const char *down_file;
    long hiccup_odds;
    long hiccup_us;
    long kill_odds;
    unsigned *seed;
    bool stalls_in_unload;
    bool stale;
    bool swaps;
    bool falls_short;
    int64_t free_ns;
    int64_t due_ns[MAX_DEPTH];
    uint8_t *held;
    atomic_size_t sent;
    atomic_size_t collected;
    atomic_int sending;
    atomic_int collecting;
    atomic_bool interrupted;
} copy;

/* The nth number of a variable's list, or -1. */
static long listed(const accel_host *host, const char *variable, int32_t nth)
{
    const char *list = host->getenv(host, variable);
    for (; list && nth > 0; nth--)
        list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
    return list && *list ? strtol(list, NULL, 10) : -1;
}

static bool breaks(const accel_host *host, const char *what)
{
    const char *broken = host->getenv(host, "SLEEPY_BREAK");
    return broken && strcmp(broken, what) == 0;
}

static void scan(const accel_host *host)
{
    for (int32_t i = 0; listed(host, "SLEEPY_US", i) >= 0; i++) {
        const accel_entry *entry = host->add_entry(host, ACCEL_KIND_NPU, NULL);
        host->set_text(entry, ACCEL_FIELD_NAME, "Simulated sleeper");
        host->set_number(entry, ACCEL_FIELD_GROUP_ID, i);
        host->set_number(entry, ACCEL_FIELD_CHIP_COUNT, i == 3 ? 2 : 4);
    }
}

static void number(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        host->set_number(host->entry_at(host, i), ACCEL_FIELD_DEVICE_INDEX, (int64_t)i);
        host->set_number(host->entry_at(host, i), ACCEL_FIELD_UNMASKED_INDEX, (int64_t)i);
    }
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)info;
    (void)device_index;
    *out_device = malloc(1);
    return *out_device ? ACCEL_OK : host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
}

static bool recognize(const accel_model_file *file)
{
    return file->bytes >= 6 && memcmp(file->data, "SLEEPY", 6) == 0;
}

static const char *value_in(const accel_host *host, const accel_model_file *file, const char *key,
                            const char *fallback)
{
    const char *text = host->format(host, "%.*s", (int)file->bytes, (const char *)file->data);
    const char *found = strstr(text, host->format(host, " %s=", key));
    return found ? found + strlen(key) + 2 : fallback;
}

static float number_in(const accel_host *host, const accel_model_file *file, const char *key,
                       const char *fallback)
{
    return strtof(value_in(host, file, key, fallback), NULL);
}

static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    if (!memmem(file->data, file->bytes, " END", 4) && !breaks(host, "check"))
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "it is cut short");
    if (number_in(host, file, "chips", "1") > (float)info->chip_count)
        return host->fail(host, ACCEL_ERROR_INCOMPATIBLE, "it needs more than %d chips",
                          info->chip_count);
    return ACCEL_OK;
}

/* Returns the size of the input. */
static size_t describe(const accel_host *host, const accel_model_loader *loader)
{
    static const size_t element_bytes[] = {4, 1, 1, 2, 2, 4, 8, 2};
    const accel_model_file *file = loader->file;
    accel_tensor tensor = {
        .struct_size = sizeof tensor,
        .name = loader->settings[0] ? loader->settings[0] : "image",
        .type = (accel_type)number_in(host, file, "type", "0"),
        .layout = (accel_layout)number_in(host, file, "layout", "1"),
        .scale = number_in(host, file, "scale", "0"),
        .zero_point = (int32_t)number_in(host, file, "zero", "0"),
    };
    size_t bytes = element_bytes[tensor.type & 7];
    char *next = (char *)value_in(host, file, "shape", "1x2x2x3");
    do
        bytes *= (size_t)(tensor.shape[tensor.rank++] = strtoll(next, &next, 10));
    while (*next++ == 'x' && tensor.rank < ACCEL_MAX_RANK);
    loader->add_input(loader, &tensor);
    tensor.name = breaks(host, "names") ? "boxes" : "echo";
    loader->add_output(loader, &tensor);
    loader->add_output(loader, &(accel_tensor){.struct_size = sizeof tensor,
                                               .flags = ACCEL_TENSOR_VARIABLE,
                                               .name = "boxes",
                                               .type = ACCEL_TYPE_DETECTION,
                                               .class_count = 100,
                                               .rank = 1,
                                               .shape = {MAX_DETECTIONS}});
    return bytes;
}

static void pause_for(long us)
{
    if (us > 0)
        nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
}

/* A device's luck goes on from one load to the next. */
static void read_faults(const accel_host *host, int32_t group, copy *c)
{
    static unsigned seeds[MAX_DEVICES];
    const char *down = host->getenv(host, "SLEEPY_DOWN");
    c->down_file = down ? host->format(host, "%s.%d", down, group) : NULL;
    c->hiccup_odds = listed(host, "SLEEPY_HICCUP", group);
    c->hiccup_us = listed(host, "SLEEPY_HICCUP_US", 0);
    c->kill_odds = listed(host, "SLEEPY_HICCUP_KILLS", group);
    c->seed = &seeds[group % MAX_DEVICES];
    if (c->hiccup_odds > 0 && !*c->seed)
        *c->seed = (unsigned)(listed(host, "SLEEPY_SEED", 0) * MAX_DEVICES + group);
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    int32_t group = loader->info->group_id;
    long depth = listed(host, "SLEEPY_DEPTH", 0);
    host->log(host, ACCEL_LOG_INFO, "sleepy loads on %d", group);
    if (breaks(host, "load") && group == 1)
        return host->fail(host, ACCEL_ERROR_DEVICE, "the download failed");
    if (breaks(host, "second") && !loader->file->path)
        return host->fail(host, ACCEL_ERROR_DEVICE, "the download failed");
    size_t bytes = describe(host, loader);
    copy *c = calloc(1, sizeof *c);
    REQUIRE(loader->device);
    if (!c)
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    c->host = host;
    c->id = (int32_t)number_in(host, loader->file, "id", "0");
    c->reject = number_in(host, loader->file, "reject", "nan");
    c->kill = number_in(host, loader->file, "kill", "nan");
    c->bytes = bytes < 1 << 24 ? bytes : 0;
    c->period_ns = listed(host, "SLEEPY_US", group) * 1000;
    c->dies_at = (size_t)listed(host, "SLEEPY_DIE", group);
    c->depth = depth > 0 ? (size_t)depth : 1;
    c->stall_ms = listed(host, "SLEEPY_STALL_MS", group);
    c->stalls_in_unload = listed(host, "SLEEPY_STALL_IN_UNLOAD", 0) > 0;
    read_faults(host, group, c);
    pause_for(listed(host, "SLEEPY_LOAD_US", 0));
    c->stale = breaks(host, "stale");
    c->swaps = breaks(host, "swap");
    c->falls_short = breaks(host, "short");
    REQUIRE(!breaks(host, "leak") || dup(STDERR_FILENO) >= 0);
    c->held = calloc(c->depth, c->bytes + 1);
    if (!c->held) {
        free(c);
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    }
    loader->set_depth(loader, (uint32_t)c->depth);
    *out_model = c;
    return ACCEL_OK;
}

static bool happens(const copy *c, long odds)
{
    return odds > 0 && rand_r(c->seed) % odds == 0;
}

static bool survives(const copy *c)
{
    if (c->collected + 1 == c->dies_at || (c->down_file && access(c->down_file, F_OK) == 0))
        return false;
    if (!happens(c, c->hiccup_odds))
        return true;
    pause_for(c->hiccup_us);
    return !happens(c, c->kill_odds);
}

static void unload(void *model)
{
    copy *c = model;
    if (c->stalls_in_unload)
        pause_for(c->stall_ms * 1000);
    REQUIRE(!c->sending && !c->collecting && (c->interrupted || c->sent == c->collected));
    free(c->held);
    free(c);
}

static bool starts_with(const copy *c, const void *data, float value)
{
    float first = 0;
    memcpy(&first, data, c->bytes < sizeof first ? c->bytes : sizeof first);
    return first == value;
}

static accel_status send_frame(void *model, const accel_model_frame *frame)
{
    copy *c = model;
    if (starts_with(c, frame->inputs[0], c->reject))
        return c->host->fail(c->host, ACCEL_ERROR_INVALID_ARGUMENT, "it rejects this frame");
    if (starts_with(c, frame->inputs[0], c->kill))
        return c->host->fail(c->host, ACCEL_ERROR_DEVICE, "this frame killed it");
    REQUIRE(c->sending++ == 0 && c->sent - c->collected < c->depth);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ns = now.tv_sec * 1000000000 + now.tv_nsec;
    c->free_ns = (c->free_ns > now_ns ? c->free_ns : now_ns) + c->period_ns;
    c->due_ns[c->sent % c->depth] = c->free_ns;
    if (!c->stale || c->sent < c->depth)
        memcpy(c->held + c->sent % c->depth * c->bytes, frame->inputs[0], c->bytes);
    c->sent++;
    c->sending--;
    return ACCEL_OK;
}

static accel_status collect_frame(void *model, const accel_model_frame *frame)
{
    copy *c = model;
    REQUIRE(c->collecting++ == 0 && c->collected < c->sent);
    if (!c->stalls_in_unload && !c->collected)
        pause_for(c->stall_ms * 1000);
    size_t slot = c->collected % c->depth;
    struct timespec due = {c->due_ns[slot] / 1000000000, c->due_ns[slot] % 1000000000};
    while (c->period_ns && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR) {
    }
    bool dies = !survives(c);
    slot = c->swaps ? (c->sent - 1) % c->depth : slot;
    if (dies)
        memset(frame->outputs[0], 0xAB, c->bytes);
    else
        memcpy(frame->outputs[0], c->held + slot * c->bytes, c->bytes - c->falls_short);
    REQUIRE(frame->output_counts[1] == MAX_DETECTIONS);
    frame->output_counts[1] = c->held[slot * c->bytes] % (MAX_DETECTIONS + 1);
    for (size_t i = 0; i < frame->output_counts[1]; i++)
        ((accel_detection *)frame->outputs[1])[i] = (accel_detection){0, 0, 1, 1, 0.5F, c->id};
    c->collected += !dies;
    c->collecting -= 1;
    return dies ? c->host->fail(c->host, ACCEL_ERROR_TIMEOUT, "it fell off the bus") : ACCEL_OK;
}

static accel_status run_frame(void *model, const accel_model_frame *frame)
{
    REQUIRE(!((copy *)model)->interrupted);
    accel_status status = send_frame(model, frame);
    return status == ACCEL_OK ? collect_frame(model, frame) : status;
}

static void interrupt(void *model)
{
    REQUIRE(!atomic_exchange(&((copy *)model)->interrupted, true));
}

#define MODEL_TABLE                                                                                \
    sizeof(accel_model_table), .format = "Sleepy text", ".sleepy", settings, recognize, check,     \
                               load, unload, .interrupt = interrupt
#define PLUGIN                                                                                     \
    ACCEL_PLUGIN_HEADER, .name = "sleepy", .description = "simulated NPUs", .scan = scan,          \
                         .number = number, .device = &device

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const char *const settings[] = {"input_name", NULL};
    static const accel_device_table device = {sizeof device, .open = open_device, .close = free};
    static const accel_model_table tables[] = {
        {MODEL_TABLE, .flags = ACCEL_MODEL_ONE_PER_DEVICE, .run = run_frame},
        {MODEL_TABLE, .flags = ACCEL_MODEL_ONE_PER_DEVICE, .send = send_frame,
         .collect = collect_frame},
        {MODEL_TABLE, .run = run_frame},
    };
    static const accel_plugin plugins[] = {{PLUGIN, .model = &tables[0]},
                                           {PLUGIN, .model = &tables[1]},
                                           {PLUGIN, .model = &tables[2]}};
    return &plugins[breaks(host, "second") ? 2 : listed(host, "SLEEPY_DEPTH", 0) > 0];
}
