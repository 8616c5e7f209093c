if(NOT ACCEL_CUDA_INCLUDE_DIR OR NOT ACCEL_NVML_INCLUDE_DIR)
  return()
endif()

# Each library has a folder of its own, so that a test can offer either alone.
accel_add_simulator(sim-cuda cuda libcuda.so.1 driver.c enumerate.c model.c)
target_include_directories(sim-cuda SYSTEM PRIVATE ${ACCEL_CUDA_INCLUDE_DIR})
target_link_libraries(sim-cuda PRIVATE ${CMAKE_DL_LIBS})

accel_add_simulator(sim-nvml nvml libnvidia-ml.so.1 model.c nvml.c nvml_status.c)
target_include_directories(sim-nvml SYSTEM PRIVATE ${ACCEL_NVML_INCLUDE_DIR})
target_compile_definitions(sim-nvml PRIVATE NVML_NO_UNVERSIONED_FUNC_DEFS)
