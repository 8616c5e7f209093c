"""The vendors' masks, as they are read and as they are written."""

import json

import pytest

from support import cards
from support.doctor import diagnose
from support.fence import only
from support.jobs import ACCEL_RUN
from support.machine import code_of
from support.paths import ACCEL_LS

ASCEND = "ASCEND_RT_VISIBLE_DEVICES"
GAUDI = "HABANA_VISIBLE_MODULES"
NEC = "VEDA_VISIBLE_DEVICES"
NEURON = "NEURON_RT_VISIBLE_CORES"
QAIC = "QAIC_VISIBLE_DEVICES"
TPU = "TPU_VISIBLE_CHIPS"
TT = "TT_VISIBLE_DEVICES"


def visible(machine, env):
    return [d["group_id"] for d in machine.devices(env=env) if code_of(d) == "no-plugin"]


@pytest.mark.parametrize(
    ("add", "variable", "two", "none"),
    [
        (cards.ascend, ASCEND, "2,3", "-1"),
        (cards.gaudi, GAUDI, "2,3", "-1"),
        (cards.nec, NEC, "2,3", "99"),
        (cards.neuron, NEURON, "4-7", "-1"),
        (cards.cloud_ai, QAIC, "2,3", "-1"),
        (cards.tpu, TPU, "2,3", "-1"),
        (cards.tenstorrent, TT, "2,3", ""),
    ],
)
def test_a_job_sees_what_it_was_given(host, jobs, add, variable, two, none):
    add(host, range(4))
    for selector, value, seen in [("npu group=3,2", two, [2, 3]), ("cpu", none, [])]:
        assert jobs.dry_run("--select", selector)[variable] == value
        assert visible(host, {variable: value}) == seen
    host.assert_snapshot_replays({variable: two})


@pytest.mark.parametrize(
    ("add", "env", "seen"),
    [
        (cards.ascend, {ASCEND: "1,3,8,0"}, [1, 3]),
        (cards.ascend, {ASCEND: "1, 2"}, [1]),
        (cards.gaudi, {GAUDI: "7, 1"}, [1]),
        (cards.nec, {"VE_NODE_NUMBER": "2"}, [2]),
        (cards.nec, {"VE_NODE_NUMBER": "2", NEC: "1.0,3.1"}, [1, 3]),
        (cards.nec, {NEC: "-1"}, [0, 1, 2, 3]),
        (cards.neuron, {NEURON: "1-2,7"}, [0, 1, 3]),
        (cards.neuron, {NEURON: "0-8"}, []),
        (cards.neuron, {NEURON: ""}, [0, 1, 2, 3]),
        (cards.tpu, {"TPU_VISIBLE_DEVICES": "1"}, [1]),
        (cards.tenstorrent, {TT: "0, 13:00.0"}, [0, 3]),
        (cards.tenstorrent, {TT: "0,4"}, []),
        (cards.tenstorrent, {TT: ",,," + "9" * 5000}, []),
    ],
)
def test_each_vendors_grammar(host, add, env, seen):
    add(host, range(4))
    assert visible(host, env) == seen


def test_a_mask_that_names_no_device_is_blamed(host):
    cards.neuron(host, [0])
    diagnose(host, env={NEURON: "0-3"}).find("masked", f'"0-3" in {NEURON} names no device')


@pytest.mark.parametrize(("add", "variable"), [(cards.tenstorrent, TT), (cards.tpu, TPU)])
def test_numbers_are_refused_where_the_orders_differ(host, jobs, add, variable):
    add(host, [1, 0])
    assert "address order" in jobs.run("--", "true", status=125).stderr
    assert jobs.dry_run("-n", "all")[variable] is None
    for device in host.devices(env={variable: "0"}):
        assert "order-unknown" in [fault["code"] for fault in device["faults"]]
    jobs.run("-n", "all", "--", "true", env={variable: "0"}, status=125)


def test_gaudi_goes_by_module(host, jobs):
    cards.gaudi(host, [5, 2])
    assert jobs.dry_run("--select", cards.address(0))[GAUDI] == "5"
    host.write(f"sys/bus/pci/devices/{cards.address(1)}/module_id", 5)
    jobs.run("--", "true", status=125)


def test_nec_goes_by_slot(host, jobs):
    cards.nec(host, [1, 0])
    variables = jobs.dry_run("--select", cards.address(0))
    assert (variables[NEC], variables["VE_NODE_NUMBER"]) == ("1", "1")
    jobs.run("--", "true", env={"_VENODELIST": "1 0"}, status=125)


