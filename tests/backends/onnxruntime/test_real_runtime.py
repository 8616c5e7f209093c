"""Models on the real ONNX Runtime."""

import json
import struct

import pytest

from support.machine import run
from support.models import NHWC, OWN_TYPE, UINT8, Tensor, floats, run_models
from support.onnx import CLASSIFIER, CONDA, HEADERS, VENV, doubler, onnx_model
from support.paths import BUILD, SOURCE, require

pytestmark = pytest.mark.integration

REFERENCE = """
import json, sys, numpy, onnxruntime
from PIL import Image
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
mean, std = (numpy.array(text.split(), numpy.float32) for text in sys.argv[2:4])
images = [(numpy.asarray(Image.open(path), numpy.float32) - mean) / std for path in sys.argv[4:]]
frames = [{"image": image.transpose(2, 0, 1)[None].copy()} for image in images]
print(json.dumps([session.run(None, frame)[0][0].tolist() for frame in frames]))
"""
PHOTOGRAPHS = [CLASSIFIER / "cat.ppm", CLASSIFIER / "coffee.ppm"]
CATS = range(281, 286)
CUPS_OF_COFFEE = (967, 968)


@pytest.fixture
def env():
    require(VENV.exists() and HEADERS.exists(), "ONNX Runtime")
    return {"VIRTUAL_ENV": VENV, "ACCEL_BACKENDS": "onnxruntime"}


@pytest.fixture
def try_models(tmp_path, env):
    def attempt(*models, frames=(), **options):
        paths = [tmp_path / f"{i}.onnx" for i in range(len(models))]
        for path, model in zip(paths, models, strict=True):
            path.write_bytes(model)
        outcomes = run_models(paths, frames, **{"select": "npu else cpu", "env": env} | options)
        assert outcomes[0].stderr == ""
        return outcomes if len(models) > 1 else outcomes[0]

    return attempt


def test_the_declarations_match_the_vendors_header(tmp_path, env):
    source = tmp_path / "check.c"
    source.write_text("""
        #include <onnxruntime_c_api.h>
        #include "library.h"
        #define FUNCTION(slot, result, name, parameters) \\
            _Static_assert(offsetof(OrtApi, name) == slot * sizeof(void *), #name); \\
            _Static_assert(_Generic(((OrtApi *)0)->name, result (*) parameters: 1), #name);
        #define CONSTANT(name, value) _Static_assert(name == value, #name);
        ORT_FUNCTIONS(FUNCTION)
        ORT_RECENT_FUNCTIONS(FUNCTION)
        ORT_CONSTANTS(CONSTANT)

        #include <vulkan/vulkan_core.h>
        #include "vulkan.h"
        #define SAME(ours, member, theirs, their_member, type) \\
            _Static_assert(sizeof(ours) == sizeof(theirs), #ours); \\
            _Static_assert(offsetof(ours, member) == offsetof(theirs, their_member), #member); \\
            _Static_assert((int)VULKAN_##type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, #type);
        #define VULKAN_PCI_BUS_INFO_PROPERTIES_EXT VULKAN_PCI_BUS_INFO_PROPERTIES
        SAME(vulkan_properties, next, VkPhysicalDeviceProperties2, pNext, PROPERTIES_2)
        SAME(vulkan_ids, device_uuid, VkPhysicalDeviceIDProperties, deviceUUID, ID_PROPERTIES)
        SAME(vulkan_bus, function, VkPhysicalDevicePCIBusInfoPropertiesEXT, pciFunction,
             PCI_BUS_INFO_PROPERTIES_EXT)
        _Static_assert((int)VULKAN_INCOMPLETE == VK_INCOMPLETE, "VK_INCOMPLETE");
    """)
    run(["cc", "-fsyntax-only", f"-I{HEADERS}", f"-I{SOURCE}/plugins/onnxruntime", source])


def test_a_classifier_gives_exactly_what_the_runtime_gives_directly():
    require(CLASSIFIER.exists(), "the classifier")
    model, mean, std = CLASSIFIER / "resnet18.onnx", "123.675 116.28 103.53", "58.395 57.12 57.375"
    direct = run([VENV / "bin" / "python", "-c", REFERENCE, model, mean, std, *PHOTOGRAPHS])
    (outcome,) = run_models(
        [model],
        [path.read_bytes()[-224 * 224 * 3 :] for path in PHOTOGRAPHS],
        env={"VIRTUAL_ENV": VENV, "ACCEL_BACKENDS": "onnxruntime"},
        settings=["onnxruntime.threads=1"],
        select="cpu",
        input_type=UINT8,
        input_layout=NHWC,
        mean=mean,
        std=std,
    )
    assert outcome.inputs == [Tensor("image", "float32", "nchw", (1, 3, 224, 224))]
    assert [frame.outputs[0] for frame in outcome.frames] == json.loads(direct.stdout)


def test_the_streaming_example_classifies_photographs(env):
    require(CLASSIFIER.exists(), "the classifier")
    result = run([BUILD / "examples" / "stream_model", CLASSIFIER / "resnet18", *PHOTOGRAPHS], env)
    cat, coffee = (int(line.split("on cpu:0: class ")[1]) for line in result.stdout.splitlines())
    assert cat in CATS and coffee in CUPS_OF_COFFEE
    assert "npu" in result.stderr  # the fall-back is not silent


