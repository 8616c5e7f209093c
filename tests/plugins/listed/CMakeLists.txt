accel_add_test_plugin(listed listed listed.c)
