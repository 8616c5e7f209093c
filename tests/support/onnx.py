"""Writes small ONNX models with no package, and says where ONNX Runtime is installed."""

from support.paths import BUILD, DOWNLOADS, SOURCE

CONDA = DOWNLOADS / "onnxruntime"
HEADERS = CONDA / "include" / "onnxruntime" / "core" / "session"
VENV = DOWNLOADS / "onnx"
CLASSIFIER = DOWNLOADS / "classifier"
TYPES = {"float32": 1, "uint8": 2, "int32": 6, "int64": 7, "string": 8, "bool": 9, "float16": 10}


def compile_example(program):
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include", f"-isystem{HEADERS}"]
    flags += [f"-L{BUILD}/lib", f"-L{CONDA}/lib", f"-Wl,-rpath,{BUILD}/lib:{CONDA}/lib"]
    sources = (SOURCE / "examples" / "onnxruntime").glob("*.c")
    return ["gcc", *flags, *sources, "-laccel", "-lonnxruntime", "-o", program]


def varint(value):
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7) if value > 0x7F else bytes([value])


def field(number, value):
    if isinstance(value, int):
        return varint(number * 8) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number * 8 + 2) + varint(len(data)) + data


def value_info(name, type_name, shape):
    """A dimension is a number, or a name to leave it open. None leaves the rank open too."""
    sizes = b"".join(field(1, field(1 if isinstance(n, int) else 2, n)) for n in shape or ())
    tensor = field(1, TYPES[type_name]) + (b"" if shape is None else field(2, sizes))
    return field(1, name) + field(2, field(1, tensor))


def onnx_model(nodes, inputs, outputs):
    """nodes are (operator, "inputs", "outputs"); the tensors, (name, type, shape)."""
    graph = b""
    for operator, sources, results in nodes:
        names = [field(1, n) for n in sources.split()] + [field(2, n) for n in results.split()]
        graph += field(1, b"".join(names) + field(4, operator))
    graph += field(2, "test")
    graph += b"".join(field(11, value_info(*tensor)) for tensor in inputs)
    graph += b"".join(field(12, value_info(*tensor)) for tensor in outputs)
    return field(1, 8) + field(7, graph) + field(8, field(2, 17))


def doubler(shape=(1, 4), type_name="float32"):
    return onnx_model([("Add", "x x", "y")], [("x", type_name, shape)], [("y", type_name, shape)])
