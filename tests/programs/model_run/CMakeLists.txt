add_executable(model_run main.c)
target_link_libraries(model_run PRIVATE accel)
