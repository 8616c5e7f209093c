/* AMD's formats of device code, and what runs where. Nothing here needs AMD's headers. */
#ifndef HIP_IMAGES_H
#define HIP_IMAGES_H

#include "../backend.h"

#include <accel/plugin/images.h>

#define HIP_SPIRV "amdgcnspirv"
#define HIP_KERNEL_FILE "kernel-file"

/* What accel_image.traits holds: the versions of the code object and of its compressed bundle, each
 * 0 if there is none. */
#define HIP_TRAITS(object, bundle) ((uint32_t)(object) | (uint32_t)(bundle) << 8)
#define HIP_OBJECT_VERSION(image) ((int)((image)->traits & 0xff))
#define HIP_BUNDLE_VERSION(image) ((int)((image)->traits >> 8))

extern const accel_image_table hip_images;

/* ---- bundle.c ---- */

bool hip_recognize(const uint8_t *head, size_t head_bytes, const char *name);
void hip_read_images(const accel_reader *reader);
/* For a file that is one bundle: a reader of all of it, unpacked if need be; or NULL. */
const accel_reader *hip_unpack_bundle(const accel_reader *reader);

/* ---- object.c ---- */

enum {
    HIP_ELF_MACHINE = 224
};

/* Completes an image that has its arch, and adds it. */
bool hip_add_image(const accel_reader *reader, accel_image image, int object_version,
                   int bundle_version);
int hip_object_version(const uint8_t *elf_header);
void hip_read_object(const accel_reader *reader);

/* ---- tensile.c ---- */

size_t hip_kernel_directory(const char *path, char out_arch[ACCEL_ARCH_BYTES]);
/* If reader is rocBLAS, has its kernel files read too. */
void hip_add_kernel_directories(const accel_reader *reader);
/* Whether these are hipBLASLt's kernel files, which its callers can do without. */
bool hip_is_optional_directory(const char *path);

/* ---- rules.c, advice.c ---- */

/* A target id, such as "gfx90a:sramecc+:xnack-". A feature is '+', '-', or 0 if it is not given. */
typedef struct hip_target_id {
    char processor[ACCEL_ARCH_BYTES];
    char xnack;
    char sramecc;
} hip_target_id;

typedef struct hip_rules {
    hip_target_id device; /* as the runtime sees it; with no processor if that is not known */
    const char *hardware; /* the real processor, if an override hides it */
    int release;          /* an HIP_RELEASE, or 0 */
    bool is_described;
} hip_rules;

/* Why an image cannot be used, from the nearest miss to the farthest. */
typedef enum hip_obstacle {
    HIP_NO_OBSTACLE,
    HIP_FEATURE_UNKNOWN,
    HIP_NEEDS_NEWER_RUNTIME,
    HIP_FEATURE_DIFFERS,
    HIP_OTHER_PROCESSOR,
} hip_obstacle;

/* False if text has a feature that is not known. */
bool hip_parse_target_id(const char *text, hip_target_id *out_id);
/* The oldest HIP_RELEASE that can load an image, or 0; and which of its traits needs that. */
int hip_release_for(const accel_image *image, const char **out_trait);
/* The image of the container that comes nearest to being usable. */
const accel_image *hip_nearest(const hip_rules *rules, const accel_container *container,
                               hip_obstacle *out_obstacle);
accel_status hip_aim(const accel_host *host, accel_target *target);
accel_verdict hip_fit(const accel_target *target, const accel_container *container);
void hip_conclude(const accel_host *host, const accel_target *target,
                  const accel_container *example, accel_judgement *judgement);

#endif
