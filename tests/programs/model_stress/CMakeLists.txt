add_executable(model_stress main.c)
target_link_libraries(model_stress PRIVATE accel)
