"""Where OpenVINO is installed, and small models in its own format."""

import struct

from support.paths import DOWNLOADS

VENV = DOWNLOADS / "openvino"
PACKAGE = next(VENV.glob("lib/python3*/site-packages/openvino"), VENV / "missing")
HEADERS = PACKAGE / "include"
LIBRARIES = PACKAGE / "libs"

IR = """<?xml version="1.0"?>
<net name="adder" version="11">
<layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="2" element_type="f32"/>
<output><port id="0" precision="FP32" names="x"><dim>2</dim></port></output></layer>
<layer id="1" name="w" type="Const" version="opset1">
<data shape="2" element_type="f32" offset="0" size="8"/>
<output><port id="0" precision="FP32"><dim>2</dim></port></output></layer>
<layer id="2" name="sum" type="Add" version="opset1"><data auto_broadcast="numpy"/>
<input><port id="0"><dim>2</dim></port><port id="1"><dim>2</dim></port></input>
<output><port id="2" precision="FP32" names="y"><dim>2</dim></port></output></layer>
<layer id="3" name="y" type="Result" version="opset1">
<input><port id="0"><dim>2</dim></port></input></layer>
</layers>
<edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
</edges>
</net>
"""


def ir_adder(directory, weights=(10, 20)):
    """Writes a model that adds two weights to its input, and returns its path."""
    (directory / "adder.bin").write_bytes(struct.pack("<2f", *weights))
    if not (directory / "adder.xml").exists():
        (directory / "adder.xml").write_text(IR)
    return directory / "adder.xml"


def library_options():
    """What a program is compiled with to call OpenVINO itself."""
    (library,) = LIBRARIES.glob("libopenvino_c.so.*")
    return [f"-isystem{HEADERS}", library, f"-Wl,-rpath,{LIBRARIES}"]