@pytest.mark.parametrize(
    ("device", "env", "cores", "grouping"),
    [
        (0x7064, {}, "4-7", None),
        (0x7164, {}, "2-3", None),
        (0x7364, {}, "4-7", "2"),
        (0x7364, {"NEURON_LOGICAL_NC_CONFIG": "1"}, "8-15", "1"),
        (0x7064, {NEURON: "0-4,6-7"}, "4,6-7", None),
    ],
)
def test_neurons_mask_counts_cores_and_is_never_widened(host, jobs, device, env, cores, grouping):
    cards.neuron(host, [0, 1], device)
    variables = jobs.dry_run("--select", "node:neuron1", env=env)
    assert (variables[NEURON], variables.get("NEURON_LOGICAL_NC_CONFIG")) == (cores, grouping)


@pytest.mark.parametrize(
    ("add", "node", "variable", "value"),
    [(cards.ascend, "davinci", ASCEND, "1"), (cards.neuron, "neuron", NEURON, "2-3")],
)
def test_a_container_counts_the_nodes_that_it_has(host, jobs, add, node, variable, value):
    add(host, range(4))
    for number in (0, 2):
        host.path(f"dev/{node}{number}").unlink()
    assert jobs.dry_run("--select", f"node:{node}3")[variable] == value
    assert visible(host, {variable: value}) == [3]


def test_a_part_of_a_tpu_host_needs_a_shape(host, jobs):
    cards.tpu(host, range(8))
    shapes = {"1": "1,1,1", "2,3": "1,2,1", "4,5,6,7": "2,2,1", "0,1,2,3,4,5,6,7": None}
    for chips, shape in shapes.items():
        variables = jobs.dry_run("--select", f"google group={chips}")
        assert (variables[TPU], variables.get("TPU_CHIPS_PER_PROCESS_BOUNDS")) == (chips, shape)
    for chips in ("1,2", "0,2", "0,1,2"):
        refused = jobs.run("--select", f"google group={chips}", "--", "true", status=125)
        assert "rectangle" in refused.stderr


def test_a_count_of_tpu_chips_is_given_a_shape_or_is_busy(host, jobs):
    cards.tpu(host, range(4))
    jobs.hold("--select", "google group=0")
    assert jobs.dry_run("-n", "2")[TPU] == "2,3"
    assert "rectangle" in jobs.run("-n", "2", "--", "true", env={TPU: "1,2"}, status=125).stderr
    jobs.hold("--select", "google group=3")
    jobs.run("-n", "2", "--", "true", status=75)


@pytest.mark.parametrize(
    ("add", "numbers", "mask"),
    [
        (cards.tenstorrent, [0, 1], None),
        (cards.tenstorrent, [1, 0], None),
        (cards.neuron, [0, 1], None),
        (cards.tpu, [0, 1], f"{TPU}=1"),
        (cards.gaudi, [0, 1], f"{GAUDI}=1"),
    ],
)
def test_the_masks_hold_behind_a_fence(host, add, numbers, mask):
    add(host, numbers)
    chosen = host.devices()[1]["id"]
    command = [ACCEL_RUN, "--fence", "--select", chosen, "--", ACCEL_LS, "--json"]
    inside = json.loads(host.run_live([*only("any"), *command]).stdout)
    usable = [d for d in inside["devices"] if d["kind"] == "npu" and code_of(d) == "no-plugin"]
    assert [device["id"] for device in usable] == [chosen]
    assert next(b["mask"] for b in inside["backends"] if b["name"] == "generic") == mask


def test_a_fence_does_not_widen_a_mask_of_cores(host):
    cards.neuron(host, [0, 1])
    command = [ACCEL_RUN, "--fence", "--select", "node:neuron1", "--", "true"]
    host.run_live(["env", f"{NEURON}=2-3", *only("any"), *command])
    refused = host.run_live(["env", f"{NEURON}=3", *only("any"), *command], status=125)
    assert "whole devices" in refused.stderr


def test_the_mask_of_qualcomms_cards_leaves_its_chips_alone(host):
    cards.cloud_ai(host, [0])
    cards.class_device(host, "misc", "fastrpc-cdsp")
    codes = {d["id"]: code_of(d) for d in host.devices(env={QAIC: "-1"})}
    assert codes == {f"pci:{cards.address(0)}": "masked", "platform:fastrpc-cdsp": "no-plugin"}


def test_a_fence_that_may_renumber_ascends_chips_is_refused(host):
    cards.ascend(host, [0, 1])
    command = [ACCEL_RUN, "--fence", "--select", "node:davinci1", "--", "true"]
    assert "depends on its version" in host.run_live(command, status=125).stderr
