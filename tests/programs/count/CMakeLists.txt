add_executable(count count.c)
target_link_libraries(count PRIVATE accel)
