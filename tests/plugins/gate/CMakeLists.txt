# Not a plugin, but built like one: kernels for the cpu backend.
accel_add_test_plugin(gate kernels kernels.c)
