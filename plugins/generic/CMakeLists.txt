accel_add_module(generic plugin.c scan.c)
