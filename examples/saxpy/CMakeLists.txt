set(out ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(example-saxpy saxpy.c)
target_link_libraries(example-saxpy PRIVATE accel)
set_target_properties(example-saxpy PROPERTIES OUTPUT_NAME saxpy)

add_library(example-saxpy-cpu MODULE kernel.c)
target_include_directories(example-saxpy-cpu PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(example-saxpy-cpu PROPERTIES
                      PREFIX "" OUTPUT_NAME saxpy SUFFIX .cpu LIBRARY_OUTPUT_DIRECTORY ${out})

configure_file(kernel.cl ${out}/saxpy.opencl COPYONLY)

# add_kernel(BACKEND SOURCE COMMAND...) builds saxpy.BACKEND. The compiler is not ours, and may be
# broken or too old, so its failure does not stop the build.
function(add_kernel backend source)
  add_custom_command(OUTPUT ${backend}.tried DEPENDS ${source} VERBATIM
    COMMAND ${ARGN} -o ${out}/saxpy.${backend} || ${CMAKE_COMMAND} -E echo
            "accel: the saxpy example has no kernel for ${backend}"
    COMMAND ${CMAKE_COMMAND} -E touch ${backend}.tried)
  add_custom_target(example-saxpy-${backend} ALL DEPENDS ${backend}.tried)
endfunction()

# The fatbin also holds PTX, which the driver compiles for any later card.
find_program(ACCEL_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
if(ACCEL_NVCC)
  add_kernel(cuda kernel.cu ${ACCEL_NVCC} -fatbin -arch=sm_75 ${here}/kernel.cu)
endif()

set(ACCEL_HIP_ARCHS "gfx90a;gfx1030" CACHE STRING "The AMD GPUs that examples are built for")
find_program(ACCEL_HIP_CLANG NAMES amdclang clang PATHS /opt/rocm/bin)
if(ACCEL_HIP_CLANG)
  list(TRANSFORM ACCEL_HIP_ARCHS PREPEND --offload-arch= OUTPUT_VARIABLE archs)
  add_kernel(hip kernel.hip ${ACCEL_HIP_CLANG} -O2 -x hip --cuda-device-only ${archs}
             -nogpulib -nogpuinc ${here}/kernel.hip)
endif()

# llvm-spirv reads the bitcode of its own release of clang.
foreach(release RANGE 14 22)
  find_program(ACCEL_SPIRV_CLANG_${release} clang-${release})
  find_program(ACCEL_SPIRV_${release} llvm-spirv-${release})
  if(ACCEL_SPIRV_CLANG_${release} AND ACCEL_SPIRV_${release})
    add_kernel(level_zero kernel.cl
      ${ACCEL_SPIRV_CLANG_${release}} -O2 -c -target spir64 -emit-llvm -cl-std=CL1.2
      ${here}/kernel.cl -o kernel.bc && ${ACCEL_SPIRV_${release}} kernel.bc)
    break()
  endif()
endforeach()
