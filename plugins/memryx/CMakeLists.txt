accel_add_module(memryx plugin.c scan.c nodes.c telemetry.c dfp.c images.c mxpack.c)
