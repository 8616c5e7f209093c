"""The selector language, on imaginary vendors."""

import json

import pytest

from support.acme import GIB, NPU, add_card, buses
from support.machine import Machine
from support.paths import BUILD

UUID = "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Best first, the GPUs are on the buses 2, 1, 5, 3 and 4."""
    machine = Machine(tmp_path_factory.mktemp("server"))
    big = dict(name="Acme Big 4090", arch="a_90", total=80 * GIB, integrated=0)
    small = dict(name="Acme Small", arch="a_100", total=20 * GIB, integrated=0)
    add_card(machine, 1, numa=0, free=30 * GIB, util=5, processes=0, uuid=UUID, **big)
    add_card(machine, 2, numa=1, free=70 * GIB, util=0, processes=0, uuid="GPU-8932aaaa", **big)
    add_card(machine, 3, numa=1, free=20 * GIB, util=90, processes=2, **small)
    add_card(machine, 4, name="Acme Inside", arch="a_75", total=128 * GIB, integrated=1)
    add_card(machine, 5, "bolt", arch="b_95", total=8 * GIB, free=8 * GIB, integrated=0)
    add_card(machine, 6, "bolt", kind=NPU)
    add_card(machine, 7, bound=False, **big)
    return machine


def chosen(machine, *arguments, **options):
    listed = json.loads(machine.ls("--json", *arguments, **options).stdout)["devices"]
    return buses(device["id"] for device in listed)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("gpu", [2, 1, 5, 3, 4]),
        ("npu", [6]),
        ("cpu", ["cpu:0"]),
        ("bolt", [5, 6]),
        ("boltco gpu", [5]),
        (' "boltco\u00a0gpu"\n', [5]),
        ("npu,cpu", [6, "cpu:0"]),
        ("!acme", [5, 6]),
        ("acme:2,0", [3, 1]),
        (" ACME : 2 , 0\r\n", [3, 1]),
        ("\ufeffacme:0-2", [1, 2, 3]),
        ("acme:1,bolt:0", [2, 5]),
        ("acme group=3", [4]),
        ("acme group!=0,1", [3, 4]),
        (UUID, [1]),
        ("gpu-8932F937", [1]),
        (f"uuid:{UUID}", [1]),
        ("pci:0000:03:00.0", [3]),
        ("00000000:03:00.0", [3]),
        ("03:00.0,01:00.0", [3, 1]),
        ("name~big", [2, 1]),
        ("name~small,inside", [3, 4]),
        ('name ~ "BIG 4090"', [2, 1]),
        ("name~\u201cbig 4090\u201d numa=0", [1]),
        ("name='acme small'", [3]),
        ("arch>=A_90", [2, 1, 3]),
        ("arch<a_90", [4]),
        ("!arch>=a_90", [4]),
        ("arch=a_75,b_95", [5, 4]),
        ("mem>=80G", [2, 1, 4]),
        *[(f"mem={size}", [3]) for size in ("20G", "20gb", "20 GiB", "20480M", "21474836480")],
        ("mem<0.01T", [5]),
        ("free >= 30G", [2, 1]),
        ("!free>=30G", [5, 3]),
        ("util<10", [2, 1]),
        ("util<0.5%", [2]),
        ("numa=1", [2, 3]),
        ("numa!=1", [1]),
        ("idle", [2, 1]),
        ("!idle", [3]),
        ("gpu !integrated !acme:1", [1, 5, 3]),
        ("mem<10G,mem>100G", [5, 4]),
        ("name~small,mem>100G", [3, 4]),
        ("bolt,integrated gpu", [5, 4]),
        ("!integrated,bolt", [2, 1, 3]),
        ("free>=70G,cpu", [2, "cpu:0"]),
        ("npu else gpu else cpu", [6]),
        ("mem>=1T ELSE bolt gpu else cpu", [5]),
    ],
)
def test_matches_come_best_first(server, selector, expected):
    assert chosen(server, "--select", selector) == expected


