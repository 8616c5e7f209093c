"""Telemetry. The system's loader may offer only ZES_ENABLE_SYSMAN; a current one has zesInit."""

import pytest

from support.intel import B580, GIB, MAX, METEOR_LAKE
from support.machine import parse_listing, run
from support.paths import ACCEL_LS, BUILD

FIELDS = ("memory_free", "temperature", "power", "utilization")
COMPUTE, GRAPHICS = 2, 4
TWO_TILES = {"free": 60 * GIB, "celsius": 40, "watts": 100, "busy": 10}
TWO_TILES |= {"free.1": 20 * GIB, "celsius.1": 70, "watts.1": 250, "busy.1": 90}


def readings(intel, **options):
    devices = intel.by_id(live=True, **options)
    return {name: tuple(device[field] for field in FIELDS) for name, device in devices.items()}


@pytest.mark.parametrize("api", [3, 6, 13])
@pytest.mark.parametrize("inherited", [{}, {"ZES_ENABLE_SYSMAN": "1"}, {"ZES_ENABLE_SYSMAN": "0"}])
def test_each_card_has_its_own_readings(live, api, inherited):
    live.gpu(B580, free=9 * GIB, celsius=61, watts=120, busy=75)
    live.gpu(B580, free=11 * GIB, celsius=35, watts=20, busy=0)
    live.npu(busy=40)
    live.simulate(api=api)
    assert readings(live, env=inherited) == {
        "03:00.0": (9 * GIB, 61, 120, 75),
        "04:00.0": (11 * GIB, 35, 20, 0),
        "00:0b.0": (None, None, None, 40),
    }


@pytest.mark.parametrize(
    "mask, expected", [("0", (80 * GIB, 70, 350, 90)), ("0.0", (60 * GIB, 40, 100, 10))]
)
def test_a_whole_card_combines_the_tiles_that_it_has(live, mask, expected):
    live.gpu(MAX, tiles=2, **TWO_TILES)
    live.simulate()
    env = {"ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE", "ZE_AFFINITY_MASK": mask}
    assert readings(live, env=env) == {"03:00.0": expected}
    live.machine.assert_snapshot_replays(env, live=True)


@pytest.mark.integration
def test_zesinit_reads_tiles_and_hidden_ones_too(intel):
    intel.use_current_loader()
    directory = intel.gpu(MAX, tiles=2, **TWO_TILES)
    intel.machine.write(f"{directory}/hwmon/hwmon4/temp1_input", 55000)
    intel.simulate()
    assert readings(intel, env={"ZE_AFFINITY_MASK": "1"}) == {
        "03:00.0/0": (60 * GIB, 40, 100, 10),
        "03:00.0/1": (20 * GIB, 70, 250, 90),
    }


def test_memory_that_the_kernel_calls_all_free_is_unknown(live):
    live.gpu(B580, free=B580.memory)
    live.gpu(B580, free=2 * GIB)
    live.simulate()
    hidden, seen = live.devices(live=True)
    assert (hidden["memory_free"], seen["memory_free"]) == (None, 2 * GIB)
    assert hidden["properties"]["memory_free_needs"] == "CAP_PERFMON"
    assert "memory_free_needs" not in seen["properties"]


