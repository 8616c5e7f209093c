if(NOT ACCEL_CUDA_INCLUDE_DIR OR NOT ACCEL_NVML_INCLUDE_DIR)
  return()
endif()

add_library(sim-cuda-objects OBJECT capture.c context.c driver.c enumerate.c graph.c image.c
                                    memory.c model.c module.c stream.c)
set_target_properties(sim-cuda-objects PROPERTIES C_VISIBILITY_PRESET default)
target_include_directories(sim-cuda-objects SYSTEM PRIVATE ${ACCEL_CUDA_INCLUDE_DIR})
target_link_libraries(sim-cuda-objects PRIVATE accel-sim ${CMAKE_DL_LIBS})

# Each library has a folder of its own, so that a test can offer either alone.
foreach(folder cuda cuda-11.4)
  accel_add_simulator(sim-${folder} ${folder} libcuda.so.1)
  target_link_libraries(sim-${folder} PRIVATE sim-cuda-objects)
endforeach()
target_link_options(sim-cuda-11.4 PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cuda-11.4.map)

accel_add_simulator(sim-nvml nvml libnvidia-ml.so.1 model.c nvml.c nvml_status.c)
target_include_directories(sim-nvml SYSTEM PRIVATE ${ACCEL_NVML_INCLUDE_DIR})
target_compile_definitions(sim-nvml PRIVATE NVML_NO_UNVERSIONED_FUNC_DEFS)
