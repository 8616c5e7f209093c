/* What can be told of a HEF file without HailoRT: whether it is whole, and which chip it is for.
 * It is a big-endian header, a protobuf description, and from version 1 the weights. Nothing here
 * allocates, and every length is checked. */
#ifndef HAILO_HEF_H
#define HAILO_HEF_H

#include <accel/plugin.h>

enum {
    HAILO_HEF_MAX_HEADER_BYTES = 56
};

typedef struct hailo_hef {
    uint32_t version;
    uint32_t header_bytes; /* where the description starts */
    uint32_t description_bytes;
    const char *arch;  /* as Hailo's compiler spells it; NULL for a chip that is not known here */
    char problem[160]; /* after false */
    uint64_t problem_offset;
} hailo_hef;

bool hailo_hef_recognize(const uint8_t *head, size_t head_bytes);

/* head has the file's first HAILO_HEF_MAX_HEADER_BYTES, or all of a shorter file. */
bool hailo_hef_read_header(const uint8_t *head, uint64_t file_bytes, hailo_hef *out_hef);

/* Walks the description_bytes that follow the header, and sets arch. */
bool hailo_hef_read_description(const uint8_t *description, hailo_hef *hef);

/* Whether arch is a name that hailo_hef_runs_on knows. */
bool hailo_hef_is_chip(const char *arch);

/* HailoRT's rule for whether a model compiled for one chip loads on another. */
bool hailo_hef_runs_on(const char *model_arch, const char *chip_arch);

#endif