@pytest.mark.parametrize("how", [{}, {"single": 1}, {"memory": 1}, {"select": "onnxruntime"}])
def test_each_way_in(try_models, how):
    outcome = try_models(doubler(), frames=[floats([n, 1, 2, 3]) for n in range(20)], **how)
    assert [frame.outputs for frame in outcome.frames] == [[[2 * n, 2, 4, 6]] for n in range(20)]


def test_condas_build_on_the_loaders_path(try_models):
    env = {"LD_LIBRARY_PATH": CONDA / "lib", "ACCEL_BACKENDS": "onnxruntime"}
    env["ASAN_OPTIONS"] = "detect_leaks=0"  # this build's cpuinfo leaks 32 bytes as it starts
    assert try_models(doubler(), frames=[floats([1] * 4)], env=env).frames[0].outputs == [[2] * 4]


def test_several_inputs_and_outputs_of_several_types(try_models):
    model = onnx_model(
        [("Gather", "table at", "picked"), ("IsNaN", "table", "nan"), ("Identity", "at", "same")],
        [("table", "float16", [3]), ("at", "int64", [])],
        [("picked", "float16", []), ("nan", "bool", [3]), ("same", "int64", [])],
    )
    frames = [[struct.pack("<3e", 0.5, float("nan"), 7), struct.pack("<q", n)] for n in (2, 9, 0)]
    outcome = try_models(model, frames=frames, input_type=OWN_TYPE)
    expected = [[[7], [0, 1, 0], [2]], [], [[0.5], [0, 1, 0], [0]]]
    assert [frame.outputs for frame in outcome.frames] == expected
    assert "out of data bounds" in outcome.errors[0].message
    assert outcome.devices[0].failure == ""


def test_an_output_that_is_also_an_input(try_models):
    tensor = ("x", "float32", [2])
    model = onnx_model([("Neg", "x", "y")], [tensor], [("y", "float32", [2]), tensor])
    outcome = try_models(model, frames=[floats([1, 2]), floats([3, 4])], single=1)
    assert [frame.outputs for frame in outcome.frames] == [[[-1, -2], [1, 2]], [[-3, -4], [3, 4]]]


def test_an_output_that_is_folded_to_a_constant(try_models):
    outputs = [("y", "float32", [2]), ("size", "int64", [1])]
    model = onnx_model(
        [("Neg", "x", "y"), ("Shape", "x", "size")], [("x", "float32", [2])], outputs
    )
    assert try_models(model, frames=[floats([1, 2])]).frames[0].outputs == [[-1, -2], [2]]


def test_open_dimensions(try_models):
    model = doubler(["batch", 3, "height", "width"])
    assert try_models(model).inputs == [Tensor("x", "float32", "nchw", (1, 3, -1, -1))]
    outcome = try_models(model, settings=["ONNXRuntime.Shape = 2 x 3 x 5 x 6"])
    assert outcome.inputs == [Tensor("x", "float32", "nchw", (2, 3, 5, 6))]
    assert outcome.outputs == [Tensor("y", "float32", "plain", (2, 3, 5, 6))]


def test_a_shape_for_dimensions_that_share_a_name(try_models):
    outcome = try_models(doubler(["None", "None"]), settings=["onnxruntime.shape=2x3"])
    assert outcome.inputs == [Tensor("x", "float32", "plain", (2, 3))]


BAD_SHAPES = ["shape=1x4x5x6", "shape=1x3", "shape=1x3x5x6,1", "shape=", "shape=1x3x5x-6"]


@pytest.mark.parametrize("setting", [*BAD_SHAPES, "threads=0", "layout=a", "provider=cdua"])
def test_a_bad_setting_is_named(try_models, setting):
    (error,) = try_models(doubler([1, 3, 5, "w"]), settings=[f"onnxruntime.{setting}"]).errors
    assert error.status == "invalid-argument"
    assert f"onnxruntime.{setting.split('=')[0]}" in error.message


def test_the_runtimes_refusal_is_a_clear_error_and_the_cpu_stays_usable(try_models):
    unknown = onnx_model([("Frob", "x", "y")], [("x", "float32", [4])], [("y", "float32", [4])])
    text = onnx_model([("Identity", "x", "y")], [("x", "string", [4])], [("y", "string", [4])])
    first, second, good = try_models(unknown, text, doubler(), frames=[floats([1] * 4)])
    assert "0.onnx on cpu:0" in first.errors[0].message and "Frob" in first.errors[0].message
    assert second.errors[0].status == "unsupported" and '"x"' in second.errors[0].message
    assert good.frames[0].outputs == [[2] * 4]


def test_the_tools_run_it(tmp_path, env):
    path = tmp_path / "net.onnx"
    path.write_bytes(doubler([1, 3, "height", "width"]))
    common = ["--json", "--set", "onnxruntime.shape=1x3x8x8"]
    timed = run([BUILD / "bin" / "accel-bench", path, "--device_ids=0", "--frames=9", *common], env)
    assert [(d["id"], d["frames"]) for d in json.loads(timed.stdout)["devices"]] == [("cpu:0", 9)]
    checked = run([BUILD / "bin" / "accel-conform", "--model", path, *common], env)
    passed = {c["rule"] for c in json.loads(checked.stdout)["checks"] if c["result"] == "passed"}
    assert passed >= {f"M{number}" for number in range(1, 8)}
