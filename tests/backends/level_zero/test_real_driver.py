"""Intel's real Level Zero and OpenCL drivers and its SYCL runtime, over the fake xe."""

import re
from pathlib import Path

import pytest

from support.fence import only
from support.intel import A750, B580, GIB, LUNAR_LAKE, MAX, METEOR_LAKE
from support.paths import BUILD
from support.xe import Xe

pytestmark = pytest.mark.vendors

MASK = "ZE_AFFINITY_MASK"
HIERARCHY = "ZE_FLAT_DEVICE_HIERARCHY"
SELECTOR = "ONEAPI_DEVICE_SELECTOR"
MIXED = (A750, B580, B580, METEOR_LAKE)
ACCEL_RUN = BUILD / "bin" / "accel-run"


@pytest.fixture
def xe(machine):
    return Xe(machine)


def uuid_of(device):
    return device["uuid"].replace("-", "")


def ready(devices):
    return {name for name, device in devices.items() if device["state"] == "ready"}


def level_zero(gpus):
    return [gpu for gpu in gpus if gpu.backend == "level_zero"]


def test_each_card_is_listed_once_with_both_routes(xe):
    devices = xe.gpus(*MIXED).by_id()
    assert ready(devices) == {"03:00.0", "04:00.0", "05:00.0", "00:02.0"}
    for device in devices.values():
        assert [route["backend"] for route in device["routes"]] == ["level_zero", "opencl"]
        assert device["integrated"] == device["pci"].endswith("00:02.0")
        assert re.fullmatch(rf"{device['runtime_version']}\.\d+(\+\d+)?", device["driver_version"])
    in_order = sorted(devices.values(), key=lambda device: device["device_index"])
    assert [uuid_of(device) for device in in_order] == [g.uuid for g in level_zero(xe.sycl_gpus())]


@pytest.mark.parametrize(
    "models, hierarchy, masks",
    [
        ((B580, B580, METEOR_LAKE), {}, ["1", "2,0", "0.0", "7,1", "-1", "default", "0x1", "1x,"]),
        (MIXED, {"ZE_ENABLE_PCI_ID_DEVICE_ORDER": 1}, ["0", "1,3"]),
        ((MAX, MAX), {}, ["1", "3,0", "0.1,2"]),
        ((MAX, MAX), {HIERARCHY: "COMBINED"}, ["1,2"]),
        ((MAX, MAX), {HIERARCHY: "COMPOSITE"}, ["1", "0.1", "0.0,0.1,1.1", "0.2"]),
    ],
)
def test_the_scan_reads_a_mask_as_the_driver_does(xe, models, hierarchy, masks):
    xe.gpus(*models)
    for mask in masks:
        env = hierarchy | {MASK: mask}
        scanned, probed = xe.by_id("--no-probe", env=env), xe.by_id(env=env)
        assert ready(scanned) == ready(probed), mask
        for name in ready(probed):
            assert scanned[name]["device_index"] in (None, probed[name]["device_index"]), mask
        seen = {gpu.uuid for gpu in level_zero(xe.sycl_gpus(env))}
        assert seen == {uuid_of(probed[name]) for name in ready(probed)}, mask


def test_a_mask_that_aborts_the_driver_is_named(xe):
    env = {MASK: "first"}
    (device,) = xe.gpu(B580).by_id(env=env).values()
    assert "aborts" in device["reason"]["message"]
    assert xe.run([BUILD / "tests" / "sycl_list"], env, status=None).returncode != 0


@pytest.mark.parametrize(
    "selector",
    [
        "level_zero:2",
        ";LEVEL_ZERO: 3,,0x",
        "level_zero:npu,custom;cuda:*",
        "opencl:gpu",
        "opencl:2;level_zero:0",
        "*:1",
        "*:*.*",
        "!opencl:*",
        "*:gpu;!level_zero:*",
        "level_zero",
        "level_zero:*,gpu.0",
        "level_zero:*.0",
        " level_zero:0",
        "!opencl:*;level_zero:0",
    ],
)
def test_a_selector_leaves_what_sycl_lists(xe, selector):
    uuids = {name: uuid_of(device) for name, device in xe.gpus(*MIXED).by_id().items()}
    env = {SELECTOR: selector}
    devices, gpus = xe.by_id(env=env), xe.sycl_gpus(env)
    assert {uuids[name] for name in ready(devices)} == {gpu.uuid for gpu in gpus or []}
    assert ("SYCL refuses" in str(devices)) == (gpus is None)


@pytest.mark.parametrize(
    "models, env, selector, count",
    [
        (MIXED, {}, "", 1),
        (MIXED, {}, "level_zero:1", 1),
        (MIXED, {}, "level_zero:0,1,3", 2),
        (MIXED, {}, "opencl:2", 1),
        (MIXED, {}, "*:3", 1),
        (MIXED, {}, "!level_zero:0", 3),
        (MIXED, {MASK: "1,2"}, "level_zero:1", 1),
        ((MAX, MAX), {}, "level_zero:1,2", 2),
    ],
)
def test_a_job_sees_just_its_own_cards(xe, models, env, selector, count):
    env = env | {SELECTOR: selector}
    devices = xe.gpus(*models).by_id(env=env)
    granted = sorted(ready(devices))[-count:]
    run = [ACCEL_RUN, "--select", ",".join(devices[name]["id"] for name in granted), "--"]
    assert {gpu.uuid for gpu in xe.sycl_gpus(env, run)} == {uuid_of(devices[n]) for n in granted}
    assert ready(xe.by_id(env=env, prefix=run)) == set(granted)


