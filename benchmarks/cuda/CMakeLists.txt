if(NOT ACCEL_CUDA_INCLUDE_DIR)
  return()
endif()

add_library(cuda-idle-driver MODULE idle_driver.c)
set_target_properties(cuda-idle-driver PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME libcuda.so.1
                      C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks/cuda-idle)
target_link_options(cuda-idle-driver PRIVATE LINKER:-soname,libcuda.so.1)

add_executable(cuda-launch-cost launch_cost.c rig.c)
add_executable(cuda-overhead overhead.c rig.c)
add_executable(cuda-runtime-cost runtime_cost.c rig.c)
foreach(program cuda-launch-cost cuda-overhead cuda-runtime-cost)
  target_include_directories(${program} SYSTEM PRIVATE ${ACCEL_CUDA_INCLUDE_DIR})
  target_link_libraries(${program} PRIVATE accel Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${program} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
endforeach()
