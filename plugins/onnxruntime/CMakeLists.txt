accel_add_module(onnxruntime device.c library.c model.c onnx.c plugin.c attach.c tensors.c)
