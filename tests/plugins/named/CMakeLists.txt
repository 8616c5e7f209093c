accel_add_test_plugin(named named named.c)
