"""One unchanged program on each real runtime, all of them installed together by pip."""

from typing import TYPE_CHECKING

import pytest

from support import onnx, openvino, vulkan
from support.onnx import CLASSIFIER, EMBEDDER
from support.paths import require
from support.python import Python

if TYPE_CHECKING:
    import numpy as np

    import libaccel

pytestmark = pytest.mark.integration


@pytest.mark.parametrize(
    ("selector", "runtime", "provider"),
    [
        ("", "onnxruntime", "CPU"),
        ("vulkan", "onnxruntime", "WebGPU"),
        ("openvino", "openvino", "CPU"),
    ],
)
def test_a_classifier_and_an_embedder_agree_with_onnx_runtime(machine, selector, runtime, provider):
    require(CLASSIFIER.exists() and EMBEDDER.exists(), "the classifier and the embedder")
    require(openvino.HEADERS.exists(), "OpenVINO")
    vulkan.install_lavapipe(machine, mesa=vulkan.CONDA)
    machine.env |= {"ACCEL_BACKENDS": "onnxruntime,openvino,vulkan", "ACCEL_DEVICES": selector}
    machine.env |= {"CONDA_PREFIX": openvino.VENV, "ORT_DISABLE_TELEMETRY": 1}
    classifier, folder = CLASSIFIER / "resnet18.onnx", EMBEDDER

    @Python(machine, onnx.PROVIDERS / "bin" / "python")(live=True)
    def _():
        import onnxruntime

        image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), "float32")
        texts = [dict(np.load(f"{folder}/{name}.npz")) for name in ("short", "long", "medium")]
        for text in texts:
            del text["last_hidden_state"]
        for path, cases in (classifier, [{"image": image}]), (f"{folder}/minilm.onnx", texts):
            model, session = libaccel.load(path), onnxruntime.InferenceSession(path)
            for inputs in cases:
                (ours,), (theirs,) = model.run(inputs), session.run(None, inputs)
                assert ours.shape == theirs.shape and abs(ours - theirs).max() < 1e-4
            place = model.placement
            assert (place.runtime, place.provider, place.precision) == (runtime, provider, None)
        assert 0 < place.cpu_share < 0.1 if provider == "WebGPU" else place.cpu_share == 1
