add_executable(example-saxpy saxpy.c)
target_link_libraries(example-saxpy PRIVATE accel::accel)
set_target_properties(example-saxpy PROPERTIES OUTPUT_NAME saxpy)
add_example_kernels(saxpy)
