/* What can be told of a HEF file without HailoRT: whether it is whole, which chip it is for, and
 * which releases take it. It is a big-endian header, a protobuf description, and from version 1 the
 * weights. Nothing here allocates, and every length is checked. */
#ifndef HAILO_HEF_H
#define HAILO_HEF_H

#include <accel/plugin.h>

#define HAILO_RELEASE(major, minor) ((major)*100 + (minor))

enum {
    HAILO_HEF_MAX_HEADER_BYTES = 56,
    /* The last releases of each line whose source the rules here follow. */
    HAILO_LAST_4 = HAILO_RELEASE(4, 23),
    HAILO_LAST_5 = HAILO_RELEASE(5, 2),
    /* In hailo_hef.needs, whose other bits are the oldest release that takes the file. */
    HAILO_HEF_OUTDATED = 1 << 16,
};

typedef struct hailo_hef {
    uint32_t version;
    uint32_t header_bytes; /* where the description starts */
    uint32_t description_bytes;
    uint64_t data_bytes; /* from the first weight to the file's end */
    const char *arch;    /* as Hailo's compiler spells it; NULL for a chip that is not known here */
    uint32_t needs;
    size_t group_count;
    char problem[160]; /* after false */
    uint64_t problem_offset;
} hailo_hef;

/* ---- hef.c ---- */

bool hailo_hef_recognize(const uint8_t *head, size_t head_bytes);

/* head has the file's first HAILO_HEF_MAX_HEADER_BYTES, or all of a shorter file. */
bool hailo_hef_read_header(const uint8_t *head, uint64_t file_bytes, hailo_hef *out_hef);

/* Walks the description_bytes that follow the header, and sets the rest of hef. */
bool hailo_hef_read_description(const uint8_t *description, hailo_hef *hef);

/* ---- rules.c ---- */

/* The chip for a ProtoHEFHwArch, or NULL. */
const char *hailo_hef_chip(uint64_t code);

/* Whether arch is a name that hailo_hef_runs_on knows. */
bool hailo_hef_is_chip(const char *arch);

/* HailoRT's rule for whether a model compiled for one chip loads on another. */
bool hailo_hef_runs_on(const char *model_arch, const char *chip_arch);

/* For hailo_hef.needs. extensions has a bit for each that the file requires, and bit 63 for any
 * that is past that. */
uint32_t hailo_hef_needs(uint32_t version, uint64_t extensions);

/* Whether that release of HailoRT is known to refuse a file with those needs. */
bool hailo_hef_is_refused(uint32_t needs, uint32_t release);
/* If so, why: words that can follow "It", with a sentence in *out_remedy. */
const char *hailo_hef_explain(const accel_host *host, uint32_t needs, uint32_t release,
                              const char **out_remedy);

#endif
