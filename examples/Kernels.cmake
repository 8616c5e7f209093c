# add_example_kernels(NAME) builds NAME.BACKEND beside the programs, from each of kernel.c, .cl, .cu,
# .hip and .comp that the current folder has and that this machine has a compiler for. If there are
# several kernels, their names follow; kernel.comp is then compiled with each defined in capitals.

set(ACCEL_HIP_ARCHS "gfx90a;gfx1030" CACHE STRING "The AMD GPUs that examples are built for")
find_program(ACCEL_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
find_program(ACCEL_HIP_CLANG NAMES amdclang clang PATHS /opt/rocm/bin)
find_program(ACCEL_GLSLANG NAMES glslangValidator glslang)
find_program(ACCEL_SPIRV_LINK spirv-link)

# llvm-spirv reads the bitcode of its own release of clang.
foreach(release RANGE 14 22)
  find_program(ACCEL_SPIRV_CLANG_${release} clang-${release})
  find_program(ACCEL_SPIRV_${release} llvm-spirv-${release})
  if(ACCEL_SPIRV_CLANG_${release} AND ACCEL_SPIRV_${release})
    set(spirv_release ${release})
  endif()
endforeach()

# The compiler is not ours, and may be broken or too old, so its failure does not stop the build.
function(compile_example_kernel name backend source)
  if(NOT EXISTS ${source})
    return()
  endif()
  add_custom_command(OUTPUT ${backend}.tried DEPENDS ${source} VERBATIM
    COMMAND ${ARGN} -o ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}.${backend}
            || ${CMAKE_COMMAND} -E echo "accel: the ${name} example has no kernel for ${backend}"
    COMMAND ${CMAKE_COMMAND} -E touch ${backend}.tried)
  add_custom_target(example-${name}-${backend} ALL DEPENDS ${backend}.tried)
endfunction()

function(add_example_kernels name)
  set(kernel ${CMAKE_CURRENT_SOURCE_DIR}/kernel)
  add_library(example-${name}-cpu MODULE kernel.c)
  target_link_libraries(example-${name}-cpu PRIVATE accel::headers)
  set_target_properties(example-${name}-cpu PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .cpu
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

  if(ACCEL_NVCC) # the fatbin also holds PTX, which the driver compiles for any later card
    compile_example_kernel(${name} cuda ${kernel}.cu ${ACCEL_NVCC} -fatbin -arch=sm_75 ${kernel}.cu)
  endif()
  if(ACCEL_HIP_CLANG)
    list(TRANSFORM ACCEL_HIP_ARCHS PREPEND --offload-arch= OUTPUT_VARIABLE archs)
    compile_example_kernel(${name} hip ${kernel}.hip ${ACCEL_HIP_CLANG} -O2 -x hip --cuda-device-only
                           ${archs} -nogpulib -nogpuinc ${kernel}.hip)
  endif()
  set(glslang ${ACCEL_GLSLANG} --quiet --target-env vulkan1.2 --source-entrypoint main)
  if(ACCEL_GLSLANG AND NOT ARGN)
    compile_example_kernel(${name} vulkan ${kernel}.comp ${glslang} -e ${name} ${kernel}.comp)
  elseif(ACCEL_GLSLANG AND ACCEL_SPIRV_LINK)
    foreach(entry IN LISTS ARGN)
      string(TOUPPER ${entry} macro)
      list(APPEND compile ${glslang} -e ${entry} -D${macro} ${kernel}.comp -o ${entry}.spv &&)
      list(APPEND parts ${entry}.spv)
    endforeach()
    compile_example_kernel(${name} vulkan ${kernel}.comp ${compile}
                           ${ACCEL_SPIRV_LINK} --target-env vulkan1.2 ${parts})
  endif()
  if(spirv_release)
    compile_example_kernel(${name} level_zero ${kernel}.cl
      ${ACCEL_SPIRV_CLANG_${spirv_release}} -O2 -c -target spir64 -emit-llvm -cl-std=CL1.2
      ${kernel}.cl -o kernel.bc && ${ACCEL_SPIRV_${spirv_release}} kernel.bc)
  endif()
endfunction()
