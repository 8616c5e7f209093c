"""ONEAPI_DEVICE_SELECTOR and PyTorch's numbers. test_real_driver.py asks SYCL itself."""

import pytest

from support.intel import A750, B580, MAX, METEOR_LAKE
from support.opencl import CPU, device, install_icd
from support.paths import BUILD

SELECTOR = "ONEAPI_DEVICE_SELECTOR"
CARDS = ["03:00.0", "04:00.0", "05:00.0"]


def three_cards(intel, opencl=True):
    """OpenCL has a CPU first, so its numbers are one higher than Level Zero's."""
    for _ in CARDS:
        intel.gpu(B580)
    intel.simulate()
    if opencl:
        gpus = [device(pci=f"0000:{card}", vendor_id=0x8086) for card in CARDS]
        install_icd(intel.machine, [device(type=CPU)], gpus)
        intel.machine.env["OCL_ICD_PLATFORM_SORT"] = "none"
    intel.install()


def left(intel, selector, **env):
    codes = intel.codes(env={SELECTOR: selector} | env, live=True)
    assert set(codes.values()) <= {None, "masked"}
    return [number for number, card in enumerate(CARDS) if codes[card] is None]


@pytest.mark.parametrize(
    "selector, expected",
    [
        ("", [0, 1, 2]),
        ("level_zero:1", [1]),
        (";LEVEL_ZERO: 2,,0\r", [0, 2]),
        ("level_zero:gpu", [0, 1, 2]),
        ("level_zero:cpu;cuda:*", []),
        ("level_zero:3,-1", []),
        ("level_zero:0.0;*:*.*", []),
        ("opencl:gpu", [0, 1, 2]),
        ("opencl:0", []),
        ("opencl:1;level_zero:2", [0, 2]),
        ("*:1", [0, 1]),
        ("!level_zero:0", [1, 2]),
        ("!opencl:*", [0, 1, 2]),
        ("!level_zero:*;!opencl:2", [0, 2]),
        ("*:*;!*:gpu", []),
    ],
)
def test_what_a_selector_leaves(intel, selector, expected):
    three_cards(intel)
    assert left(intel, selector) == expected


def test_opencl_leaves_nothing_where_it_has_no_driver(intel):
    three_cards(intel, opencl=False)
    assert left(intel, "opencl:*;level_zero:1") == [1]


def test_its_numbers_count_what_the_mask_leaves(intel):
    three_cards(intel)
    assert left(intel, "level_zero:1", ZE_AFFINITY_MASK="0,2") == [2]
    intel.machine.assert_snapshot_replays({SELECTOR: "opencl:2"}, live=True)


@pytest.mark.parametrize(
    "selector, words",
    [
        ("0", '"0" is not BACKEND:DEVICES'),
        ("level_zero:gpu:0", "is not BACKEND:DEVICES"),
        ("levelzero:0", '"levelzero" is not one of'),
        ("level_zero:first", '"first" is not a device'),
        ("level_zero:gpu.0", "is not a device"),
        ("level_zero:*.0", "is not a device"),
        ("level_zero:0.", "is not a device"),
        ("level_zero:0.0.0.0", "is not a device"),
        ("level_zero:4294967296", "is not a device"),
        ("!opencl:*;level_zero:0", "must come last"),
    ],
)
def test_a_selector_that_sycl_refuses_hides_every_gpu_and_says_why(intel, selector, words):
    intel.gpu(B580)
    intel.npu()
    gpu, npu = intel.install().devices(env={SELECTOR: selector})
    assert gpu["state"] == "hidden" and words in gpu["reason"]["message"]
    assert npu["state"] == "ready"


def test_a_scan_leaves_to_the_probe_what_it_cannot_number(intel):
    intel.gpu(A750)
    intel.gpu(B580)
    intel.simulate()
    env = {SELECTOR: "level_zero:1"}
    assert set(intel.install().codes(env=env).values()) == {"needs-probe"}
    assert intel.machine.select("gpu", env=env, live=True) == ["pci:0000:04:00.0"]


def test_the_opencl_route_of_a_hidden_card_is_not_chosen(intel):
    three_cards(intel)
    env = {SELECTOR: "level_zero:2", "ACCEL_BACKENDS": "level_zero,opencl"}
    assert intel.machine.select("opencl kind=gpu", env=env, live=True) == ["pci:0000:05:00.0"]


@pytest.mark.parametrize(
    "selector, chosen, expected",
    [
        ("level_zero:1", "gpu", "level_zero:0"),
        ("level_zero:2,1;opencl:cpu", "05:00.0", "level_zero:0;opencl:cpu"),
        ("level_zero:gpu", "04:00.0", "level_zero:gpu"),
        ("opencl:0,3", "gpu", "opencl:0;opencl:1"),
        ("*:2", "05:00.0", "level_zero:0;cuda:*;hip:*"),
        ("!level_zero:0", "04:00.0", "*:*"),
        ("level_zero:1;!opencl:*", "cpu", "level_zero:gpu;!opencl:*"),
        ("", "gpu", "unset"),
    ],
)
def test_a_job_gets_the_selector_in_its_own_numbers(intel, selector, chosen, expected):
    three_cards(intel)
    env = {SELECTOR: selector, "ACCEL_BACKENDS": "level_zero,cpu"}
    command = [BUILD / "bin" / "accel-run", "--select", chosen, "--", "sh", "-c"]
    result = intel.machine.run_live([*command, f'echo "${{{SELECTOR}-unset}}"'], env)
    assert result.stdout == f"{expected}\n"


def test_a_sub_device_leaves_its_card(intel):
    intel.gpu(MAX, tiles=2)
    intel.gpu(MAX, tiles=2)
    env = {"ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE", SELECTOR: "level_zero:0.2,1.1"}
    assert intel.install().codes(env=env) == {"03:00.0": "masked", "04:00.0": None}


def torch_numbers(intel, **options):
    return [found.get("torch_index") for found in intel.column("properties", **options).values()]


@pytest.mark.parametrize(
    "models, env, scanned, probed",
    [
        ([B580, B580, METEOR_LAKE], {}, ["0", "1", "none"], None),
        ([B580, B580, METEOR_LAKE], {"ZE_AFFINITY_MASK": "2"}, ["none", "none", "0"], None),
        ([B580, B580, METEOR_LAKE], {SELECTOR: "level_zero:1,2"}, ["none", "0", "none"], None),
        ([B580, B580], {SELECTOR: "opencl:*"}, ["none", "none"], None),
        ([B580, B580], {SELECTOR: "!level_zero:0"}, ["none", None], None),
        ([B580, A750, METEOR_LAKE], {}, [None, None, "none"], ["0", "none", "none"]),
    ],
)
def test_pytorchs_numbers(intel, models, env, scanned, probed):
    for model in models:
        intel.gpu(model)
    assert torch_numbers(intel.install(), env=env) == scanned
    intel.simulate()
    assert torch_numbers(intel, env=env, live=True) == (probed or scanned)


def test_pytorch_counts_every_discrete_gpu_of_a_driver_with_one_handle(intel):
    for model in B580, A750, METEOR_LAKE:
        intel.gpu(model)
    intel.npu()
    intel.simulate(api=6)
    assert torch_numbers(intel, live=True) == ["0", "1", "none", "none"]
