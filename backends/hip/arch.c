/* AMD's architecture names: "gfx", the major version in decimal, then one hex digit each for the
 * minor version and the stepping. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>

const char *hip_arch_name(const accel_host *host, unsigned major, unsigned minor, unsigned step)
{
    return host->format(host, "gfx%u%x%x", major, minor, step);
}

/* Read as hex, the digits are in order: 0x908 < 0x90a < 0x942 < 0x1030. */
int64_t hip_arch_rank(const char *arch)
{
    if (strncmp(arch, "gfx", 3) != 0)
        return ACCEL_UNKNOWN;
    const char *digits = arch + 3;
    size_t length = strspn(digits, "0123456789abcdef");
    bool ends = digits[length] == '\0' || digits[length] == ':'; /* "gfx90a:xnack-" */
    if (!ends || length < 3 || length > 4 || strspn(digits, "0123456789") < length - 2)
        return ACCEL_UNKNOWN;
    return strtol(digits, NULL, 16);
}

/* No file says that a GPU is integrated, and memory sizes cannot tell: firmware can set aside more
 * for an APU than most cards have. */
static const int32_t apu_archs[] = {
    0x700,  0x703,  0x705,  0x801,  0x810,  0x902,  0x909,  0x90c,  0x1013, 0x1033,
    0x1035, 0x1036, 0x1037, 0x1103, 0x1150, 0x1151, 0x1152, 0x1153, 0x1170, 0,
};

/* For when KFD does not give the architecture, and for MI300A, which shares gfx942 with MI300X. */
static const int32_t apu_device_ids[] = {
    0x9874, 0x98e4,                 /* Carrizo, Stoney */
    0x15dd, 0x15d8,                 /* Raven, Picasso */
    0x1636, 0x164c, 0x1638, 0x15e7, /* Renoir, Lucienne, Cezanne, Barcelo */
    0x163f, 0x1435,                 /* Van Gogh, Sephiroth */
    0x164d, 0x1681, 0x1506,         /* Rembrandt, Mendocino */
    0x164e, 0x13c0,                 /* Raphael, Granite Ridge */
    0x15bf, 0x15c8, 0x1900, 0x1901, /* Phoenix, Hawk Point */
    0x150e, 0x1586, 0x1114,         /* Strix, Strix Halo, Krackan */
    0x74a0, 0,                      /* MI300A */
};

int hip_is_apu(const char *arch, int32_t pci_device_id)
{
    if (accel_is_among(pci_device_id, apu_device_ids))
        return 1;
    if (!arch)
        return ACCEL_UNKNOWN;
    return accel_is_among(hip_arch_rank(arch), apu_archs);
}
