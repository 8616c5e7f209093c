#include "module.h"

#include "backend.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_MODULES = 64
};

typedef struct hailo_module {
    hailo_device_id id;
    pid_t process;         /* a forked child inherits this table, but not HailoRT's threads */
    pthread_mutex_t mutex; /* for the rest, so that a stalled module holds up no other */
    void *vdevice;
    size_t network_count;
    hailo_file *files;
} hailo_module;

static hailo_module modules[MAX_MODULES];
static pthread_mutex_t modules_mutex = PTHREAD_MUTEX_INITIALIZER;

static hailo_module *find_module(const accel_device_info *info)
{
    hailo_device_id id = hailo_id_of(info);
    hailo_module *module = modules;
    pthread_mutex_lock(&modules_mutex);
    while (module < modules + MAX_MODULES && module->process && strcmp(module->id.id, id.id) != 0)
        module++;
    if (module == modules + MAX_MODULES) {
        module = NULL;
    } else if (module->process != getpid()) {
        *module = (hailo_module){.id = id, .process = getpid()};
        pthread_mutex_init(&module->mutex, NULL);
    }
    pthread_mutex_unlock(&modules_mutex);
    return module;
}

static void free_files(const hailo_library *library, hailo_file *file)
{
    for (hailo_file *next; file; file = next) {
        next = file->next;
        if (file->hef)
            library->release_hef(file->hef);
        free(file);
    }
}

accel_status hailo_network_read(const hailo_library *library, const uint8_t *data, size_t bytes,
                                hailo_network *network)
{
    hailo_file *file = network->file = malloc(sizeof *file + bytes);
    if (!file)
        return accel_fail_memory(library->host);
    *file = (hailo_file){.bytes = bytes};
    memcpy(file->data, data, bytes);
    return hailo_check(library, "hailo_create_hef_buffer",
                       library->create_hef_buffer(&file->hef, file->data, bytes));
}

/* HailoRT's scheduler is on by default. */
static accel_status claim(const hailo_library *library, const accel_device_info *info,
                          hailo_module *module)
{
    hailo_vdevice_params params = {0};
    hailo_status result = library->init_vdevice_params(&params);
    params.device_count = 1;
    params.device_ids = &module->id;
    if (result == HAILO_SUCCESS)
        result = library->create_vdevice(&params, &module->vdevice);
    return result == HAILO_DEVICE_IN_USE ? hailo_fail_in_use(library->host, info)
                                         : hailo_check(library, "hailo_create_vdevice", result);
}

/* A model that comes and goes beside another is kept once, as HailoRT keeps its network once. */
static void keep_file(const hailo_library *library, hailo_module *module, hailo_network *network)
{
    hailo_file *own = network->file;
    hailo_file **link = &module->files;
    while (*link &&
           ((*link)->bytes != own->bytes || memcmp((*link)->data, own->data, own->bytes) != 0))
        link = &(*link)->next;
    if (*link)
        free_files(library, own);
    else
        *link = own;
    network->file = *link;
    network->module = module;
    module->network_count++;
}

accel_status hailo_network_configure(const hailo_library *library, const accel_device_info *info,
                                     hailo_network *network)
{
    hailo_module *module = find_module(info);
    if (!module)
        return library->host->fail(library->host, ACCEL_ERROR_UNSUPPORTED,
                                   "one process can use at most %d modules", MAX_MODULES);
    pthread_mutex_lock(&module->mutex);
    accel_status status = module->network_count ? ACCEL_OK : claim(library, info, module);
    if (status == ACCEL_OK) {
        keep_file(library, module, network);
        void *groups[HAILO_MAX_NETWORK_GROUPS] = {0};
        size_t count = ACCEL_LENGTH_OF(groups);
        status = hailo_check(
            library, "hailo_configure_vdevice",
            library->configure_vdevice(module->vdevice, network->file->hef, NULL, groups, &count));
        network->group = status == ACCEL_OK ? groups[0] : NULL;
    }
    pthread_mutex_unlock(&module->mutex);
    return status;
}

void hailo_network_release(const hailo_library *library, hailo_network *network)
{
    hailo_module *module = network->module;
    if (!module) {
        free_files(library, network->file);
        return;
    }
    pthread_mutex_lock(&module->mutex);
    if (--module->network_count == 0) {
        library->release_vdevice(module->vdevice);
        free_files(library, module->files);
        module->files = NULL;
    } else if (network->group) {
        library->shutdown_network_group(network->group); /* which takes it out of the scheduler */
    }
    pthread_mutex_unlock(&module->mutex);
}
