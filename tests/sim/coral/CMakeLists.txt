accel_add_simulator(sim-edgetpu edgetpu libedgetpu.so.1 edgetpu.c delegate.c)
target_compile_options(sim-edgetpu PRIVATE -Wno-missing-prototypes)
