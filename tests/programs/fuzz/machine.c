/* The readers of what describes a machine: selectors, masks, the kernel's files, snapshots, the
 * helper's replies and lease files. */
#include "fuzz.h"

#include "os/child.h"
#include "probe/replay.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_LINES = 2048,
    MOST_FILE_BYTES = 1 << 16,
};

static void write_file(const char *path, fuzz_input content)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    REQUIRE(fd >= 0 && write(fd, content.bytes, content.size) == (ssize_t)content.size);
    close(fd);
}

/* The result is NUL-terminated, and the caller's to free. */
static char *read_file(const char *path, size_t *out_size)
{
    char *text = calloc(MOST_FILE_BYTES + 1, 1);
    FILE *file = fopen(path, "rb");
    REQUIRE(text && file);
    *out_size = fread(text, 1, MOST_FILE_BYTES, file);
    REQUIRE(feof(file));
    fclose(file);
    return text;
}

/* Cuts text up in place. lines ends with NULL. */
static size_t split_lines(char *text, const char *lines[MOST_LINES + 1])
{
    size_t count = 0;
    for (char *line; count < MOST_LINES && (line = strsep(&text, "\n"));)
        if (*line)
            lines[count++] = line;
    lines[count] = NULL;
    return count;
}

static void look_at_device(const accel_device_info *info)
{
    REQUIRE(info->id && info->backend && info->name);
    REQUIRE((info->state == ACCEL_STATE_READY) == !info->reason);
    REQUIRE(info->group_id >= ACCEL_UNKNOWN && info->device_index >= ACCEL_UNKNOWN);
    REQUIRE(info->memory_total_bytes >= ACCEL_UNKNOWN && info->memory_free_bytes >= ACCEL_UNKNOWN);
    const char *texts[] = {info->id,     info->name,           info->arch,           info->uuid,
                           info->driver, info->driver_version, info->runtime_version};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        fuzz_require_printable(texts[i]);
    for (size_t i = 0; i < info->fault_count; i++) {
        fuzz_require_printable(info->faults[i]->message);
        fuzz_require_printable(info->faults[i]->remedy);
    }
    for (size_t i = 0; i < info->holder_count; i++)
        fuzz_require_printable(info->holders[i]->command);
    for (size_t i = 0; i < info->property_count; i++)
        fuzz_require_printable(info->properties[i]->value);
}

static bool choose(accel_inventory *inventory, const char *selector, int32_t count)
{
    accel_selection *selection = NULL;
    accel_status status = accel_select(inventory, selector, count, 0, &selection);
    REQUIRE(status == ACCEL_OK || status == ACCEL_ERROR_BAD_SELECTOR ||
            status == ACCEL_ERROR_NO_MATCH || status == ACCEL_ERROR_BUSY);
    if (status != ACCEL_OK) {
        fuzz_require_printable(accel_last_error());
        return status != ACCEL_ERROR_BAD_SELECTOR;
    }
    size_t chosen = accel_selection_count(selection);
    REQUIRE(chosen && (count < 0 || chosen == (size_t)count));
    for (size_t i = 0; i < chosen; i++)
        for (size_t k = 0; k < i; k++)
            REQUIRE(accel_selection_info(selection, i) != accel_selection_info(selection, k));
    fuzz_require_printable(accel_selection_explanation(selection));
    accel_handover *handover = NULL;
    if (count != ACCEL_COUNT_LISTING &&
        accel_handover_create(selection, 0, 0, &handover) != ACCEL_OK)
        fuzz_require_printable(accel_last_error());
    accel_handover_release(handover);
    accel_selection_release(selection);
    return true;
}

/* Lists, diagnoses and chooses. Whatever is in the files, that is no error. */
static void survey(accel_context *context)
{
    accel_inventory *inventory = NULL;
    REQUIRE(accel_inventory_create(context, ACCEL_INVENTORY_PROBE | ACCEL_INVENTORY_DIAGNOSE,
                                   &inventory) == ACCEL_OK);
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++) {
        const accel_device_info *info = accel_inventory_device(inventory, i);
        look_at_device(info);
        for (size_t k = 0; k < i; k++)
            REQUIRE(strcmp(info->id, accel_inventory_device(inventory, k)->id) != 0);
    }
    for (size_t i = 0; i < accel_inventory_finding_count(inventory); i++) {
        fuzz_require_printable(accel_inventory_finding(inventory, i)->message);
        fuzz_require_printable(accel_inventory_finding(inventory, i)->remedy);
    }
    REQUIRE(choose(inventory, "gpu", ACCEL_COUNT_ALL) && choose(inventory, "npu else gpu", 1));
    accel_inventory_release(inventory);
}

static bool survey_afresh(const char *const *variables)
{
    accel_context *context = NULL;
    if (fuzz_context(variables, &context) != ACCEL_OK) {
        fuzz_require_printable(accel_last_error());
        return false;
    }
    survey(context);
    accel_context_release(context);
    return true;
}

