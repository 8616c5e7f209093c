accel_add_test_plugin(sleepy sleepy sleepy.c)
