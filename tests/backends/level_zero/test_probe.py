"""The probe, through the real loader and its validation layer."""

from pathlib import Path

import pytest

from support.intel import A750, B580, GIB, GPU_DRIVER, LOADER, MAX, METEOR_LAKE, NPU, UHD_630
from support.machine import parse_listing
from support.paths import ACCEL_LS, BUILD, DOWNLOADS, SIMULATORS, require

MASK = "ZE_AFFINITY_MASK"
HIERARCHY = "ZE_FLAT_DEVICE_HIERARCHY"


def laptop(intel):
    intel.gpu(METEOR_LAKE)
    intel.gpu(B580, units=150)
    intel.npu()


@pytest.mark.parametrize("api", [3, 6, 13])
def test_what_the_runtime_knows(live, api):
    laptop(live)
    live.simulate(api=api)
    # Only here: the layer does not record the handles of Sysman's sensors, and then refuses them.
    devices = live.by_id(env={"ZE_ENABLE_HANDLE_LIFETIME": "1"}, live=True)
    expected = {
        "04:00.0": {
            "name": B580.name,
            "uuid": "86800be2-0000-0000-0400-000000000000",
            "device_index": 0,
            "compute_units": 150,
            "warp_size": 32,
            "shared_memory_per_block": 128 << 10,
            "memory_total": 12 * GIB,
            "memory_shared": None,
            "driver_version": "1.3.26241",
            "runtime_version": f"1.{api}",
        },
        "00:02.0": {"device_index": 1, "integrated": True, "memory_shared": 28 * GIB},
        "00:0b.0": {
            "name": NPU.name,
            "kind": "npu",
            "device_index": 2,
            "partition": None,
            "uuid": None,
            "memory_total": None,
            "warp_size": None,
        },
    }
    assert set(devices) == set(expected)
    for name, fields in expected.items():
        assert {field: devices[name][field] for field in fields} == fields
        assert devices[name]["state"] == "ready"
    live.machine.assert_snapshot_replays(live=True)


def test_the_discrete_card_wins_over_more_shared_memory(live):
    laptop(live)
    live.simulate()
    assert live.machine.select("gpu", "-n", "1", live=True) == ["pci:0000:04:00.0"]


def test_device_index_runs_through_the_drivers_in_their_order(live):
    laptop(live)
    live.simulate(order=("npu", "gpu"))
    devices = sorted(live.devices(live=True), key=lambda device: device["device_index"])
    places = [
        (d["properties"]["driver_index"], d["properties"]["index_in_driver"]) for d in devices
    ]
    assert places == [("0", "0"), ("1", "0"), ("2", "0")]


def test_cards_of_one_family_share_a_driver(live):
    for model in (B580, A750, B580):
        live.gpu(model)
    live.simulate()
    assert live.column("device_index", live=True) == {"03:00.0": 0, "05:00.0": 1, "04:00.0": 2}
    assert live.column("group_id", live=True) == {"03:00.0": 0, "04:00.0": 1, "05:00.0": 2}


@pytest.mark.parametrize("shown", [True, False])
@pytest.mark.parametrize("hierarchy", ["FLAT", "COMBINED"])
def test_tiles_as_devices(live, hierarchy, shown):
    live.gpu(MAX, tiles=2, shown=shown, chip_uuid=1, **{"memory.1": 48 * GIB})
    live.simulate()
    tiles = live.devices(env={HIERARCHY: hierarchy}, live=True)
    found = [(d["partition"], d["device_index"], d["group_id"], d["memory_total"]) for d in tiles]
    assert found == [(0, 0, 0, 64 * GIB), (1, 1, 0, 48 * GIB)]
    card = "c0c0c0c0-c0c0-c0c0-c0c0-c0c0c0c0c0"
    assert [(d["uuid"], d["card_uuid"]) for d in tiles] == [
        (card + "01", card + "00"),
        (card + "02", card + "00"),
    ]
    live.machine.assert_snapshot_replays({HIERARCHY: hierarchy}, live=True)


