#include "diagnose.h"

static void examine_backend(const accel_examiner *examiner)
{
    if (examiner->host->entry_count(examiner->host) == 0)
        return;
    cuda_examine_fabric(examiner);
    cuda_examine_masks(examiner);
    cuda_examine_libraries(examiner);
}

const accel_diagnosis_table cuda_diagnosis = {
    .struct_size = sizeof cuda_diagnosis,
    .examine = cuda_examine_card,
    .examine_backend = examine_backend,
};
