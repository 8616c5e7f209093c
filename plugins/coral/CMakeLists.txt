accel_add_module(coral plugin.c scan.c telemetry.c)