@pytest.mark.parametrize("api, hierarchy", [(13, "COMPOSITE"), (3, "FLAT")])
def test_whole_cards_also_from_a_driver_that_knows_no_hierarchy(live, api, hierarchy):
    live.gpu(MAX, tiles=2)
    live.gpu(MAX, tiles=2)
    live.simulate(api=api)
    env = {HIERARCHY: hierarchy}
    assert live.column("memory_total", env=env, live=True) == dict.fromkeys(
        ["03:00.0", "04:00.0"], 128 * GIB
    )
    codes = live.codes(env=env | {MASK: "1"}, live=True)
    assert codes.pop("04:00.0") is None
    assert set(codes.values()) == {"masked"}


def test_a_tile_that_does_not_name_itself_is_found_by_the_mask(live):
    live.gpu(MAX, tiles=4)
    live.simulate(tile_in_uuid=0)
    found = live.column("device_index", env={MASK: "3,1"}, live=True)
    assert list(found.values()) == [None, 0, None, 1]


@pytest.mark.parametrize("with_npu", [False, True])
def test_without_the_pci_extension_cards_are_joined_by_identity(live, with_npu):
    live.gpu(B580, name="first")
    live.gpu(B580, name="second")
    live.gpu(A750, name="by its id", chip_uuid=1)
    expected = {"03:00.0": "first", "04:00.0": "second", "05:00.0": "by its id"}
    if with_npu:
        live.npu()
        expected["00:0b.0"] = NPU.name
    live.simulate(pci_extension=0)
    assert live.column("name", live=True) == expected


def test_one_card_under_two_drivers_is_one_entry(live):
    live.npu()
    live.card("gpu", NPU, "0000:00:0b.0")
    live.simulate(npu=1)
    assert live.column("device_index", live=True) == {"00:0b.0": 0}


def test_wsl2_has_no_pci(live):
    live.machine.node("dxg")
    live.card("gpu", A750, "0000:03:00.0")
    live.simulate()
    (device,) = live.devices(live=True)
    assert device["id"] == "uuid:8680a156-0000-0000-0300-000000000000"
    found = [device[field] for field in ("pci", "arch", "group_id", "device_index", "state")]
    assert found == [None, "acm-g10", 0, 0, "ready"]
    live.machine.assert_snapshot_replays(live=True)


def test_a_mask_that_aborts_the_driver_hides_only_the_gpus(live):
    laptop(live)
    live.simulate()
    env = {MASK: "GPU-8932f937"}
    devices = live.by_id(env=env, live=True)
    assert devices["04:00.0"]["reason"]["message"].startswith(f"hidden by {MASK}=GPU-8932f937")
    assert devices["00:02.0"]["state"] == "hidden"
    npu = devices["00:0b.0"]
    assert (npu["name"], npu["state"], npu["device_index"]) == (NPU.name, "ready", 0)
    live.machine.assert_snapshot_replays(env, live=True)


@pytest.mark.parametrize("bar_bytes, blamed", [(256 << 20, True), (16 * GIB, False)])
def test_a_card_that_the_runtime_leaves_out(live, bar_bytes, blamed):
    directory = live.gpu(B580, listed=False)
    bars = [(0x80000000, 0x80FFFFFF), (0, 0), (1 << 38, (1 << 38) + bar_bytes - 1)]
    lines = [f"{start:#018x} {end:#018x} {0x14220C:#018x}" for start, end in bars]
    live.machine.write(f"{directory}/resource", "\n".join(lines))
    live.gpu(B580)
    live.simulate()
    devices = live.by_id(live=True)
    refused, healthy = devices["03:00.0"], devices["04:00.0"]
    assert (refused["reason"]["code"], refused["group_id"]) == ("runtime-refused", None)
    assert ("Resizable BAR" in refused["reason"]["remedy"]) == blamed
    assert (healthy["state"], healthy["group_id"], healthy["device_index"]) == ("ready", 0, 0)
    live.machine.assert_snapshot_replays(live=True)


