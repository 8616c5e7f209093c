add_executable(class-loop class_loop.c)
