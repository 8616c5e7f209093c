/* SPIR-V and Intel's native binaries, and what runs where. Nothing here needs Intel's headers. */
#ifndef LZ_IMAGES_H
#define LZ_IMAGES_H

#include "../backend.h"

#include <accel/plugin/images.h>

/* A graphics IP version, as Intel's driver packs it. It is a native image's traits; 0 is unknown.
 */
#define LZ_IP(architecture, release, revision)                                                     \
    ((uint32_t)(architecture) << 22 | (uint32_t)(release) << 14 | (uint32_t)(revision))
#define LZ_IP_PARTS(ip) (ip) >> 22, (ip) >> 14 & 0xff, (ip)&0x3f

extern const accel_image_table lz_images;

/* ---- read.c ---- */

bool lz_recognize(const uint8_t *head, size_t head_bytes, const char *name);
void lz_read_images(const accel_reader *reader);

/* ---- rules.c ---- */

/* The name that ocloc has for an IP version, or NULL. */
const char *lz_name_of_ip(uint32_t ip);
/* The IP version for such a name, "20.1.0" or "intel 20.1.0"; else 0. */
uint32_t lz_ip_of(const accel_host *host, const char *arch);

#endif
