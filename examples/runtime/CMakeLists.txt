add_executable(example-runtime main.c stage.c)
target_link_libraries(example-runtime PRIVATE accel::accel)
set_target_properties(example-runtime PROPERTIES OUTPUT_NAME runtime)
add_example_kernels(runtime)