/* A scan of one backend is several times as quick. */
static bool survey_backend(const char *name)
{
    char variable[64];
    snprintf(variable, sizeof variable, "ACCEL_BACKENDS=%s", name);
    return survey_afresh((const char *const[]){variable, NULL});
}

bool fuzz_selector(fuzz_input input)
{
    static accel_inventory *inventory;
    if (!inventory)
        REQUIRE(accel_inventory_create(fuzz_lasting_context(), ACCEL_INVENTORY_PROBE, &inventory) ==
                ACCEL_OK);
    char *text = fuzz_text(input);
    /* A runs= term reads files, and must stay in the working directory. */
    bool strays = strcasestr(text, "runs") && (strpbrk(text, "/~") || strstr(text, ".."));
    bool is_sound = !strays && choose(inventory, text, ACCEL_COUNT_LISTING);
    if (is_sound)
        REQUIRE(choose(inventory, text, ACCEL_COUNT_DEFAULT) && choose(inventory, text, 2));
    free(text);
    return is_sound;
}

/* Lines of NAME=VALUE. Those that would make the library look at other files are left out. */
bool fuzz_mask(fuzz_input input)
{
    char *text = fuzz_text(input);
    const char *lines[MOST_LINES + 1];
    size_t count = split_lines(text, lines);
    for (size_t i = 0; i < count; i++)
        if (ax_starts_with(lines[i], "ACCEL_") && !ax_starts_with(lines[i], "ACCEL_VISIBLE") &&
            !ax_starts_with(lines[i], "ACCEL_LEASE") && !ax_starts_with(lines[i], "ACCEL_BACKENDS"))
            lines[i] = "UNUSED=";
    bool is_sound = survey_afresh(lines);
    free(text);
    return is_sound;
}

/* Two bytes choose two lines of the file "files". They name a backend and a file, which the rest
 * replaces. */
bool fuzz_sysfs(fuzz_input input)
{
    static const char *lines[MOST_LINES + 1];
    static size_t count;
    size_t size;
    if (!count)
        count = split_lines(read_file("files", &size), lines);
    if (input.size < 2 || count < 2)
        return false;
    size_t line = (size_t)(input.bytes[0] | input.bytes[1] << 8) % (count / 2) * 2;
    const char *path = lines[line + 1];
    char *before = read_file(path, &size);
    write_file(path, (fuzz_input){input.bytes + 2, input.size - 2});
    REQUIRE(survey_backend(lines[line]));
    write_file(path, (fuzz_input){(uint8_t *)before, size});
    free(before);
    return true;
}

bool fuzz_snapshot(fuzz_input input)
{
    write_file("root" AX_MANIFEST_FILE, input);
    return survey_afresh(NULL);
}

/* A backend's name, a line end, and its helper's reply. That is checked as a live one is, and then
 * applied through a snapshot, so that no process need be started. */
bool fuzz_reply(fuzz_input input)
{
    char *backend = fuzz_text(input);
    char *reply = backend;
    strsep(&reply, "\n");
    ax_arena arena = {0};
    bool is_sound =
        reply && ax_journal_is_reply(&arena, reply, input.size - (size_t)(reply - backend));
    if (is_sound) {
        ax_text manifest = {0};
        AX_WRITE_RECORD(&manifest, AX_MANIFEST_MAGIC, "1");
        AX_WRITE_RECORD(&manifest, AX_KEPT_FACT, AX_FACT_PARTIAL, "1");
        AX_WRITE_RECORD(&manifest, AX_KEPT_PROBE, backend,
                        accel_probe_result_name(ACCEL_PROBE_DONE), NULL, reply);
        AX_WRITE_RECORD(&manifest, AX_MANIFEST_END);
        write_file("root" AX_MANIFEST_FILE,
                   (fuzz_input){(uint8_t *)manifest.data, manifest.length});
        is_sound = survey_backend(backend);
        ax_text_free(&manifest);
    }
    ax_arena_free(&arena);
    free(backend);
    return is_sound;
}

/* The file of a card, with all of its slots locked, as by other processes. */
bool fuzz_lease(fuzz_input input)
{
    static const char path[] = "locks/pci:0000:17:00.0";
    write_file(path, input);
    int fd = open(path, O_RDWR);
    struct flock slots = {.l_type = F_WRLCK, .l_start = 128, .l_len = (off_t)input.size - 128};
    REQUIRE(fd >= 0 && (slots.l_len <= 0 || fcntl(fd, F_OFD_SETLK, &slots) == 0));
    accel_context *context = fuzz_lasting_context();
    survey(context);
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    for (options.lease = 0; options.lease <= ACCEL_LEASE_EXCLUSIVE; options.lease++) {
        accel_device *device = NULL;
        if (accel_acquire(context, "17:00.0", &options, &device) != ACCEL_OK)
            fuzz_require_printable(accel_last_error());
        accel_device_release(device);
    }
    accel_lock_dir_report *report = NULL;
    REQUIRE(accel_lock_dir_inspect(context, &report) == ACCEL_OK);
    bool is_sound = !report->problem;
    accel_lock_dir_report_free(report);
    close(fd);
    return is_sound;
}