def test_a_lost_card_keeps_its_number(live):
    live.gpu(B580, lost=1)
    live.gpu(B580)
    live.simulate()
    assert live.codes(live=True) == {"03:00.0": "device-lost", "04:00.0": None}
    assert live.column("device_index", live=True) == {"03:00.0": 0, "04:00.0": 1}


@pytest.mark.parametrize(
    "function, action, code",
    [
        ("zeInit", "error 0x78000001", "runtime-refused"),
        ("zeDriverGet", "error 0x70010000", "node-permission"),
        ("zeDriverGet", "error 0x78000002", "version-mismatch"),
        ("zeDeviceGet", "error 0x7ffffffe", "runtime-refused"),
        ("zeDeviceGetProperties", "error 0x70000001", "device-lost"),
        ("zeDeviceGetComputeProperties", "error 0x78000003", None),
        ("zeDeviceGetMemoryProperties", "error 0x78000003", None),
        ("zeDeviceGetStatus", "error 0x78000003", None),
        ("zeInit", "print", None),
        ("zeInit", "crash", "probe-crash"),
    ],
)
def test_a_driver_that_misbehaves(live, function, action, code):
    live.gpu(B580)
    live.simulate(api=3)
    live.machine.plant(function, action)
    assert live.codes(live=True) == {"03:00.0": code}
    assert function in live.machine.calls()


def test_a_loader_that_does_not_load(intel, tmp_path):
    intel.gpu(B580)
    intel.simulate()
    system = next(Path("/usr/lib").glob(f"*/{LOADER}"))
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / LOADER).write_bytes(system.read_bytes()[:200])
    intel.machine.add_library_path(tmp_path / "lib")
    reason = intel.column("reason", live=True)["03:00.0"]
    assert reason["code"] == "library-missing" and "would not load" in reason["message"]


def test_nothing_is_asked_without_a_device_in_reach(intel):
    intel.gpu(B580, node=None)
    assert intel.machine.backend("level_zero", live=True)["probe"] == "not-run"


@pytest.mark.integration
@pytest.mark.parametrize(
    "api, used, unused", [(13, "zeInitDrivers", "zeInit"), (6, "zeInit", "zeInitDrivers")]
)
def test_a_current_loader_falls_back_only_for_an_old_driver(intel, api, used, unused):
    intel.use_current_loader()
    laptop(intel)
    intel.simulate(api=api)
    assert set(intel.codes(live=True).values()) == {None}
    assert used in intel.machine.calls() and unused not in intel.machine.calls()


@pytest.mark.parametrize("old", ["gpu", "npu"])
@pytest.mark.parametrize("api", [3, 6])
def test_an_old_driver_beside_a_new_one(live, old, api):
    laptop(live)
    live.simulate(only={old: {"api": api}})
    devices = live.by_id(live=True)
    assert {device["state"] for device in devices.values()} == {"ready"}
    assert {device["device_index"] for device in devices.values()} == {0, 1, 2}
    versions = {device["kind"]: device["runtime_version"] for device in devices.values()}
    assert versions == {"gpu": "1.13", "npu": "1.13", old: f"1.{api}"}


@pytest.mark.integration
@pytest.mark.parametrize("mask, visible", [("", 3), ("0", 2), ("1", 1)])
def test_the_legacy_driver_beside_the_main_one_by_their_own_names(intel, tmp_path, mask, visible):
    intel.use_current_loader()
    intel.gpu(B580)
    intel.gpu(B580)
    intel.gpu(UHD_630, listed=False)
    intel.card("npu", UHD_630, "0000:00:02.0")
    intel.simulate(only={"npu": {"npu": 0, "api": 6}})
    main, legacy = intel.machine.env.pop("ZE_ENABLE_ALT_DRIVERS").split(",")
    (tmp_path / GPU_DRIVER).symlink_to(main)
    (tmp_path / "libze_intel_gpu_legacy1.so.1").symlink_to(legacy)
    intel.machine.add_library_path(tmp_path)
    env = {MASK: mask}
    probed = intel.codes(env=env, live=True)
    assert probed == intel.codes("--no-probe", env=env, live=True)
    assert list(probed.values()).count(None) == visible


