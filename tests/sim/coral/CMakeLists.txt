# Each has a folder, so that a test can take the real TensorFlow Lite with the simulated libedgetpu.
accel_add_simulator(sim-edgetpu edgetpu libedgetpu.so.1 edgetpu.c real_delegate.c)
accel_add_simulator(sim-tflite tflite libtensorflowlite_c.so tflite.c)
target_link_libraries(sim-edgetpu PRIVATE ${CMAKE_DL_LIBS})
foreach(target sim-edgetpu sim-tflite)
  target_compile_options(${target} PRIVATE -Wno-missing-prototypes)
endforeach()