@pytest.mark.parametrize(
    ("selector", "position", "advice"),
    [
        ("", 1, "add a term"),
        ("gpu else", 9, "add a term"),
        ("gpu,", 5, "add a term"),
        ("gpu acem", 5, 'did you mean "acme"?'),
        ("gpu esle cpu", 5, 'did you mean "else"?'),
        ("4090", 1, "group=4090"),
        ("acme1", 1, 'did you mean "acme:1"?'),
        ("a_90", 1, 'did you mean "arch=a_90"?'),
        ("inside", 1, 'did you mean "name~inside"?'),
        ("gpu and idle", 5, "a blank for and"),
        ("zebra", 1, "name~zebra"),
        ("name~big 4090", 10, 'name~"big 4090"'),
        ('name~"big', 6, "never closed"),
        ("fre>=20G", 1, 'did you mean "free"?'),
        ("mem", 1, "mem>=20G"),
        ("mem>=20", 8, "did you mean 20G?"),
        ("mem>=20X", 8, "use K, M, G or T"),
        ("mem>=99999999999T", 6, "too large"),
        ("mem=>20G", 4, "unknown operator"),
        ("mem~20G", 4, "cannot be compared"),
        ("util<101", 6, "0 to 100"),
        ("acme:x", 6, "acme:0"),
        ("acme:3-1", 6, "did you mean 1-3?"),
        ("acme:0-99999999", 6, "limit of 4096"),
        ("gpu:0", 1, "gpu group=N"),
        ("pci:3b", 5, "pci:0000:3b:00.0"),
        ("GPU-8932", 1, "fits both pci:0000:01:00.0 and pci:0000:02:00.0"),
        ("gpu, free>=20G", 4, 'did you mean "gpu free>=20G"?'),
        ("free>=20G ,acme,bolt", 11, 'did you mean "free>=20G acme,bolt"?'),
        ("gpu, mem>=20G, util<10 else cpu", 4, 'did you mean "gpu mem>=20G util<10"?'),
        ("acme:0,1, idle", 9, 'did you mean "acme:0,1 idle"?'),
        ("name~big, idle", 9, 'did you mean "name~big idle"?'),
        ("gpu free>=20G, util<10", 14, 'did you mean "gpu free>=20G util<10"?'),
        ("gpu !integrated, mem>=20G", 16, 'did you mean "gpu !integrated mem>=20G"?'),
        ("gpu,discrete", 4, 'did you mean "gpu discrete"?'),
        ("gpu, acme", 4, 'did you mean "gpu acme"?'),
        ("acme, name~big", 5, 'did you mean "acme name~big"?'),
        ("acme, name~absent", 5, 'did you mean "acme name~absent"?'),
        ("mem>=20G,mem<=80G", 9, 'did you mean "mem>=20G mem<=80G"?'),
        ("arch<a_100,arch>A_75", 11, 'did you mean "arch<a_100 arch>A_75"?'),
        ("gpu \033[2J", 5, "\\x1b[2J"),
        pytest.param("gpu " * 5000, 1, "limit of 16384", id="long"),
    ],
)
def test_a_mistake_gets_its_position_and_advice(server, selector, position, advice):
    result = server.ls("--select", selector, status=2)
    message, _, mark = result.stderr.splitlines()
    assert f"at position {position}:" in message
    assert advice in message
    assert mark == " " * (position + 1) + "^"
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-n", "1"], [2]),
        (["-n", "3"], [2, 1, 3]),
        (["-n", "all"], [2, 1, 3, 4]),
        (["-n", "-1", "--select", "bolt"], [5, 6]),
        (["-n", "2", "--select", "npu else acme"], [2, 1]),
    ],
)
def test_a_count_takes_one_backend(server, arguments, expected):
    assert chosen(server, *arguments) == expected


@pytest.mark.parametrize("count", ["0", "-2", "two", "1.5", "", "99999999999"])
def test_a_bad_count_is_bad_usage(server, count):
    assert "1 or more" in server.ls("-n", count, status=2).stderr


