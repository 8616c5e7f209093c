add_executable(model_stall main.c)
target_link_libraries(model_stall PRIVATE accel)
