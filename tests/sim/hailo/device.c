/* The library itself, devices and virtual devices. */
#include "state.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    ARCH_8 = 1,
    ARCH_8L = 2,
};

struct _hailo_device {
    int module;
};

struct _hailo_vdevice {
    int module;
    int claim;
    bool has_scheduler;
    hailo_configured_network_group groups;
    _Atomic int64_t free_us;
};

__attribute__((constructor)) static void start_logger(void)
{
    const char *directory = getenv("HAILORT_LOGGER_PATH");
    if (directory && strcmp(directory, "NONE") == 0)
        return;
    if (!directory || !*directory) {
        sim_violation("HailoRT would have made hailort.log in the working directory");
        return;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/hailort.log", directory);
    close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
}

long long module_number(int module, const char *key, long long fallback)
{
    return sim_number("hailo", "module", module, key, fallback);
}

hailo_status hailo_get_library_version(hailo_version_t *version)
{
    SIM_ENTER(hailo_status);
    *version = (hailo_version_t){SIM_MAJOR, SIM_MINOR, 0};
    return HAILO_SUCCESS;
}

const char *hailo_get_status_message(hailo_status status)
{
    static const char *const names[] = {
        [4] = "HAILO_TIMEOUT",
        [18] = "HAILO_FW_CONTROL_FAILURE",
        [26] = "HAILO_INVALID_HEF",
        [63] = "HAILO_STREAM_ABORT",
        [91] = "HAILO_HEF_FILE_CORRUPTED",
        [93] = "HAILO_HEF_NOT_COMPATIBLE_WITH_DEVICE",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : NULL;
}

static hailo_status find_module(const hailo_device_id_t *id, int *out_module)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.0", SIM_MAJOR, SIM_MINOR);
    for (int i = 0; id && i < sim_count("hailo", "module"); i++) {
        if (strcmp(sim_text("hailo", "module", i, "address", ""), id->id) != 0)
            continue;
        *out_module = i;
        bool matches = strcmp(sim_text("hailo", "module", i, "driver", ""), version) == 0;
        return matches ? HAILO_SUCCESS : HAILO_INVALID_DRIVER_VERSION;
    }
    sim_violation("a module was not named by its address");
    return HAILO_INVALID_ARGUMENT;
}

hailo_status hailo_create_device_by_id(const hailo_device_id_t *device_id, hailo_device *device)
{
    SIM_ENTER(hailo_status);
    int module = 0;
    hailo_status status = find_module(device_id, &module);
    if (status == HAILO_SUCCESS) {
        *device = malloc(sizeof **device);
        (*device)->module = module;
    }
    return status;
}

hailo_status hailo_release_device(hailo_device device)
{
    SIM_ENTER(hailo_status);
    free(device);
    return HAILO_SUCCESS;
}

hailo_status hailo_identify(hailo_device device, hailo_device_identity_t *device_identity)
{
    SIM_ENTER(hailo_status);
    while (module_number(device->module, "stuck", 0))
        pause();
    *device_identity = (hailo_device_identity_t){
        .protocol_version = 2,
        .fw_version = {SIM_MAJOR, SIM_MINOR, 1},
        .device_architecture = (int)module_number(device->module, "arch", ARCH_8),
        .serial_number_length = 16,
        .serial_number = "HLLWM2B22560123",
    };
    return HAILO_SUCCESS;
}

hailo_status hailo_get_chip_temperature(hailo_device device,
                                        hailo_chip_temperature_info_t *temp_info)
{
    SIM_ENTER(hailo_status);
    temp_info->ts0_temperature = (float)module_number(device->module, "millicelsius0", 0) / 1000;
    temp_info->ts1_temperature = (float)module_number(device->module, "millicelsius1", 0) / 1000;
    temp_info->sample_count = 1;
    return HAILO_SUCCESS;
}

hailo_status hailo_init_vdevice_params(hailo_vdevice_params_t *params)
{
    SIM_ENTER(hailo_status);
    *params = (hailo_vdevice_params_t){1, NULL, 1, "UNIQUE", false};
    return HAILO_SUCCESS;
}

/* The driver gives a module to one open file, as flock does. */
static int claim(const char *address)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/claim-%s", getenv("SIM_DIR"), address);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    close(fd);
    return -1;
}

hailo_status hailo_create_vdevice(hailo_vdevice_params_t *params, hailo_vdevice *vdevice)
{
    SIM_ENTER(hailo_status);
    if (params->device_count != 1 || params->multi_process_service)
        sim_violation("only a virtual device of one module, with no service, is simulated");
    int module = 0;
    hailo_status status = find_module(params->device_ids, &module);
    if (status != HAILO_SUCCESS)
        return status;
    int fd = claim(params->device_ids->id);
    if (fd < 0)
        return HAILO_DEVICE_IN_USE;
    *vdevice = malloc(sizeof **vdevice);
    **vdevice = (struct _hailo_vdevice){module, fd, params->scheduling_algorithm != 0, NULL, 0};
    return HAILO_SUCCESS;
}

hailo_status hailo_configure_vdevice(hailo_vdevice vdevice, hailo_hef hef,
                                     hailo_configure_params_t *params,
                                     hailo_configured_network_group *network_groups,
                                     size_t *number_of_network_groups)
{
    SIM_ENTER(hailo_status);
    if (params || (vdevice->groups && !vdevice->has_scheduler) || hef->data[1] != 'H')
        sim_violation("a virtual device was configured twice with no scheduler, with parameters, "
                      "or from a lost file");
    long long arch = module_number(vdevice->module, "arch", ARCH_8);
    if (arch != ARCH_8 && arch != ARCH_8L)
        return HAILO_NOT_IMPLEMENTED;
    if (hef->hw_arch != 3 && !(arch == ARCH_8 && (hef->hw_arch == 1 || hef->hw_arch == 2)))
        return HEF_STATUS(93);
    if (*number_of_network_groups < (size_t)hef->groups)
        return HAILO_INSUFFICIENT_BUFFER;

    hailo_configured_network_group group = calloc(1, sizeof *group);
    group->next = vdevice->groups;
    vdevice->groups = group;
    group->free_us = &vdevice->free_us;
    group->hef = *hef;
    group->module = vdevice->module;
    group->is_active = vdevice->has_scheduler;
    pthread_mutex_init(&group->lock, NULL);
    pthread_cond_init(&group->changed, NULL);
    *number_of_network_groups = (size_t)hef->groups;
    for (int i = 0; i < hef->groups; i++)
        network_groups[i] = group;
    return HAILO_SUCCESS;
}

hailo_status hailo_release_vdevice(hailo_vdevice vdevice)
{
    SIM_ENTER(hailo_status);
    for (hailo_configured_network_group group; (group = vdevice->groups);) {
        for (size_t i = 0; i < MAX_STREAMS; i++) {
            if (group->streams[i].is_open || group->hef.data[1] != 'H')
                sim_violation("a virtual device was released before its streams, or after a file");
            free(group->streams[i].queued);
        }
        vdevice->groups = group->next;
        free(group);
    }
    close(vdevice->claim);
    free(vdevice);
    return HAILO_SUCCESS;
}
