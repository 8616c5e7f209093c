/* GPUs on the platform bus. The driver tells: a display controller can have a render node too, and
 * the same family's name. */
#include "backend.h"

#include <string.h>

typedef struct gpu_driver {
    const char *driver;
    const char *vendor;
    const char *name;
    const char *hub;  /* how the driver's name starts that makes the render node for it; or NULL */
    const char *node; /* in place of a render node; or NULL */
} gpu_driver;

#define MALI "arm", "Arm Mali GPU"
static const gpu_driver drivers[] = {
    {"panfrost", MALI, NULL, NULL},
    {"panthor", MALI, NULL, NULL},
    {"tyr", MALI, NULL, NULL},
    {"lima", MALI, NULL, NULL},
    {"mali", MALI, NULL, "/dev/mali0"},
    {"mali-utgard", MALI, NULL, "/dev/mali"},
    {"adreno", "qualcomm", "Qualcomm Adreno GPU", "msm", NULL},
    {"kgsl-3d", "qualcomm", "Qualcomm Adreno GPU", NULL, "/dev/kgsl-3d0"},
    {"v3d", "broadcom", "Broadcom VideoCore GPU", NULL, NULL},
    {"vc4_v3d", "broadcom", "Broadcom VideoCore IV GPU", "vc4-drm", NULL},
    {"etnaviv-gpu", "vivante", "Vivante GPU", "etnaviv", NULL},
    {"powervr", "imagination", "Imagination PowerVR GPU", NULL, NULL},
    {"pvrsrvkm", "imagination", "Imagination PowerVR GPU", NULL, NULL},
    {"asahi", "apple", "Apple GPU", NULL, NULL},
};

/* These only spare the rest of the bus a closer look. */
static const char *const candidates[] = {
    "arm,*",      "qcom,adreno*", "qcom,kgsl*", "amd,imageon*", "brcm,*",     "vivante,*", "img,*",
    "apple,agx*", "rockchip,*",   "amlogic,*",  "allwinner,*",  "mediatek,*", "ti,*",      NULL,
};

static bool find_node_of_hub(const accel_host *host, const accel_entry *entry, const char *hub)
{
    const char *const *name = host->list_dir(host, "renderD", "/sys/class/drm");
    while (*name &&
           !accel_starts_with(host->link_name(host, "/sys/class/drm/%s/device/driver", *name), hub))
        name++;
    if (*name)
        generic_own_node(host, entry, host->format(host, "/dev/dri/%s", *name));
    return *name != NULL;
}

static void add_gpu(const accel_host *host, const gpu_driver *driver,
                    const accel_platform_device *device)
{
    /* Vivante's NPUs have its GPUs' driver and compatible string. */
    bool is_npu = strcmp(driver->vendor, "vivante") == 0 && strstr(device->name, ".npu");
    const accel_entry *entry = host->add_platform_entry(
        host, is_npu ? ACCEL_KIND_NPU : ACCEL_KIND_GPU, driver->vendor, device);
    host->set_text(entry, ACCEL_FIELD_NAME, is_npu ? "Vivante NPU" : driver->name);
    if (driver->node)
        generic_own_node(host, entry, driver->node);
    else if (!generic_class_node(host, entry, device->path, "drm", "renderD", "dri/") &&
             !(driver->hub && find_node_of_hub(host, entry, driver->hub)))
        generic_lacks_node(host, entry, "drm");
}

void generic_scan_gpus(const accel_host *host)
{
    const accel_platform_device *device = NULL;
    while ((device = host->platform_next(host, candidates, device)))
        for (size_t i = 0; i < ACCEL_LENGTH_OF(drivers); i++)
            if (accel_same_text(device->driver, drivers[i].driver))
                add_gpu(host, &drivers[i], device);
}
