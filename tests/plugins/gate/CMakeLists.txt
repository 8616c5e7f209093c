# Not a plugin, but built like one: kernels for the cpu backend.
accel_add_test_plugin(gate kernels kernels.c)
accel_add_test_plugin(gate lasting kernels.c)
target_link_options(test-plugin-gate-lasting PRIVATE LINKER:-z,nodelete)
