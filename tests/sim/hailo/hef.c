/* Reads the files of tests/support/hef.py, whose network is a few lines of text. */
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t word_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static uint32_t crc32(const uint8_t *bytes, size_t count)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < count * 8; i++)
        crc = crc >> 1 ^ ((crc ^ bytes[i / 8] >> i % 8) & 1 ? 0xedb88320 : 0);
    return ~crc;
}

static void read_line(const char *line, hailo_hef hef)
{
    hailo_vstream_info_t info = {0};
    int direction = 0;
    int type = 0;
    int order = 0;
    if (sscanf(line, "network %d %d %d", &hef->hw_arch, &hef->id, &hef->groups) == 3 ||
        sscanf(line, "stream %d %127s %d %d %u %u %u %f %f", &direction, info.name, &type, &order,
               &info.shape.height, &info.shape.width, &info.shape.features, &info.quant_info.qp_zp,
               &info.quant_info.qp_scale) != 9)
        return;
    info.direction = direction;
    info.format.type = type;
    info.format.order = order == 22 ? ORDER_NMS : order;
    hef->infos[hef->count++] = info;
}

/* Of the checksums, only that of version 1 is simulated. */
hailo_status hailo_create_hef_buffer(hailo_hef *hef, const void *buffer, size_t size)
{
    SIM_ENTER(hailo_status);
    const uint8_t *data = buffer;
    const char *text = memmem(data, size, "network ", 8);
    const char *end = memmem(data, size, "\nend", 4);
    if (!text || !end) {
        sim_violation("HailoRT was given a file whose header shows that it is not whole");
        return HEF_STATUS(91);
    }
    uint32_t version = word_at(data + 4);
    if (version > (SINCE(21) ? 3 : SINCE(20) ? 2 : 1))
        return HEF_STATUS(92);
    if (version == 1 && crc32(data + 28, size - 28) != word_at(data + 12))
        return HEF_STATUS(91);
    *hef = calloc(1, sizeof **hef);
    (*hef)->data = data;
    char *lines = strndup(text, (size_t)(end - text));
    for (char *rest = lines; rest;)
        read_line(strsep(&rest, "\n"), *hef);
    free(lines);
    return HAILO_SUCCESS;
}

hailo_status hailo_release_hef(hailo_hef hef)
{
    SIM_ENTER(hailo_status);
    free(hef);
    return HAILO_SUCCESS;
}

hailo_status hailo_hef_get_all_vstream_infos(hailo_hef hef, const char *name,
                                             hailo_vstream_info_t *vstream_infos,
                                             size_t *vstream_infos_count)
{
    SIM_ENTER(hailo_status);
    size_t room = *vstream_infos_count;
    *vstream_infos_count = hef->count;
    if (name || room < hef->count)
        return name ? HAILO_NOT_FOUND : HAILO_INSUFFICIENT_BUFFER;
    memcpy(vstream_infos, hef->infos, hef->count * sizeof *vstream_infos);
    return HAILO_SUCCESS;
}
