/* CUDA's releases, from its release notes and the PTX manual's history. */
#include "images.h"

static const struct {
    int16_t release;
    int16_t isa;
    int16_t branch;
} releases[] = {
    {700, 402, 346},  {705, 403, 352},  {800, 500, 367},  {900, 600, 384},  {901, 601, 390},
    {902, 602, 396},  {1000, 603, 410}, {1001, 604, 418}, {1002, 605, 440}, {1100, 700, 450},
    {1101, 701, 455}, {1102, 702, 460}, {1103, 703, 465}, {1104, 704, 470}, {1105, 705, 495},
    {1106, 706, 510}, {1107, 707, 515}, {1108, 708, 520}, {1200, 800, 525}, {1201, 801, 530},
    {1202, 802, 535}, {1203, 803, 545}, {1204, 804, 550}, {1205, 805, 555}, {1206, 805, 560},
    {1207, 806, 565}, {1208, 807, 570}, {1209, 808, 575}, {1300, 900, 580}, {1301, 901, 590},
    {1302, 902, 595},
};

static const struct {
    int16_t capability;
    int16_t release;
} first_releases[] = {
    {70, 900},   {72, 901},   {75, 1000},  {80, 1100},  {86, 1101},
    {87, 1104},  {88, 1300},  {89, 1108},  {90, 1108},  {100, 1208},
    {101, 1208}, {103, 1209}, {110, 1300}, {120, 1208}, {121, 1209},
};

int cuda_release_of_isa(int isa)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(releases); i++)
        if (releases[i].isa >= isa)
            return releases[i].release;
    return isa + RELEASE(4, 0); /* as the two have run side by side since CUDA 11 */
}

int cuda_release_of_branch(int64_t branch)
{
    int release = 0;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(releases) && releases[i].branch <= branch; i++)
        release = releases[i].release;
    /* A later branch supports a release that is not known here. */
    return branch > releases[ACCEL_LENGTH_OF(releases) - 1].branch ? 0 : release;
}

int cuda_branch_of_release(int release)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(releases); i++)
        if (releases[i].release >= release)
            return releases[i].branch;
    return 0;
}

int cuda_first_release_for(int capability)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(first_releases); i++)
        if (first_releases[i].capability == capability)
            return first_releases[i].release;
    return 0;
}

bool cuda_is_dropped(int capability)
{
    return capability < 75;
}
