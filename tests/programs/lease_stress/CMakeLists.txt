add_executable(lease-stress main.c turns.c)
target_link_libraries(lease-stress PRIVATE accel)
