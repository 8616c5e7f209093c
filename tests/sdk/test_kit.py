"""The plugin kit's scan, mask and hand-over, through the vendor of tests/plugins/listed."""

import pytest

from support.machine import code_of, run
from support.paths import BUILD, SOURCE

MASK = "LISTED_VISIBLE_DEVICES"
PLUGIN = BUILD / "tests/plugins/listed"


def add_cards(machine, nodes, name="listed{}"):
    machine.complete().env["ACCEL_PLUGIN_PATH"] = PLUGIN
    directories = []
    for bus, number in enumerate(nodes, 1):
        directories.append(machine.pci(f"0000:0{bus}:00.0", 0x115D, 1, 0x120000, "listed"))
        machine.mkdir(f"{directories[-1]}/listed/{name.format(number)}")
        machine.node(name.format(number).replace("!", "/"))
    return directories


def numbers(machine, mask=None):
    devices = machine.devices(env={} if mask is None else {MASK: mask})
    return [code_of(device) or device["device_index"] for device in devices]


def handed_over(machine, selector, env=None, status=0):
    command = [BUILD / "bin/accel-run", "-s", selector, "--", "sh", "-c", f"echo ${{{MASK}-unset}}"]
    return machine.run_live(command, env, status=status)


def test_the_whole_vendor_is_under_80_lines():
    assert len((SOURCE / "tests/plugins/listed/listed.c").read_text().splitlines()) < 80


def test_cards_are_listed_with_their_faults_and_sensors(machine):
    first, _ = add_cards(machine, [0, 1], "listed!{}")
    machine.write(f"{first}/hwmon/hwmon4/temp1_input", 51000)
    machine.path("dev/listed/1").chmod(0)
    machine.pci("0000:03:00.0", 0x115D, 1, 0x120000)
    machine.pci("0000:04:00.0", 0x115D, 2, 0x120000, "listed")
    machine.pci("0000:05:00.0", 0x115D, 1, 0x120000, "listed")
    machine.mkdir("sys/class/listed")
    devices = machine.devices()
    codes = [None, "node-permission", "node-missing", "driver-unbound"]
    assert list(map(code_of, devices)) == codes
    assert (devices[0]["name"], devices[0]["temperature"]) == ("Listed One", 51)
    machine.assert_snapshot_replays()


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (None, [0, 1, 2]),
        ("2, 0,", [1, "masked", 0]),
        ("1,1,2", ["masked", 0, 1]),
        ("0,7,1", [0, "masked", "masked"]),
        ("", ["masked"] * 3),
        ("-1", ["masked"] * 3),
    ],
)
def test_the_mask_numbers_and_hides(machine, mask, expected):
    add_cards(machine, [0, 1, 2])
    assert numbers(machine, mask) == expected


def test_a_hand_over_names_the_cards_by_their_unmasked_numbers(machine):
    add_cards(machine, [0, 1, 2])
    assert handed_over(machine, "pci:0000:03:00.0", {MASK: "2,0"}).stdout == "2\n"
    assert handed_over(machine, "cpu").stdout == "-1\n"


def test_a_machine_without_the_cards_gets_no_variable(machine):
    add_cards(machine, [])
    assert handed_over(machine, "cpu").stdout == "unset\n"


@pytest.mark.parametrize("nodes", [[1, 0], [0, 2], [3]])
def test_numbers_are_not_guessed_where_the_orders_differ(machine, nodes):
    add_cards(machine, nodes)
    assert numbers(machine) == [None] * len(nodes)
    assert numbers(machine, "0") == ["order-unknown"] * len(nodes)
    assert numbers(machine, "-1") == ["masked"] * len(nodes)
    refusal = handed_over(machine, "pci:0000:01:00.0", status=125).stderr
    assert f"cannot name pci:0000:01:00.0 in {MASK}" in refusal


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        ("", [0, 1, 2]),
        ("2,npu-AA", [0, "masked", 1]),
        ("1,NPU-a,0", ["masked", 0, "masked"]),
    ],
)
def test_a_mask_that_takes_uuids_and_only_filters(machine, mask, expected):
    machine.env["ACCEL_PLUGIN_PATH"] = PLUGIN.with_name("named")
    assert numbers(machine, mask) == expected


def test_a_hand_over_prefers_a_uuid(machine):
    machine.env["ACCEL_PLUGIN_PATH"] = PLUGIN.with_name("named")
    assert handed_over(machine, "named:1").stdout == "NPU-ab02\n"
    assert handed_over(machine, "named:2").stdout == "2\n"


@pytest.mark.parametrize(("compiler", "language"), [("gcc", "c"), ("g++", "c++")])
def test_each_header_stands_alone(compiler, language):
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include"]
    headers = sorted((SOURCE / "sdk/include").rglob("*.h"))
    run([compiler, *flags, f"-I{SOURCE}/sdk/include", "-x", language, *headers])
