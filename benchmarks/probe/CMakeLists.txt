add_executable(helper-cost helper_cost.c)
target_link_libraries(helper-cost PRIVATE accel)
