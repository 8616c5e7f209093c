add_executable(test_endurance main.c)
target_link_libraries(test_endurance PRIVATE accel-unit)
add_test(NAME test_endurance COMMAND test_endurance)