@pytest.mark.parametrize("models", [(MAX, B580), (B580, MAX)])
def test_a_job_gets_its_card_whichever_gpu_sets_the_hierarchy(xe, models):
    for device in xe.gpus(*models).by_id().values():
        seen = xe.sycl_gpus(prefix=[ACCEL_RUN, "--select", device["id"], "--"])
        assert {gpu.uuid for gpu in seen} == {uuid_of(device)}


@pytest.mark.parametrize("means", ["landlock", "user-namespace"])
@pytest.mark.parametrize("models", [(B580, B580), (MAX, B580), (B580, MAX)])
def test_a_fenced_job_sees_its_card_with_or_without_its_mask(xe, models, means):
    device = list(xe.gpus(*models).by_id().values())[-1]
    fenced = [*only(means), ACCEL_RUN, "--fence", "--select", device["id"], "--"]
    assert {gpu.uuid for gpu in xe.sycl_gpus(prefix=fenced)} == {uuid_of(device)}
    unmasked = xe.sycl_gpus(prefix=[*fenced, "env", "-u", MASK])
    tiles = 2 if models[-1] is MAX else 1
    assert len({gpu.uuid for gpu in unmasked}) == tiles


def test_a_job_keeps_the_tile_that_the_selector_names(xe):
    env = {HIERARCHY: "COMPOSITE", SELECTOR: "level_zero:1.1"}
    alone = xe.gpus(MAX, MAX).sycl_gpus(env)
    assert len(alone) == 1 and xe.sycl_gpus(env, [ACCEL_RUN, "--select", "gpu", "--"]) == alone


@pytest.mark.parametrize(
    "models, env",
    [(MIXED, {}), (MIXED, {MASK: "0,3"}), (MIXED, {SELECTOR: "level_zero:3"}), ((MAX, MAX), {})],
)
def test_pytorchs_numbers_follow_from_sycls_platforms(xe, models, env):
    gpus = level_zero(xe.gpus(*models).sycl_gpus(env))
    first = min(gpus, key=lambda gpu: gpu.integrated)
    kept = [
        g.uuid for g in gpus if (g.platform, g.integrated) == (first.platform, first.integrated)
    ]
    for device in xe.by_id(env=env).values():
        is_kept = device["uuid"] and uuid_of(device) in kept
        expected = str(kept.index(uuid_of(device))) if is_kept else "none"
        assert device["properties"]["torch_index"] == expected


def test_sysman_gives_each_card_and_tile_the_memory_in_use(xe):
    xe.gpu(MAX, tiles=2, used=3 * GIB).gpu(B580, used=GIB).gpu(B580)
    devices = xe.by_id(env={HIERARCHY: "FLAT"})
    assert devices.pop("05:00.0")["memory_free"] is None  # as the kernel tells the unprivileged
    used = {name: d["memory_total"] - d["memory_free"] for name, d in devices.items()}
    assert used == {"03:00.0/0": 3 * GIB, "03:00.0/1": 3 * GIB, "04:00.0": GIB}


def test_the_page_cache_is_free_to_an_integrated_gpu(xe, tmp_path):
    text = re.sub(r"MemFree:.*", "MemFree: 524288 kB", Path("/proc/meminfo").read_text())
    (tmp_path / "meminfo").write_text(re.sub(r"MemAvailable:.*", "MemAvailable: 1048576 kB", text))
    prefix = ["sh", "-c", 'mount --bind "$0" /proc/meminfo && exec "$@"', tmp_path / "meminfo"]
    assert xe.gpu(LUNAR_LAKE).by_id(prefix=prefix)["00:02.0"]["memory_free"] == GIB


@pytest.mark.parametrize("model", [B580, LUNAR_LAKE])
def test_the_rules_that_need_no_kernel_to_run(xe, model):
    rules = "O1,O2,B1,B4,B5,B6,Q2,Q4,Q5,K1,K6,L5"
    command = [BUILD / "bin" / "accel-conform", "--select", "level_zero", "--rules", rules]
    assert xe.gpu(model).run(command).stdout.endswith(": 12 passed\n")


@pytest.mark.parametrize("model", [B580, LUNAR_LAKE])
@pytest.mark.parametrize(
    "case",
    [
        ["stalled_transfers", 64, 8192],
        ["stalled_launch"],
        ["through_own_memory", 100_000],
        ["give_up"],
    ],
    ids=lambda case: case[0],
)
def test_no_call_waits_for_a_stalled_gpu(xe, model, case):
    xe.gpu(model).case(case[0], "gpu", *case[1:])


@pytest.mark.parametrize("model", [B580, LUNAR_LAKE])
def test_a_regular_command_list_runs_in_order(xe, model):
    assert xe.gpu(model).case("stalled_list", "gpu")[1] == ["native"]


def test_events_are_timed(xe):
    forward, backward = (int(line[0]) for line in xe.gpu(B580).case("timing", "gpu", 200)[1:])
    assert forward == -backward > 0


def test_pinned_memory_is_imported(xe):
    xe.gpu(B580).case("pins", "03:00.0+03:00.0")


def test_opencl_pins_the_callers_own_pages(xe):
    lines = xe.gpu(B580).run([BUILD / "tests" / "opencl_steps", "opencl", "pin"]).stdout
    assert lines.splitlines()[1] == "ok\tlocked: pinned"
