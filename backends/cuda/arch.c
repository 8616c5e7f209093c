/* Compute capabilities. No file of the driver gives one, but each chip has a block of PCI ids. */
#include "backend.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct chip_range {
    uint16_t first_id;
    uint16_t last_id;
    uint8_t capability; /* ten times the major number plus the minor */
    bool integrated;
} chip_range;

static const chip_range chips[] = {
    {0x0fc0, 0x0fff, 30, false},  /* GK107 */
    {0x1000, 0x102c, 35, false},  /* GK110 */
    {0x102d, 0x102d, 37, false},  /* GK210, the Tesla K80 */
    {0x102e, 0x103f, 35, false},  /* GK110 */
    {0x1180, 0x11ff, 30, false},  /* GK104, GK106 */
    {0x1280, 0x12bf, 35, false},  /* GK208 */
    {0x1340, 0x13bf, 50, false},  /* GM108, GM107 */
    {0x13c0, 0x143f, 52, false},  /* GM204, GM206 */
    {0x15f0, 0x15ff, 60, false},  /* GP100 */
    {0x1600, 0x167f, 52, false},  /* GM204 */
    {0x1700, 0x173f, 60, false},  /* GP100 */
    {0x1740, 0x17bf, 50, false},  /* GM108, GM107 */
    {0x17c0, 0x17ff, 52, false},  /* GM200 */
    {0x1b00, 0x1d7f, 61, false},  /* GP102 to GP108 */
    {0x1d80, 0x1dff, 70, false},  /* GV100 */
    {0x1e00, 0x1fff, 75, false},  /* TU102 to TU117 */
    {0x2080, 0x20ff, 80, false},  /* GA100 */
    {0x2180, 0x21ff, 75, false},  /* TU116 */
    {0x2200, 0x227f, 86, false},  /* GA102 */
    {0x2300, 0x23ff, 90, false},  /* GH100; in a GH200 too it has memory of its own */
    {0x2400, 0x25ff, 86, false},  /* GA103 to GA107 */
    {0x2680, 0x28ff, 89, false},  /* AD102 to AD107 */
    {0x2900, 0x29ff, 100, false}, /* GB100, GB102 */
    {0x2b00, 0x2b00, 110, true},  /* GB10B, Jetson Thor; sm_101 before CUDA 13 */
    {0x2b80, 0x2dff, 120, false}, /* GB202 to GB207 */
    {0x2e00, 0x2e3f, 121, true},  /* GB20B, sold as GB10 */
    {0x2f00, 0x2f7f, 120, false}, /* GB205 */
    {0x3180, 0x323f, 103, false}, /* GB110, GB112 */
};

void cuda_identify_chip(const accel_host *host, const accel_entry *card)
{
    for (const chip_range *chip = chips; chip < chips + ACCEL_LENGTH_OF(chips); chip++) {
        if (card->pci_device_id < chip->first_id || card->pci_device_id > chip->last_id)
            continue;
        host->set_text(card, ACCEL_FIELD_ARCH, host->format(host, "sm_%d", chip->capability));
        if (chip->integrated)
            cuda_share_host_memory(host, card);
        else
            host->set_number(card, ACCEL_FIELD_INTEGRATED, 0);
    }
}

/* Takes "sm_89", "compute_89" and "8.9". The suffix of "sm_90a" or "sm_100f" marks code, not
 * another chip. */
int64_t cuda_arch_rank(const char *arch)
{
    bool dotted = !accel_starts_with(arch, "sm_") && !accel_starts_with(arch, "compute_");
    const char *digits = dotted ? arch : strchr(arch, '_') + 1;
    size_t length = strspn(digits, "0123456789");
    if (length == 0 || length > 3)
        return ACCEL_UNKNOWN;
    int64_t rank = strtol(digits, NULL, 10);
    const char *rest = digits + length;
    if (dotted) {
        if (rest[0] != '.' || !isdigit((unsigned char)rest[1]))
            return ACCEL_UNKNOWN;
        rank = rank * 10 + (rest[1] - '0');
        rest += 2;
    }
    if (*rest == 'a' || *rest == 'f')
        rest++;
    return *rest || rank < 10 ? ACCEL_UNKNOWN : rank;
}
