/* What HIP says that one of its devices is. Asking makes no context. */
#ifndef AMD_IDENTITY_H
#define AMD_IDENTITY_H

#include "library.h"

typedef struct amd_identity {
    int32_t device_index;
    const char *pci;  /* as KFD has it, or with function 0; NULL if HIP did not tell */
    const char *uuid; /* NULL if the GPU has none */
} amd_identity;

/* properties may be NULL. */
amd_identity amd_ask_identity(const accel_host *host, const amd_library *hip, int device,
                              const amd_properties *properties);

int amd_function_of(const char *pci);
/* The function that KFD, and HIP from 6.2 on, give the entry: it has the partition ORed in. */
int amd_kfd_function_of(const accel_entry *entry);

#endif
