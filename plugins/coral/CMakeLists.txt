accel_add_module(coral plugin.c scan.c diagnose.c telemetry.c
                 library.c probe.c tflite.c images.c device.c model.c)
target_link_libraries(accel-coral PRIVATE Threads::Threads)
