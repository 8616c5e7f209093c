/* Which of the ranks on this machine we are, by the word of the innermost launcher. */
#include "run.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_RANKS = 1 << 20,
    MAX_GENERATIONS = 32,
};

typedef struct launcher {
    const char *rank;
    const char *count; /* the variable with the number of local ranks, if it has one */
    bool is_scheduler; /* it can give each rank its own mask */
} launcher;

/* In the order in which they usually nest, innermost first. */
static const launcher launchers[] = {
    {"LOCAL_RANK", "LOCAL_WORLD_SIZE", false},
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", false},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", false},
    {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", false},
    {"FLUX_TASK_LOCAL_ID", NULL, true},
    {"SLURM_LOCALID", NULL, true},
};
static const launcher *const slurm = &launchers[COUNT_OF(launchers) - 1];

static const char *value_of(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static uint32_t number_in(const char *name)
{
    const char *value = value_of(name);
    char *end = NULL;
    long number = value ? strtol(value, &end, 10) : 0;
    if (value && (end == value || end[strspn(end, " \t\r\n")] || number < 0 || number > MAX_RANKS))
        tool_usage_error("%s is \"%.64s\", but must be a whole number from 0 to %d", name, value,
                         MAX_RANKS);
    return (uint32_t)number;
}

/* A bit for each launcher whose rank this process has, and another process did not start with. */
static unsigned missing_from(long pid, unsigned present)
{
    FILE *file = fopen(tool_format("/proc/%ld/environ", pid), "re");
    if (!file)
        return present;
    char *item = NULL;
    for (size_t capacity = 0; getdelim(&item, &capacity, '\0', file) > 0;) {
        char *value = item;
        const char *name = strsep(&value, "=");
        const char *own = value ? getenv(name) : NULL;
        for (size_t i = 0; own && i < COUNT_OF(launchers); i++)
            if (strcmp(name, launchers[i].rank) == 0 && strcmp(value, own) == 0)
                present &= ~(1U << i);
    }
    free(item);
    fclose(file);
    return present;
}

static long parent_of(long pid)
{
    char line[512] = "";
    FILE *file = fopen(tool_format("/proc/%ld/stat", pid), "re");
    const char *after_name = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        fclose(file);
    return after_name && strlen(after_name) > 4 ? strtol(after_name + 4, NULL, 10) : 0;
}

/* Outer launchers' variables are inherited, so the innermost is the one whose variable is the first
 * to go missing on the way up the process tree. Where that does not tell, the usual order does. */
static const launcher *innermost(void)
{
    unsigned present = 0;
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        present |= value_of(launchers[i].rank) ? 1U << i : 0;
    unsigned newest = 0;
    long pid = present & (present - 1) ? getppid() : 0;
    for (int i = 0; pid > 0 && !newest && i < MAX_GENERATIONS; i++, pid = parent_of(pid))
        newest = missing_from(pid, present);
    return present ? &launchers[__builtin_ctz(newest ? newest : present)] : NULL;
}

/* Slurm lists the tasks of all nodes, as "4(x2),3". 0 if it does not. */
static uint32_t slurm_task_count(void)
{
    const char *list = value_of("SLURM_STEP_TASKS_PER_NODE");
    unsigned long node = list ? number_in("SLURM_NODEID") : 0;
    for (char *end; list; list = strchr(end, ',') ? strchr(end, ',') + 1 : NULL) {
        unsigned long tasks = strtoul(list, &end, 10);
        unsigned long nodes = strncmp(end, "(x", 2) == 0 ? strtoul(end + 2, &end, 10) : 1;
        if (node < nodes)
            return tasks <= MAX_RANKS ? (uint32_t)tasks : 0;
        node -= nodes;
    }
    return 0;
}

/* Whether Slurm was told to show each task only its own GPUs. */
static bool slurm_binds_gpus(void)
{
    const char *binding = value_of("SLURM_GPU_BIND");
    const char *resources = value_of("SLURM_TRES_PER_TASK");
    if (binding && strstr(binding, "none"))
        return false;
    return value_of("SLURM_GPUS_PER_TASK") || (binding && strstr(binding, "per_task")) ||
           (resources && strstr(resources, "gpu"));
}

void run_find_rank(accel_acquire_options *how)
{
    const launcher *found = innermost();
    if (!found)
        tool_usage_error("--by-rank needs a launcher such as mpirun, srun or torchrun, but none of "
                         "OMPI_COMM_WORLD_LOCAL_RANK, MPI_LOCALRANKID, SLURM_LOCALID and "
                         "LOCAL_RANK is set");
    how->flags |= ACCEL_ACQUIRE_BY_RANK | (found->is_scheduler ? ACCEL_ACQUIRE_RANK_MASKED : 0);
    how->rank = number_in(found->rank);
    how->rank_count = found == slurm ? slurm_task_count() : number_in(found->count);
    if (found == slurm && slurm_binds_gpus()) {
        how->rank = 0;
        how->rank_count = 1;
    }
}
