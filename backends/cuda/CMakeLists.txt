accel_add_module(cuda arch.c census.c entries.c handover.c install.c mask.c mig.c nodes.c
                 platform.c plugin.c scan.c visibility.c)
target_sources(accel-cuda PRIVATE diagnosis/card.c diagnosis/libraries.c diagnosis/masks.c)
target_sources(accel-cuda PRIVATE images/advice.c images/code.c images/fatbin.c images/program.c
               images/releases.c images/rules.c images/table.c)

set(toolkit_headers $ENV{CUDA_HOME}/include /usr/local/cuda/include /opt/cuda/include)
accel_find_header(ACCEL_CUDA_INCLUDE_DIR cuda cuda.h ${toolkit_headers})
if(NOT ACCEL_CUDA_INCLUDE_DIR)
  return()
endif()
target_sources(accel-cuda PRIVATE failures.c library.c nvlink.c probe.c probe_driver.c
  probe_nvml.c telemetry.c
  compute/device.c compute/event.c compute/identity.c compute/image.c compute/memory.c
  compute/module.c compute/parameters.c compute/queue.c compute/scope.c compute/test_kernels.c)
target_include_directories(accel-cuda SYSTEM PRIVATE ${ACCEL_CUDA_INCLUDE_DIR})
target_compile_definitions(accel-cuda PRIVATE HAVE_CUDA_H)

# A minimal toolkit has cuda.h without nvml.h.
find_path(ACCEL_NVML_INCLUDE_DIR nvml.h PATHS ${toolkit_headers} ${ACCEL_HEADER_DIRS})
if(NOT ACCEL_NVML_INCLUDE_DIR)
  message(STATUS "accel: nvml.h was not found, so cuda uses its own declarations of NVML")
  return()
endif()
target_include_directories(accel-cuda SYSTEM PRIVATE ${ACCEL_NVML_INCLUDE_DIR})
target_compile_definitions(accel-cuda PRIVATE HAVE_NVML_H)
