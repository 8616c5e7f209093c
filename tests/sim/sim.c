#include "sim.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_SETTINGS = 8192
};

/* A section's header is kept as a setting with an empty key. */
typedef struct setting {
    char name[32];
    char section[32];
    char key[64];
    char value[256];
    int nth;
} setting;

static setting settings[MAX_SETTINGS];
static int setting_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static FILE *open_file(const char *name, const char *suffix, const char *mode)
{
    const char *directory = getenv("SIM_DIR");
    char path[PATH_MAX];
    if (!directory)
        return NULL;
    snprintf(path, sizeof path, "%s/%s%s", directory, name, suffix);
    return fopen(path, mode);
}

static const setting *find(const char *name, const char *section, int nth, const char *key)
{
    for (int i = 0; i < setting_count; i++) {
        const setting *s = &settings[i];
        if (s->nth == nth && strcmp(s->key, key) == 0 && strcmp(s->section, section) == 0 &&
            strcmp(s->name, name) == 0)
            return s;
    }
    return NULL;
}

static void load(const char *name)
{
    setting current = {0};
    char line[512];
    snprintf(current.name, sizeof current.name, "%s", name);
    settings[setting_count++] = current; /* marks the profile as read */
    FILE *file = open_file(name, ".profile", "re");
    if (!file)
        return;
    while (fgets(line, sizeof line, file) && setting_count < MAX_SETTINGS - 16) {
        current.key[0] = current.value[0] = '\0';
        if (sscanf(line, "[%31[^]]", current.section) == 1) {
            for (current.nth = 0; find(name, current.section, current.nth, "");)
                current.nth++;
        } else if (sscanf(line, "%63[^=\n]=%255[^\n]", current.key, current.value) < 1) {
            continue;
        }
        settings[setting_count++] = current;
    }
    fclose(file);
}

const char *sim_text(const char *name, const char *section, int nth, const char *key,
                     const char *fallback)
{
    pthread_mutex_lock(&lock);
    if (!find(name, "", 0, ""))
        load(name);
    const setting *s = find(name, section, nth, key);
    pthread_mutex_unlock(&lock);
    return s ? s->value : fallback;
}

int sim_count(const char *name, const char *section)
{
    int count = 0;
    while (sim_text(name, section, count, "", NULL))
        count++;
    return count;
}

long long sim_number(const char *name, const char *section, int nth, const char *key,
                     long long fallback)
{
    const char *text = sim_text(name, section, nth, key, NULL);
    return text ? (long long)strtoull(text, NULL, 0) : fallback;
}

bool sim_is_down(const char *name, int nth)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, ".down.%d", nth);
    FILE *file = open_file(name, suffix, "re");
    if (file)
        fclose(file);
    return file != NULL;
}

static void act(const char *function, const char *action, long long argument)
{
    if (strcmp(action, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    } else if (strcmp(action, "abort") == 0) {
        abort();
    } else if (strcmp(action, "exit") == 0) {
        exit((int)argument);
    } else if (strcmp(action, "hang") == 0) {
        signal(SIGTERM, SIG_IGN);
        for (;;)
            pause();
    } else if (strcmp(action, "sleep") == 0) {
        usleep((useconds_t)argument * 1000);
    } else if (strcmp(action, "print") == 0) {
        for (int i = 0; i < 4096; i++) {
            dprintf(STDOUT_FILENO, "WARNING: a banner from %s\n", function);
            dprintf(STDERR_FILENO, "WARNING: a banner from %s\n", function);
        }
    } else {
        sim_violation("the test planted an unknown fault: %s", action);
    }
}

bool sim_count_down(sim_countdown *countdown, const char *function)
{
    bool is_due = ++countdown->calls == countdown->due;
    if (is_due)
        snprintf(countdown->struck, sizeof countdown->struck, "%s", function);
    return is_due;
}

static sim_countdown *shared_countdown;

static void map_countdown(void)
{
    FILE *file = open_file("countdown", "", "r+e");
    if (!file)
        return;
    shared_countdown =
        mmap(NULL, sizeof *shared_countdown, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    fclose(file);
}

bool sim_enter(const char *function, long long *out_code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_countdown);
    if (shared_countdown) {
        *out_code = shared_countdown->code;
        return sim_count_down(shared_countdown, function);
    }
    FILE *file = open_file("calls", "", "ae");
    if (file) {
        fprintf(file, "%d %s\n", (int)getpid(), function);
        fclose(file);
    }
    file = open_file("faults", "", "re");
    if (!file)
        return false;
    bool failed = false;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        char target[128];
        char action[32];
        long long argument = 0;
        if (sscanf(line, "%127s %31s %lli", target, action, &argument) < 2 ||
            strcmp(target, function) != 0)
            continue;
        if (strcmp(action, "error") == 0) {
            *out_code = argument;
            failed = true;
        } else {
            act(function, action, argument);
        }
    }
    fclose(file);
    return failed;
}

void sim_violation(const char *format, ...)
{
    FILE *file = open_file("violations", "", "ae");
    if (!file)
        abort();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}
