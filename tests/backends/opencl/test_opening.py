"""Opening the right card, and what a driver's errors become. The simulated driver objects to a
context on any device that is not marked with opens, and to leaks."""

import pytest

from support.nvidia import A100, add_cards
from support.opencl import device, install_icd, steps

A, B = "0000:03:00.0", "0000:c3:00.0"
UUID = "01020304-0506-0708-090a-0b0c0d0e0f10"


def statuses(results):
    return [status for status, _ in results]


def change_after_listing(machine, listed, opened):
    """Installs one set of platforms, and returns a variable that switches to another."""
    later = machine.directory / "later"
    later.mkdir()
    install_icd(machine, *opened)
    (machine.sim_dir / "opencl.profile").rename(later / "opencl.profile")
    (later / "violations").symlink_to(machine.sim_dir / "violations")
    install_icd(machine, *listed)
    return f"SIM_DIR={later}"


@pytest.mark.parametrize("identity", ["uuid", "pci"])
def test_a_route_opens_the_other_backends_card(machine, identity):
    first, second = add_cards(machine, [A100] * 2)
    wanted = device(**{identity: getattr(second, identity)}, opens=1)
    install_icd(machine, [wanted, device(**{identity: getattr(first, identity)})])
    assert steps(machine, "opencl:0", "fill", "wait") == [("ok", second.id), ("ok", ""), ("ok", "")]


@pytest.mark.parametrize("faulty", ["listing", "extensions"])
@pytest.mark.parametrize("is_route", [False, True])
def test_opening_does_not_touch_what_crashed_the_probe(machine, faulty, is_route):
    address = add_cards(machine, [A100])[0].pci if is_route else A
    install_icd(machine, [device(pci=B, faulty=faulty)], [device(pci=address, opens=1)])
    machine.plant("faulty_call", "crash")
    machine.env["OCL_ICD_PLATFORM_SORT"] = "none"
    number = 0 if faulty == "listing" else 1
    assert statuses(steps(machine, f"opencl:{number}", "fill", "wait")) == ["ok"] * 3


def test_the_number_chooses_between_two_drivers_of_one_card(machine):
    (card,) = add_cards(machine, [A100])
    install_icd(machine, [device(pci=card.pci)], [device(pci=card.pci, opens=1)])
    assert steps(machine, "opencl:1") == [("ok", card.id)]


@pytest.mark.parametrize(
    ("wanted", "other"),
    [({"pci": A}, {"pci": B}), ({"pci": A, "uuid": UUID}, {"pci": A, "uuid": "ff" + UUID[2:]})],
    ids=["cards", "tiles"],
)
def test_a_stale_number_still_opens_the_same_device(machine, wanted, other):
    wanted, other = device(**wanted, opens=1), device(**other)
    change = change_after_listing(machine, [[wanted, other]], [[other, wanted]])
    assert statuses(steps(machine, change, "opencl:0")) == ["ok"]


@pytest.mark.parametrize(
    ("listed", "instead"),
    [(device(pci=A), device(pci=B)), (device("Acme 1"), device("Acme 10"))],
    ids=["address", "name"],
)
def test_another_device_in_its_place_is_not_opened(machine, listed, instead):
    change = change_after_listing(machine, [[listed]], [[instead]])
    ((status, message),) = steps(machine, change, "opencl:0")
    assert status != "ok"
    assert "does not offer this device" in message


@pytest.mark.parametrize(
    "fault", [{"context_error": -2, "opens": 1}, {"version": "OpenCL 1.1 Mesa"}], ids=str
)
def test_a_card_that_will_not_open_is_passed_over(machine, fault):
    install_icd(machine, [device(pci=A, **fault), device(pci=B, opens=1)])
    assert steps(machine, "opencl") == [("ok", f"pci:{B}")]


@pytest.mark.parametrize("call", ["clCreateContext", "clCreateCommandQueue", "clCreateBuffer"])
def test_a_failed_opening_names_the_call_and_leaks_nothing(machine, call):
    install_icd(machine, [device(opens=1)]).plant(call, "error -5")
    ((_, message),) = steps(machine, "opencl")
    assert f"{call} gave CL_OUT_OF_RESOURCES (-5)" in message


def test_a_driver_of_version_1_2_gets_no_newer_call(machine):
    install_icd(machine, [device(version="OpenCL 1.2 Acme", svm=3, opens=1)])
    results = steps(machine, "opencl", "shared", "fill", "poll")
    assert statuses(results) == ["ok", "unsupported", "ok", "ok"]


def test_a_wait_holds_where_clfinish_forgets_flushed_work(machine):
    install_icd(machine, [device(opens=1, finish_misses_flushed=1)], name="rusticl")
    assert steps(machine, "opencl", "host")[1] == ("ok", "abaXYbab")


def test_host_memory_is_reached_through_objects_that_are_released(machine):
    results = steps(install_icd(machine, [device(opens=1)]), "opencl", "host")
    assert results[1] == ("ok", "abaXYbab")


@pytest.mark.parametrize(
    ("extension", "fault", "result", "unmaps"),
    [
        ("cl_intel_mem_force_host_memory", None, "locked", 2),
        ("cl_amd_device_attribute_query", None, "locked", 2),
        ("cl_intel_mem_force_host_memory", "clEnqueueMapBuffer", "locked", 0),
        ("cl_khr_fp64", None, "loose", 0),
    ],
)
def test_memory_is_pinned_where_the_driver_makes_no_copy(machine, extension, fault, result, unmaps):
    install_icd(machine, [device(opens=1, extensions=extension)])
    if fault:
        machine.plant(fault, "error -12")
    assert steps(machine, "opencl", "pin", "pin")[1:] == [("ok", f"{result}: pinned")] * 2
    assert machine.calls().count("clEnqueueUnmapMemObject") == unmaps


@pytest.mark.parametrize("fault", [None, "clGetKernelArgInfo"])
def test_parameters_are_found_with_or_without_the_drivers_help(machine, fault):
    install_icd(machine, [device(opens=1)])
    if fault:
        machine.plant(fault, "error -19")  # CL_KERNEL_ARG_INFO_NOT_AVAILABLE
    source = machine.directory / "reverse.cl"
    source.write_text("kernel void accel_test_reverse(global uint *d, uint n, local uint *s) {}")
    assert steps(machine, "opencl", source)[1] == ("ok", "321654")


def test_work_is_flushed_at_once(machine):
    steps(install_icd(machine, [device(opens=1)]), "opencl", "fill")
    calls = machine.calls()
    assert calls[calls.index("clEnqueueFillBuffer") + 1] == "clFlush"


@pytest.mark.parametrize("wait", ["wait", "poll"])
@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (-5, ["device-lost", "device-lost"]),
        (-9999, ["device-lost", "device-lost"]),
        (-4, ["out-of-memory", "ok"]),
    ],
)
def test_failed_work_loses_the_device_unless_memory_was_short(machine, wait, outcome, expected):
    install_icd(machine, [device(opens=1, outcome=outcome)])
    results = steps(machine, "opencl", "fill", wait, "fill")
    assert statuses(results) == ["ok", "ok", *expected]
    assert f"({outcome})" in results[2][1]


def test_refused_work_leaves_the_device_usable(machine):
    install_icd(machine, [device(opens=1)]).plant("clEnqueueFillBuffer", "error -5")
    assert statuses(steps(machine, "opencl", "fill", "poll")) == ["ok", "device", "ok"]
