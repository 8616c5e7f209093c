if(ACCEL_OPENCL_INCLUDE_DIR)
  accel_add_simulator(sim-opencl opencl libsimcl.so icd.c objects.c commands.c kernels.c)
  target_include_directories(sim-opencl SYSTEM PRIVATE ${ACCEL_OPENCL_INCLUDE_DIR})
endif()
