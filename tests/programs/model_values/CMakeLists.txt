add_executable(model_values main.c)
target_link_libraries(model_values PRIVATE accel)
