accel_add_module(hailo plugin.c scan.c library.c)