@pytest.mark.parametrize("free, expected", [(11 * GIB, 10 * GIB), (GIB // 2, 0)])
def test_memory_that_the_driver_keeps_back_is_not_free(intel, free, expected):
    intel.gpu(B580, memory=11 * GIB, kept_back=GIB, free=free)
    intel.simulate()
    (device,) = intel.devices(live=True)
    assert (device["memory_total"], device["memory_free"]) == (11 * GIB, expected)


def test_an_integrated_gpu_has_what_the_host_has_free(intel):
    intel.gpu(METEOR_LAKE, free=GIB)  # Sysman gives MemFree
    intel.simulate()
    snapshot = intel.machine.assert_snapshot_replays(live=True)
    for available, expected in ((5 << 20, 5 * GIB), (1 << 40, METEOR_LAKE.memory), ("x", None)):
        (snapshot / "proc/meminfo").write_text(f"MemAvailable:   {available} kB\n")
        device = parse_listing(run([ACCEL_LS, "--json", "--root", snapshot]).stdout)["devices"][0]
        assert device["memory_free"] == expected
        assert ("/proc/meminfo" in device["memory_source"]) == bool(expected)
        assert "memory_free_needs" not in device["properties"]


@pytest.mark.parametrize("api", [3, 13])
def test_watching_samples_again_without_a_probe(live, api):
    live.gpu(B580, free=9 * GIB, celsius=61, watts=120, busy=75)
    live.process(pid=4_000_001, memory=3 * GIB, engines=COMPUTE)
    live.simulate(api=api)
    frames = live.machine.ls("--watch=0.1", "--frames", "2", "--json", live=True).stdout
    first, second = (parse_listing(line)["devices"][0] for line in frames.splitlines())
    assert second == first
    assert (second["power"], second["process_count"]) == (120, 1)
    calls = live.machine.calls()
    assert (calls.count("zeDeviceGetStatus"), calls.count("zesMemoryGetState")) == (1, 2)


def test_a_driver_without_sysman(live):
    live.gpu(B580, free=GIB, celsius=50)
    live.simulate(sysman=0)
    (device,) = live.devices(live=True)
    assert (device["state"], device["name"]) == ("ready", B580.name)
    assert {device[field] for field in (*FIELDS, "process_count")} == {None}


@pytest.mark.parametrize(
    "function, lost",
    [
        ("zesMemoryGetState", 0),
        ("zesTemperatureGetState", 1),
        ("zesPowerGetEnergyCounter", 2),
        ("zesDeviceEnumEngineGroups", 3),
    ],
)
def test_a_refused_reading_is_unknown(live, function, lost):
    live.gpu(B580, free=GIB, celsius=50, watts=30, busy=5)
    live.simulate()
    live.machine.plant(function, "error 0x70010000")
    expected = [GIB, 50, 30, 5]
    expected[lost] = None
    assert readings(live) == {"03:00.0": tuple(expected)}


def add_processes(intel):
    intel.gpu(B580)
    intel.gpu(B580)
    intel.process(card=0, pid=4_000_001, memory=3 * GIB, engines=COMPUTE)
    intel.process(card=1, pid=4_000_002, memory=GIB, engines=GRAPHICS)
    intel.process(card=1, pid=0, memory=4096)
    intel.simulate()


def test_only_other_compute_processes_count(live):
    add_processes(live)
    used, idle = live.devices(live=True)
    assert [(h["pid"], h["memory"]) for h in used["holders"]] == [(4_000_001, 3 * GIB)]
    assert (used["process_count"], idle["process_count"], idle["holders"]) == (1, 0, [])


def test_an_ordinary_user_cannot_tell_that_a_card_is_idle(live):
    add_processes(live)
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    listing = parse_listing(live.machine.run_live([*as_user, ACCEL_LS, "--json"]).stdout)
    counts = [d["process_count"] for d in listing["devices"] if d["backend"] == "level_zero"]
    assert counts == [1, None]


@pytest.mark.parametrize("engines, memory, status", [(GRAPHICS, 9, 0), (COMPUTE, 2, 75)])
def test_a_desktop_is_not_taken_for_a_job(intel, engines, memory, status):
    intel.gpu(B580, free=B580.memory - memory * GIB, busy=30)
    intel.process(pid=4_000_001, memory=memory * GIB, engines=engines)
    intel.simulate()
    found = intel.devices(live=True)[0]["properties"]
    assert found["compute_load"] == "30"
    assert found.get("graphics_memory") == (str(memory * GIB) if engines == GRAPHICS else None)
    command = [BUILD / "bin" / "accel-run", "--select", "gpu", "--", "true"]
    intel.machine.run_live(command, status=status)