def test_too_few_gives_both_numbers_and_every_reason(server):
    message = server.ls("-n", "3", "--select", "gpu free>=25G", status=1).stderr
    assert '3 devices are wanted for "gpu free>=25G", but only 2 can be used' in message
    assert "acme:2: does not meet free>=25G (20.0 GiB free)" in message
    assert "acme:3: whether it meets free>=25G is not known; a probe would tell" in message
    assert "pci:0000:07:00.0: no kernel driver is bound to it. Install it." in message


def test_no_probe_is_promised_where_there_is_none(machine):
    variables = {"ACCEL_PLUGIN_PATH": BUILD / "tests/plugins/versions/accel-newer.so"}
    message = machine.ls("--select", "free>=1G", env=variables, status=1).stderr
    assert "newer:0: whether it meets free>=1G is not known: its driver" in message


def test_a_fall_back_is_not_silent(server):
    result = server.ls("--select", "mem>=1T else cpu")
    assert "does not meet mem>=1T (80.0 GiB)" in result.stderr
    assert "does not meet" in server.listing("--select", "mem>=1T else cpu")["explanation"]


def test_a_failed_selection_still_answers_in_the_form_asked_for(server):
    assert server.ls("--select", "acme:9", "--count", status=1).stdout == "0\n"
    assert server.listing("--select", "acme:9", status=1)["devices"] == []
    assert server.ls("--select", "acme:9", status=1).stdout == ""


def test_count_alone_counts_every_row(server):
    assert server.ls("--count").stdout == "8\n"


def test_the_default_selector_is_a_variable(server):
    assert chosen(server, "-n", "1", env={"ACCEL_DEVICES": "npu"}) == [6]
    assert chosen(server, "-n", "1", env={"ACCEL_DEVICES": " "}) == [2]
    assert len(chosen(server, env={"ACCEL_DEVICES": "npu"})) == 8
    assert "ACCEL_DEVICES" in server.ls("-n", "1", env={"ACCEL_DEVICES": "x y"}, status=2).stderr


def test_our_own_mask_hides_without_renumbering(server):
    env = {"ACCEL_VISIBLE_DEVICES": "PCI:0000:03:00.0, pci:0000:06:00.0\r\n"}
    assert chosen(server, "--select", "gpu,npu,cpu", env=env) == [3, 6, "cpu:0"]
    assert chosen(server, "--select", "acme:2", env=env) == [3]
    assert "ACCEL_VISIBLE_DEVICES=" in server.devices(env=env)[0]["reason"]["message"]


def test_busy_and_runtime_less_devices_come_last(machine):
    for bus, fault in enumerate(["in-use", "library-missing", "version-mismatch", ""], 1):
        add_card(machine, bus, fault=fault)
    assert chosen(machine, "--select", "gpu") == [4, 2, 1]
    assert chosen(machine, "-n", "all") == [4, 2]


def test_an_address_without_its_domain_must_fit_one_card(machine):
    add_card(machine, 1, domain=1)
    add_card(machine, 1, domain=0x10000)
    assert "fits both" in machine.ls("--select", "01:00.0", status=2).stderr
    assert machine.select("10000:01:00.0") == ["pci:10000:01:00.0"]


@pytest.mark.parametrize(
    ("cards", "expected"),
    [
        ([dict(name="A"), dict(name="B"), dict(name="B")], [2, 3]),
        ([dict(numa=0), dict(numa=1), dict(numa=0)], [1, 3]),
        ([dict(numa=0), dict(numa=0), dict(numa=1, peer="0000:02:00.0")], [2, 3]),
        ([dict(name="A"), dict(name="B", peer="0000:01:00.0"), dict(name="A")], [1, 3]),
        ([dict(numa=0), dict(numa=1), dict(numa=0, processes=1)], [1, 2]),
    ],
    ids=["same-model", "same-node", "link-over-node", "model-over-link", "idle-over-node"],
)
def test_a_set_goes_well_together(machine, cards, expected):
    for bus, facts in enumerate(cards, 1):
        add_card(machine, bus, **facts)
    assert chosen(machine, "-n", "2") == expected
