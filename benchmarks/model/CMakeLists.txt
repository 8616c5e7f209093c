add_executable(model-scaling scaling.c)
target_link_libraries(model-scaling PRIVATE accel)
# onnx.c needs ONNX Runtime's own header and library, so its suite builds it.
