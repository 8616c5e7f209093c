"""What the vendors' runtimes count in the command, under every inherited mask of the table."""

import glob
import shutil

import pytest

from support import amd, intel, nvidia
from support.jobs import ACCEL_RUN
from support.machine import parse_listing
from support.mask_cases import mask_cases
from support.nvidia import A100, Card, add_cards
from support.paths import ACCEL_LS, BUILD, require


def leaving_a_device(vendor):
    cases = mask_cases(vendor)
    return [c for c in cases if not c.values[0] or c.values[0].expected not in ("NONE", "ERROR")]


def counted(machine, env, *run):
    """The devices that the runtime counts, by its answers to a probe, in its order."""
    listing = parse_listing(machine.run_live([*run, ACCEL_LS, "--json"], env).stdout)
    devices = [
        d for d in listing["devices"] if d["kind"] == "gpu" and d["device_index"] is not None
    ]
    assert {b["probe"] for b in listing["backends"] if b["name"] == devices[0]["backend"]} == {
        "done"
    }
    return sorted(devices, key=lambda device: device["device_index"])


def identities(devices):
    return [(device["id"], device["properties"].get("visible_tiles")) for device in devices]


def assert_hands_over_exactly(machine, env, reorders):
    before = identities(counted(machine, env))
    for wanted in (before[-1:], before[::-1]) if len(before) > 1 else [before]:
        selector = ",".join(name for name, _ in wanted)
        after = identities(counted(machine, env, ACCEL_RUN, "--select", selector))
        assert after == (wanted if reorders else wanted[::-1])


@pytest.mark.parametrize("case", leaving_a_device("nvidia"))
def test_cuda_counts_just_the_granted_devices(machine, case):
    nvidia.build_mask_case(machine, case, libraries=["cuda", "nvml"])
    assert_hands_over_exactly(machine, case.env, reorders=True)


@pytest.mark.parametrize("case", leaving_a_device("intel"))
def test_level_zero_counts_just_the_granted_devices(machine, case):
    builder = intel.Intel(machine)
    intel.build_mask_case(builder, case)
    builder.simulate()
    assert_hands_over_exactly(machine, case.env | {"ACCEL_BACKENDS": "level_zero"}, reorders=False)


@pytest.mark.parametrize("case", leaving_a_device("amd"))
def test_the_hip_simulator_counts_just_the_granted_devices(machine, case):
    amd.build_mask_case(machine, case).simulate()
    assert_hands_over_exactly(machine, case.env, reorders=True)


def ask_real_hip(machine, env, *options):
    found = glob.glob("/usr/lib/*/libamdhip64.so.5.2.*")
    require(found, "HIP 5.2")
    command = [ACCEL_RUN, "--no-probe", *options, BUILD / "tests" / "hip-list", found[0]]
    return machine.run_live(command, env).stdout.split()


@pytest.mark.integration
@pytest.mark.parametrize("case", leaving_a_device("amd"))
def test_the_real_hip_counts_just_the_granted_devices(machine, case):
    builder = amd.build_mask_case(machine, case)
    builder.fake_kernel()
    # HIP 5.2 takes no UUID in its own mask, so such a row leaves nothing to hand over.
    if "GPU-" in case.env.get("HIP_VISIBLE_DEVICES", ""):
        machine.run_live([ACCEL_RUN, "--no-probe", "true"], case.env, status=125)
        return
    wanted = amd.expected_addresses(builder, case)[::-1]
    for some in (wanted[:1], wanted) if len(wanted) > 1 else [wanted]:
        assert ask_real_hip(machine, case.env, "--select", ",".join(some)) == some


def test_the_real_hip_on_a_machine_with_two_vendors(machine):
    builder = amd.AmdMachine(machine)
    builder.gpu("0000:c3:00.0")
    builder.gpu("0000:03:00.0", unique_id=0)
    builder.fake_kernel()
    add_cards(machine, [A100])
    assert ask_real_hip(machine, {}, "--select", "hip:1,0") == ["0000:03:00.0", "0000:c3:00.0"]
    assert ask_real_hip(machine, {}, "--select", "cuda") == []


@pytest.mark.parametrize(
    "mask", [{"CUDA_VISIBLE_DEVICES": "1,2"}, {"ACCEL_VISIBLE_DEVICES": "pci:0000:29:00.0"}]
)
def test_an_inherited_mask_is_never_widened(jobs, cards, mask):
    assert set(jobs.ids("-n", "all", env=mask)) <= set(cards[1:3])
    assert "hidden by" in jobs.run("--select", cards[0], "true", env=mask, status=125).stderr


def test_cuda_gets_uuids(jobs, machine):
    cards = nvidia.mixed_server(machine)
    variables = jobs.dry_run("--select", "group=5,0")
    assert variables["CUDA_VISIBLE_DEVICES"] == f"{cards[5].uuid},{cards[0].uuid}"
    assert "CUDA_DEVICE_ORDER" not in variables


def test_without_uuids_cuda_gets_numbers_in_bus_order(machine):
    cards = nvidia.mixed_server(machine)
    shutil.rmtree(machine.path(f"{nvidia.PROC}/gpus"))
    after = counted(machine, {}, ACCEL_RUN, "--no-probe", "--select", cards[1].id)
    assert [device["id"] for device in after] == [cards[1].id]


def test_a_uuid_that_two_cards_have_is_not_used(jobs, machine):
    add_cards(machine, [Card(A100, uuid="GPU-00000000-0000-0000-0000-000000000000") for _ in "ab"])
    variables = jobs.dry_run("--select", "group=1")
    assert variables["CUDA_VISIBLE_DEVICES"] == "1"
    assert variables["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"


def test_mig_instances_that_cuda_would_not_count_together_are_refused(jobs, machine):
    (card,) = add_cards(machine, [Card(A100, instances=[{"gi": 1, "ci": 0}, {"gi": 2, "ci": 0}])])
    assert jobs.dry_run()["CUDA_VISIBLE_DEVICES"] == f"MIG-{card.uuid}/1/0"
    assert "one MIG instance" in jobs.run("-n", "2", "true", status=125).stderr


def test_amd_partitions_that_share_a_uuid_get_numbers(jobs, machine):
    builder = amd.AmdMachine(machine)
    builder.gpu("0000:83:00.0", unique_id=0xAB)
    builder.partitions("0000:05:00.0", 4)
    variables = jobs.dry_run("--select", "hip:3,0,4")
    assert variables["ROCR_VISIBLE_DEVICES"] == "3,GPU-00000000000000ab,4"
    assert (variables["HIP_VISIBLE_DEVICES"], variables["ACCEL_GROUP_IDS"]) == ("0,1,2", "1,0")
