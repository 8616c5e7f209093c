accel_add_module(hailo plugin.c scan.c diagnose.c release.c library.c probe.c holders.c
                 hef.c images.c model.c streams.c)
target_link_libraries(accel-hailo PRIVATE Threads::Threads)
