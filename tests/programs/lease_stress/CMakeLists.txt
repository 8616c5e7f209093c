add_executable(lease-stress main.c)
target_link_libraries(lease-stress PRIVATE accel)
