/* What the simulated driver's two files share. */
#ifndef SIM_OPENCL_ICD_H
#define SIM_OPENCL_ICD_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "sim.h"

#include <CL/cl_icd.h>

extern const cl_icd_dispatch dispatch;

/* Its section in the profile, or -1 after a violation. */
int device_number(cl_device_id device);

/* Ends a clGet*Info. */
cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *out_bytes);

#endif
