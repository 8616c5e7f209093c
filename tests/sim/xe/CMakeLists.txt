accel_add_simulator(sim-xe xe libfake-xe.so batch.c copy_engine.c memory.c node.c query.c queues.c)