@pytest.mark.integration
@pytest.mark.parametrize("action", ["print", "error 0x78000001"])
def test_the_search_for_an_old_driver_loses_no_device(intel, action):
    intel.use_current_loader()
    intel.gpu(B580, listed=False)
    intel.gpu(B580, name="healthy")
    intel.simulate()
    intel.machine.plant("zeInit", action)
    devices = intel.by_id(live=True)
    refused, healthy = devices["03:00.0"], devices["04:00.0"]
    assert (refused["reason"]["code"], healthy["name"]) == ("runtime-refused", "healthy")
    assert "zeInit" in intel.machine.calls()


@pytest.mark.integration
def test_a_masked_card_starts_no_search_for_an_old_driver(intel):
    intel.use_current_loader()
    laptop(intel)
    intel.simulate()
    assert intel.codes(env={MASK: "0"}, live=True)["00:02.0"] == "masked"
    assert "zeInit" not in intel.machine.calls()


def test_a_loader_that_wraps_the_handles_of_a_single_driver(live):
    live.gpu(B580, free=GIB)
    live.simulate(pci_extension=0)
    (device,) = live.devices(env={"ZE_ENABLE_LOADER_INTERCEPT": "1"}, live=True)
    assert (device["state"], device["name"], device["memory_free"]) == ("ready", B580.name, GIB)


def test_a_driver_that_hangs(intel):
    laptop(intel)
    intel.simulate(api=3)
    intel.machine.plant("zeInit", "hang")
    codes = intel.codes(env={"ACCEL_PROBE_TIMEOUT": "0.3"}, live=True)
    assert list(codes.values()) == ["probe-timeout"] * 3


def test_a_sleeping_gpu_is_woken_only_to_decide_about_it(intel):
    intel.machine.write(f"{intel.gpu(B580, free=9 * GIB)}/power/runtime_status", "suspended")
    intel.simulate()
    assert intel.codes(live=True) == {"03:00.0": None}
    assert intel.machine.calls() == []
    assert intel.machine.select("gpu mem>=8G", live=True) == ["pci:0000:03:00.0"]


def test_every_printed_name_of_a_tile_selects_it(intel):
    intel.gpu(MAX, tiles=2)
    intel.simulate()
    first, second = intel.devices(live=True)
    for selector in (second["id"], second["uuid"], "level_zero:1"):
        assert intel.machine.select(selector, live=True) == [second["id"]]
    for selector in (second["pci"], second["card_uuid"]):
        assert intel.machine.select(selector, live=True) == [first["id"], second["id"]]


@pytest.mark.integration
@pytest.mark.parametrize("current", [False, True])
def test_intels_own_driver_without_a_gpu(intel, current):
    driver = next((DOWNLOADS / "intel-gpu-driver").rglob(GPU_DRIVER), None)
    require(driver, "Intel's GPU driver")
    intel.machine.add_library_path(driver.parent)
    if current:
        intel.use_current_loader()
    intel.gpu(A750)
    # The driver loads libraries with RTLD_DEEPBIND, which sanitizers refuse, unless it is told not
    # to. And LeakSanitizer cannot run under strace.
    intel.machine.env |= {"NEOReadDebugKeys": 1, "DisableDeepBind": 1}
    intel.machine.env["ASAN_OPTIONS"] = "detect_leaks=0"
    assert intel.codes("--no-probe", live=True) == {"03:00.0": None}
    reason = intel.column("reason", live=True)["03:00.0"]
    assert reason["code"] == "runtime-refused"
    assert "ZE_RESULT_ERROR_UNINITIALIZED" in reason["message"]
    # The loader gives that error with no driver too. Only Intel's looks in this directory.
    trace = intel.machine.run_live(["strace", "-f", "-e", "trace=openat", ACCEL_LS]).stderr
    assert "/dev/dri/by-path" in trace


