/* hiprtc, played by clang, so that its code objects and its logs are real. */
#include "device.h"
#include "sim.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    INVALID_INPUT = 3,
    COMPILATION = 6,
    MOST_WORDS = 512,
};

/* The files of one program. */
typedef struct program {
    char *source;
    char *code;
    char *log;
} program;

int hiprtcCreateProgram(program **prog, const char *src, const char *name, int numHeaders,
                        const char **headers, const char **includeNames);
int hiprtcCompileProgram(program *prog, int numOptions, const char **options);
int hiprtcGetProgramLogSize(program *prog, size_t *logSizeRet);
int hiprtcGetProgramLog(program *prog, char *log);
int hiprtcGetCodeSize(program *prog, size_t *codeSizeRet);
int hiprtcGetCode(program *prog, char *code);
int hiprtcDestroyProgram(program **prog);

int hiprtcCreateProgram(program **prog, const char *src, const char *name, int numHeaders,
                        const char **headers, const char **includeNames)
{
    SIM_ENTER(int);
    if (!src || !name || numHeaders || headers || includeNames)
        return INVALID_INPUT;
    program *p = *prog = malloc(sizeof *p);
    if (asprintf(&p->source, "%s/source-XXXXXX", getenv("SIM_DIR")) < 0)
        abort();
    FILE *file = fdopen(mkstemp(p->source), "w");
    if (asprintf(&p->code, "%s.co", p->source) < 0 || asprintf(&p->log, "%s.log", p->source) < 0)
        abort();
    fputs(src, file);
    fclose(file);
    sim_count_live("programs", 1);
    return 0;
}

int hiprtcCompileProgram(program *prog, int numOptions, const char **options)
{
    SIM_ENTER(int);
    const char *words[MOST_WORDS] = {
        "clang",
        "-xhip",
        "-O2",
        "--cuda-device-only",
        "--no-gpu-bundle-output",
        "-nogpulib",
        "-nogpuinc",
        "-include",
        PRELUDE,
        prog->source,
        "-o",
        prog->code,
    };
    size_t count = 0;
    while (words[count])
        count++;
    bool has_target = false;
    for (int i = 0; i < numOptions && count + 1 < MOST_WORDS; i++) {
        words[count++] = options[i];
        has_target |= strstr(options[i], "--offload-arch=") == options[i];
    }
    if (!has_target)
        sim_violation("hiprtcCompileProgram: with no target, it is for whatever device is current");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    FILE *log = fopen(prog->log, "we");
    posix_spawn_file_actions_adddup2(&actions, fileno(log), STDERR_FILENO);
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, words[0], &actions, NULL, (char **)words, environ) == 0)
        waitpid(child, &status, 0);
    else
        sim_violation("the simulated hiprtc needs clang");
    posix_spawn_file_actions_destroy(&actions);
    fclose(log);
    return status == 0 ? 0 : COMPILATION;
}

static int measure(const char *path, size_t *out_bytes)
{
    struct stat about;
    *out_bytes = stat(path, &about) == 0 ? (size_t)about.st_size : 0;
    return 0;
}

/* As in HIP, a log gets no NUL. */
static int fetch(const char *path, char *out)
{
    size_t bytes;
    measure(path, &bytes);
    FILE *file = fopen(path, "re");
    if (!file)
        return INVALID_INPUT;
    bool whole = fread(out, 1, bytes, file) == bytes;
    fclose(file);
    return whole ? 0 : INVALID_INPUT;
}

int hiprtcGetProgramLogSize(program *prog, size_t *logSizeRet)
{
    return measure(prog->log, logSizeRet);
}

int hiprtcGetProgramLog(program *prog, char *log)
{
    return fetch(prog->log, log);
}

int hiprtcGetCodeSize(program *prog, size_t *codeSizeRet)
{
    return measure(prog->code, codeSizeRet);
}

int hiprtcGetCode(program *prog, char *code)
{
    return fetch(prog->code, code);
}

int hiprtcDestroyProgram(program **prog)
{
    free((*prog)->source);
    free((*prog)->code);
    free((*prog)->log);
    free(*prog);
    sim_count_live("programs", -1);
    return 0;
}
