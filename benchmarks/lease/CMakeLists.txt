add_executable(lease-cost lease_cost.c)
target_link_libraries(lease-cost PRIVATE accel)
