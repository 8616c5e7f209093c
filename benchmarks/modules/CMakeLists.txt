add_executable(module-load load.c)
target_link_libraries(module-load PRIVATE accel)
