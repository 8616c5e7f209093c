"""Opening and driving simulated AMD GPUs."""

import pytest

from support.amd import MI210, MI300X, PHOENIX, RX6900XT, assert_fields, use_hip
from support.paths import BUILD

A, B = "0000:c3:00.0", "0000:03:00.0"
pytestmark = pytest.mark.usefixtures("compiler")
each_release = pytest.mark.parametrize("major", [5, 6, 7])


@pytest.fixture
def pair(amd):
    return amd.gpu(A), amd.gpu(B, RX6900XT)


@pytest.mark.parametrize(
    ("major", "peers"),
    [(5, False), pytest.param(6, True, marks=pytest.mark.integration), (7, True)],
)
def test_two_gpus_conform(machine, amd, pair, major, peers):
    pair[0].profile["no_peers"] = int(not peers)
    amd.simulate(major)
    machine.run_live([BUILD / "bin" / "accel-conform", "--select", "hip"], timeout=300)
    assert "hipModuleLaunchKernel" in machine.calls()
    assert ("hipMemcpyPeerAsync" in machine.calls()) == peers


def test_two_gpus_are_timed(machine, amd, pair):
    amd.simulate()
    command = [BUILD / "bin" / "accel-bench", "--select", "hip", "--seconds", "0"]
    output = machine.run_live(command, timeout=300).stdout
    assert MI210.name in output
    assert RX6900XT.name in output


@pytest.mark.parametrize("selector", ["hip:0", "hip:1"])
def test_the_saxpy_example_runs(machine, amd, pair, selector):
    amd.simulate()
    machine.run_live([BUILD / "examples" / "saxpy", selector])
    assert "hipModuleLaunchKernel" in machine.calls()


@each_release
def test_listing_makes_nothing_current(machine, amd, pair, major):
    for node in pair:
        node.profile["off_limits"] = 1
    amd.simulate(major)
    assert len(machine.devices(live=True)) == 2
    assert "hipInit" in machine.calls()
    assert not {"hipSetDevice", "hipDevicePrimaryCtxRetain"} & set(machine.calls())


@each_release
def test_the_thread_and_the_other_gpu_are_left_as_found(machine, amd, pair, major):
    pair[0].profile["off_limits"] = 1
    amd.simulate(major)
    use_hip(machine, "manners")


@pytest.mark.parametrize("major", [5, 7])
@pytest.mark.parametrize("scenario", ["share", "capture", "memory", "pin-twice", "pin-read-only"])
def test_objects_are_shared_with_hip_code(machine, amd, pair, major, scenario):
    amd.simulate(major)
    use_hip(machine, scenario)


def test_elapsed_time_is_in_nanoseconds(machine, amd, pair):
    amd.simulate()
    # The simulator's clock gives the fill 1 ms, and each step 1 us.
    assert int(use_hip(machine, "time")["ns"]) == pytest.approx(1_002_000, abs=1)


def test_a_gpu_that_hangs_and_is_lost_fails_alone(machine, amd, pair):
    amd.simulate()
    use_hip(machine, "hang")


def test_launches_are_held_to_the_metadata_and_to_32_bits(machine, amd, pair):
    amd.simulate()
    use_hip(machine, "limits")


@each_release
def test_a_stale_index_still_opens_the_gpu_that_was_chosen(machine, amd, pair, major):
    pair[1].profile["off_limits"] = 1
    library = amd.simulate(major)
    assert_fields(
        use_hip(machine, "open", f"pci:{A}", library, "1,0"), pci=A, index="1", current="0"
    )
    assert "not among the 1 devices" in use_hip(machine, "open", f"pci:{A}", library, "1")["error"]


@each_release
def test_a_partition_is_opened_only_if_hip_shows_which_it_is(machine, amd, major):
    amd.partitions(A, 4)
    library = amd.simulate(major)
    assert use_hip(machine, "open", f"pci:{A}/2")["index"] == "2"
    moved = use_hip(machine, "open", f"pci:{A}/2", library, "2,0")
    if major == 5:
        assert "does not tell this one" in moved["error"]
    else:
        assert_fields(moved, pci="0000:c3:00.2", index="0")


def test_a_full_gpu_is_passed_over(machine, amd):
    amd.gpu(A).profile["full"] = 1
    amd.gpu(B, RX6900XT)
    amd.simulate()
    assert use_hip(machine, "open", "hip")["pci"] == B
    assert "hipErrorOutOfMemory" in use_hip(machine, "open", f"pci:{A}")["error"]


@pytest.mark.parametrize(
    ("model", "types"),
    [(RX6900XT, "1 0 0"), (PHOENIX, "1 1 0"), (MI210, "1 1 0"), (MI300X, "1 1 1")],
)
def test_capabilities_follow_the_architecture(machine, amd, model, types):
    amd.gpu(A, model)
    amd.simulate()
    assert_fields(use_hip(machine, "open", "hip"), types=types, block="1024 1024", shared="65536")


def test_a_missing_function_costs_only_what_needs_it(machine, amd, tmp_path):
    amd.gpu(A)
    library = amd.simulate()
    machine.env["LD_LIBRARY_PATH"] = tmp_path

    def remove(*names):
        image = library.read_bytes()
        for name in names:
            image = image.replace(f"\0{name}\0".encode(), f"\0X{name[1:]}\0".encode())
        (tmp_path / library.name).write_bytes(image)

    remove("hipHostRegister", "hipDevicePrimaryCtxRetain", "hipGetLastError", "hipDeviceGetUuid")
    use_hip(machine, "pin-read-only")
    assert "hipHostUnregister" not in machine.calls()
    remove("hipEventQuery")
    assert "has no hipEventQuery" in use_hip(machine, "open", "hip")["error"]
    assert machine.devices(live=True)[0]["state"] == "ready"
