# OpenVINO, with its C headers, and its Python binding to write a model in its own format. The
# models and their reference results come from onnxruntime.sh.
python_env openvino 'openvino==2026.5.*'
