add_executable(limits main.c)
target_link_libraries(limits PRIVATE accel)
