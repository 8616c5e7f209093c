add_executable(example-runtime main.c transformer.c weights.c)
target_link_libraries(example-runtime PRIVATE accel::accel m)
set_target_properties(example-runtime PROPERTIES OUTPUT_NAME runtime)

# The program ships whichever images this machine can make. The sources need no compiler here.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/runtime-kernels)
add_example_kernels(runtime embed norm_rms multiply remember attend gate choose)
target_compile_options(example-runtime-cpu PRIVATE -O3)
target_link_libraries(example-runtime-cpu PRIVATE m)

# kernel.cl is CUDA and HIP too. A name's ending says how to compile it.
configure_file(kernel.cl ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/runtime.cl COPYONLY)
configure_file(kernel.cl ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/runtime.cu COPYONLY)
if(ACCEL_NVCC)
  set(source ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/runtime.cu)
  compile_example_kernel(runtime cuda ${source} ${ACCEL_NVCC} -fatbin -arch=sm_75 ${source})
endif()
