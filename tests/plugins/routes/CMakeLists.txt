accel_add_test_plugin(routes wide wide.c)
accel_add_test_plugin(routes runner runner.c)
accel_add_test_plugin(routes soc soc.c)
