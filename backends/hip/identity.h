/* What HIP says that one of its devices is. Asking makes no context. */
#ifndef HIP_IDENTITY_H
#define HIP_IDENTITY_H

#include "library.h"

typedef struct hip_identity {
    int32_t device_index;
    const char *pci;  /* as KFD has it, or with function 0; NULL if HIP did not tell */
    const char *uuid; /* NULL if the GPU has none */
} hip_identity;

/* properties may be NULL. */
hip_identity hip_ask_identity(const accel_host *host, const hip_library *hip, int device,
                              const hip_properties *properties);

int hip_function_of(const char *pci);
/* The function that KFD, and HIP from 6.2 on, give the entry: it has the partition ORed in. */
int hip_kfd_function_of(const accel_entry *entry);

#endif
