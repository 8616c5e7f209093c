accel_add_module(onnxruntime file.c library.c plugin.c session.c tensors.c)
