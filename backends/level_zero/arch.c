/* What a PCI device id tells. Names are those of `ocloc -device`. */
#include "backend.h"

#include <string.h>

/* In the order of the graphics IP version, which is also the order for "arch>=". */
/* clang-format off */
static const lz_model models[] = {
    {NULL, "gen8", LZ_MODEL_TOO_OLD,
     {{0x0042, 0x004a}, {0x0102, 0x0176}, {0x0402, 0x042e}, {0x0a02, 0x0a2e}, {0x0be0, 0x0bef},
      {0x0c02, 0x0d36}, {0x0f30, 0x0f33}, {0x1602, 0x163e}, {0x22b0, 0x22b3}, {0x2562, 0x2e93},
      {0x3577, 0x358e}, {0x4100, 0x410f}, {0x8108, 0x8109}, {0xa001, 0xa012}}},
    {"skl", "skl", LZ_MODEL_LEGACY, {{0x1902, 0x193d}}},
    {"kbl", "kbl", LZ_MODEL_LEGACY, {{0x5902, 0x593b}, {0x87c0, 0x87c0}}},
    {"cfl", "cfl", LZ_MODEL_LEGACY, {{0x3e90, 0x3ea9}, {0x87ca, 0x87ca}, {0x9b21, 0x9bf6}}},
    {"apl", "apl", LZ_MODEL_LEGACY, {{0x5a84, 0x5a85}}},
    {"glk", "glk", LZ_MODEL_LEGACY, {{0x3184, 0x3185}}},
    {"icllp", "icl", LZ_MODEL_LEGACY, {{0x8a50, 0x8a71}}},
    {"lkf", "lkf", LZ_MODEL_LEGACY, {{0x9840, 0x9841}}},
    {"ehl", "ehl", LZ_MODEL_LEGACY, {{0x4541, 0x4571}, {0x4e51, 0x4e71}}},
    {"tgllp", "tgl", 0, {{0x9a40, 0x9a78}}},
    {"rkl", "rkl", 0, {{0x4c80, 0x4c9a}}},
    {"adl-s", "adl-s", 0, {{0x4680, 0x4693}, {0xa780, 0xa78b}}},
    {"adl-p", "adl-p", 0, {{0x4626, 0x463a}, {0x46a0, 0x46c3}, {0xa720, 0xa721}, {0xa7a0, 0xa7ad}}},
    {"adl-n", "adl-n", 0, {{0x46d0, 0x46d4}}},
    {"dg1", "dg1", LZ_MODEL_DISCRETE, {{0x4905, 0x4909}}},
    {"acm-g10", "dg2", LZ_MODEL_DISCRETE,
     {{0x4f80, 0x4f84}, {0x5690, 0x5692}, {0x56a0, 0x56a2}, {0x56af, 0x56af}, {0x56be, 0x56c0},
      {0x56c2, 0x56c2}}},
    {"acm-g11", "dg2", LZ_MODEL_DISCRETE,
     {{0x4f87, 0x4f88}, {0x5693, 0x5695}, {0x56a5, 0x56a6}, {0x56b0, 0x56b1}, {0x56ba, 0x56bd},
      {0x56c1, 0x56c1}}},
    {"acm-g12", "dg2", LZ_MODEL_DISCRETE,
     {{0x4f85, 0x4f86}, {0x5696, 0x5697}, {0x56a3, 0x56a4}, {0x56b2, 0x56b3}}},
    {"pvc", "pvc", LZ_MODEL_DISCRETE | LZ_MODEL_FLAT,
     {{0x0b69, 0x0b69}, {0x0b6e, 0x0b6e}, {0x0bd0, 0x0bd0}, {0x0bd5, 0x0bdb}}},
    {"pvc-vg", "pvc", LZ_MODEL_DISCRETE | LZ_MODEL_FLAT, {{0x0bd4, 0x0bd4}}},
    {"mtl-u", "mtl", 0, {{0x7d40, 0x7d40}, {0x7d45, 0x7d45}}},
    {"arl-u", "arl", 0, {{0x7d41, 0x7d41}}},
    {"arl-s", "arl", 0, {{0x7d67, 0x7d67}}},
    {"mtl-h", "mtl", 0, {{0x7d55, 0x7d55}, {0x7dd5, 0x7dd5}}},
    {"arl-h", "arl", 0, {{0x7d51, 0x7d51}, {0x7dd1, 0x7dd1}}},
    {"bmg-g21", "bmg", LZ_MODEL_DISCRETE, {{0xe202, 0xe216}}},
    {"bmg-g31", "bmg", LZ_MODEL_DISCRETE, {{0xe220, 0xe223}}},
    {"lnl-m", "lnl", 0, {{0x6420, 0x6420}, {0x64a0, 0x64a0}, {0x64b0, 0x64b0}}},
    {"ptl-h", "ptl", 0, {{0xb080, 0xb08f}, {0xb0a0, 0xb0a0}, {0xb0b0, 0xb0b0}}},
    {"ptl-u", "ptl", 0, {{0xb090, 0xb090}}},
    {"wcl", "ptl", 0, {{0xfd80, 0xfd81}}},
    {"nvl-s", "nvl-s", 0, {{0xd740, 0xd740}, {0xd743, 0xd744}}},
    {"nvl-u", "nvl-s", 0, {{0xd741, 0xd742}, {0xd745, 0xd745}}},
    {"nvl-p", "nvl-p", 0, {{0xd74a, 0xd74b}, {0xd750, 0xd75f}}},
    {"cri", "cri", LZ_MODEL_DISCRETE, {{0x674c, 0x6750}}},
};
/* clang-format on */

const lz_model *lz_model_of(int32_t device_id)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(models); i++) {
        for (size_t k = 0; k < ACCEL_LENGTH_OF(models[i].id_ranges) && models[i].id_ranges[k][0];
             k++) {
            if (device_id >= models[i].id_ranges[k][0] && device_id <= models[i].id_ranges[k][1])
                return &models[i];
        }
    }
    return NULL;
}

bool lz_model_is(int32_t device_id, unsigned trait)
{
    const lz_model *model = lz_model_of(device_id);
    return model && (model->traits & trait);
}

int64_t lz_arch_rank(const char *arch)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(models); i++) {
        if (models[i].arch && strcmp(models[i].arch, arch) == 0)
            return (int64_t)i;
    }
    return ACCEL_UNKNOWN;
}