def test_the_drivers_version_is_its_own_text_where_it_has_one(live):
    live.gpu(B580)
    live.npu()  # with two drivers, the loader wraps their handles
    live.simulate(only={"gpu": {"version_string": "1.15.39122+14"}})
    assert live.column("driver_version", live=True)["03:00.0"] == "1.15.39122+14"


def mask_of_job(intel, selector, env=None):
    command = [BUILD / "bin" / "accel-run", "--select", selector, "--", "printenv"]
    return intel.machine.run_live([*command, "ZE_AFFINITY_MASK"], env).stdout.strip()


@pytest.mark.parametrize("flat, expected", [(0, "1"), (1, "2")])
def test_only_the_runtime_knows_the_hierarchy_among_unlike_gpus(intel, flat, expected):
    intel.gpu(MAX, tiles=2, flat=flat)
    intel.gpu(B580, flat=flat)
    intel.simulate()
    assert set(intel.install().codes().values()) == {"needs-probe"}
    assert set(intel.codes(env={"ZE_FLAT_DEVICE_HIERARCHY": "FLAT"}).values()) == {None}
    assert mask_of_job(intel, "04:00.0") == expected


@pytest.mark.parametrize(
    "env, selector, expected",
    [
        ({"ZE_AFFINITY_MASK": "2,1"}, "level_zero:0", "1"),
        ({"ZE_AFFINITY_MASK": "2,1"}, "level_zero:1", "2"),
        ({"ZE_ENABLE_PCI_ID_DEVICE_ORDER": "1"}, "level_zero:2", "0"),
    ],
)
def test_a_job_under_wsl2_gets_the_number_that_its_gpu_has_in_the_mask(
    intel, env, selector, expected
):
    intel.machine.node("dxg")
    intel.card("gpu", B580, "0000:03:00.0")
    intel.card("gpu", B580, "0000:04:00.0")
    intel.card("gpu", METEOR_LAKE, "0000:00:02.0")
    intel.simulate()
    assert mask_of_job(intel, selector, env) == expected


def test_a_card_that_kills_the_probe_fails_alone(intel):
    intel.gpu(B580, kills=1)
    intel.gpu(B580, free=GIB)
    intel.simulate()
    dead, sound = intel.devices(live=True)
    assert dead["reason"]["code"] == "probe-crash"
    assert (sound["state"], sound["device_index"], sound["memory_free"]) == ("ready", 1, GIB)


@pytest.mark.integration
@pytest.mark.parametrize("granted", ["03:00.0", "04:00.0", "00:02.0"])
def test_a_job_does_not_see_the_other_drivers_gpu_of_the_same_number(intel, tmp_path, granted):
    intel.gpu(B580)
    intel.gpu(B580)
    intel.gpu(UHD_630, listed=False)
    intel.card("npu", UHD_630, "0000:00:02.0")
    intel.simulate(api=6, npu=0)
    del intel.machine.env["ZE_ENABLE_ALT_DRIVERS"]
    for name, kind in (GPU_DRIVER, "gpu"), ("libze_intel_gpu_legacy1.so.1", "npu"):
        (tmp_path / name).symlink_to(SIMULATORS / "level_zero" / f"libze_sim_{kind}.so.1")
    intel.use_current_loader()
    intel.machine.add_library_path(tmp_path)
    run = [BUILD / "bin" / "accel-run", "--select", granted, "--"]
    job = ["env", "-u", "ACCEL_VISIBLE_DEVICES", ACCEL_LS, "--json"]
    for command in [*run, *job], [*run, *run, *job]:
        devices = parse_listing(intel.machine.run_live(command).stdout)["devices"]
        counted = [d["pci"] for d in devices if d["pci"] and d["device_index"] is not None]
        assert counted == [f"0000:{granted}"]
