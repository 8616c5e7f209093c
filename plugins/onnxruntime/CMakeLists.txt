accel_add_module(onnxruntime device.c library.c model.c onnx.c plugin.c scan.c tensors.c)
