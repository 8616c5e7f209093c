accel_add_module(hailo plugin.c scan.c images.c library.c)
