#include "library.h"

#include "backend.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAMED(name, member) ACCEL_REQUIRED(hailo_library, member, "hailo_" name)
#define SYMBOL(member) NAMED(#member, member)
// NOLINTBEGIN(bugprone-macro-parentheses): side is a member's name
#define SIDE(side)                                                                                 \
    NAMED("make_" #side "_vstream_params", side.make_params),                                      \
        NAMED("create_" #side "_vstreams", side.create),                                           \
        NAMED("get_" #side "_vstream_info", side.get_info),                                        \
        NAMED("get_" #side "_vstream_frame_size", side.get_frame_size),                            \
        NAMED("release_" #side "_vstreams", side.release)
// NOLINTEND(bugprone-macro-parentheses)

static const accel_symbol symbols[] = {
    SYMBOL(get_library_version),
    SYMBOL(get_status_message),
    SYMBOL(create_device_by_id),
    SYMBOL(release_device),
    SYMBOL(identify),
    SYMBOL(get_chip_temperature),
    SYMBOL(create_hef_buffer),
    SYMBOL(release_hef),
    SYMBOL(hef_get_all_vstream_infos),
    SYMBOL(init_vdevice_params),
    SYMBOL(create_vdevice),
    SYMBOL(release_vdevice),
    SYMBOL(configure_vdevice),
    SYMBOL(shutdown_network_group),
    SIDE(input),
    SIDE(output),
    SYMBOL(vstream_write_raw_buffer),
    SYMBOL(vstream_read_raw_buffer),
    SYMBOL(vstream_set_nms_score_threshold),
    SYMBOL(vstream_set_nms_iou_threshold),
    {0},
};

/* HailoRT's constructor makes hailort.log in the working directory and under ~/.hailo, and only
 * this variable stops it. A value that the user has set stands. */
static void silence_log_files(void)
{
    setenv("HAILORT_LOGGER_PATH", "NONE", 0);
}

const char *hailo_load_library(const accel_host *host, const accel_device_info *info,
                               hailo_library *out_library)
{
    static pthread_once_t silenced = PTHREAD_ONCE_INIT;
    pthread_once(&silenced, silence_log_files);

    *out_library = (hailo_library){.host = host};
    const char *name = hailo_library_name(host, info);
    const char *error = accel_load_symbols(host, name, symbols, out_library);
    if (error)
        return error;
    if (out_library->get_library_version(&out_library->release) != HAILO_SUCCESS)
        return host->format(host, "%s does not tell its version", name);
    return NULL;
}

hailo_device_id hailo_id_of(const accel_device_info *info)
{
    hailo_device_id id = {0};
    snprintf(id.id, sizeof id.id, "%s", info->pci);
    return id;
}

hailo_status hailo_ask(const hailo_library *library, const accel_device_info *info,
                       hailo_identity *out_identity, hailo_temperature *out_temperature)
{
    hailo_device_id id = hailo_id_of(info);
    void *device = NULL;
    hailo_status status = library->create_device_by_id(&id, &device);
    if (status != HAILO_SUCCESS)
        return status;
    if (out_identity)
        status = library->identify(device, out_identity);
    if (out_temperature && status == HAILO_SUCCESS)
        status = library->get_chip_temperature(device, out_temperature);
    library->release_device(device);
    return status;
}

const char *hailo_arch_of(const hailo_identity *identity)
{
    if (identity->device_architecture == HAILO_ARCH_HAILO8)
        return "hailo8";
    return identity->device_architecture == HAILO_ARCH_HAILO8L ? "hailo8l" : NULL;
}

hailo_status hailo_get_stream_infos(const hailo_library *library, void *hef,
                                    hailo_vstream_info *out_infos, size_t *count)
{
    hailo_status status = library->hef_get_all_vstream_infos(hef, NULL, out_infos, count);
    if (status != HAILO_SUCCESS || library->release.major > 4 || library->release.minor >= 20)
        return status;
    const size_t old_quant_at = offsetof(hailo_vstream_info, quant_info) - sizeof(uint32_t);
    const size_t old_bytes = old_quant_at + sizeof(hailo_quant_info);
    for (size_t i = *count; i-- > 0;) {
        const char *old = (const char *)out_infos + i * old_bytes;
        hailo_vstream_info info = {0};
        memcpy(&info, old, old_quant_at);
        memcpy(&info.quant_info, old + old_quant_at, sizeof info.quant_info);
        out_infos[i] = info;
    }
    return status;
}

const char *hailo_status_name(const hailo_library *library, hailo_status status)
{
    const char *name = library->get_status_message(status);
    return name ? name : "a status that it has no name for";
}

static const accel_vendor_error errors[] = {
    ACCEL_MEANS(HAILO_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY, "HailoRT ran out of memory"),
    ACCEL_MEANS(HAILO_OUT_OF_HOST_CMA_MEMORY, OUT_OF_MEMORY,
                "the kernel has too little contiguous memory; raise cma= on its command line"),
    ACCEL_MEANS(HAILO_TIMEOUT, TIMEOUT, "the module did not answer in time"),
    ACCEL_MEANS(HAILO_INVALID_DRIVER_VERSION, DEVICE,
                "HailoRT and its kernel driver are of different versions"),
    ACCEL_MEANS(HAILO_INVALID_HEF, BAD_FORMAT,
                "HailoRT refused it: it is damaged, or from a compiler that this release does not "
                "support"),
    ACCEL_MEANS(HAILO_HEF_FILE_CORRUPTED, BAD_FORMAT, "HailoRT found it damaged"),
    ACCEL_MEANS(HAILO_HEF_NOT_SUPPORTED, BAD_FORMAT,
                "it is from a compiler that this HailoRT does not support"),
    ACCEL_MEANS(HAILO_HEF_NOT_COMPATIBLE_WITH_DEVICE, INCOMPATIBLE,
                "it was compiled for another chip"),
    {0},
};

accel_status hailo_check(const hailo_library *library, const char *function, hailo_status status)
{
    return status == HAILO_SUCCESS ? ACCEL_OK
                                   : accel_fail_call(library->host, errors, function, status,
                                                     library->get_status_message(status));
}
