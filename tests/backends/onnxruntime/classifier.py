"""Writes resnet18.onnx, from timm's pretrained weights, and photographs of its size as PPM files.

Usage: classifier.py DIRECTORY, which holds scikit-image's wheel, the source of the photographs.
"""

import sys
import tempfile
import zipfile
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageOps
from safetensors.numpy import load_file


def resnet18(weights):
    nodes = []

    def add(op, *inputs, output=None, **attributes):
        nodes.append(helper.make_node(op, inputs, [output or f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolve(x, conv, norm, stride):
        pad = weights[f"{conv}.weight"].shape[-1] // 2
        x = add("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return add("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    x = add("Relu", convolve("image", "conv1", "bn1", 2))
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{n}" for layer in range(1, 5) for n in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = add("Relu", convolve(x, f"{block}.conv1", f"{block}.bn1", stride))
        y = convolve(y, f"{block}.conv2", f"{block}.bn2", 1)
        if stride == 2:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = add("Relu", add("Add", x, y))
    x = add("Flatten", add("GlobalAveragePool", x))
    add("Gemm", x, "fc.weight", "fc.bias", transB=1, output="logits")
    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if name in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


directory = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as cache:
    path = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors", cache_dir=cache)
    onnx.save(resnet18(load_file(path)), directory / "resnet18.onnx")
wheel = next(directory.glob("*.whl"))
with zipfile.ZipFile(wheel) as files:
    for name, source in {"cat": "chelsea", "coffee": "coffee"}.items():
        image = Image.open(files.open(f"skimage/data/{source}.png")).convert("RGB")
        ImageOps.fit(image, (224, 224)).save(directory / f"{name}.ppm")
wheel.unlink()
