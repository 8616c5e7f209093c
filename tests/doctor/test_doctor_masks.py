"""Masks: those that were meant, and those that do something else."""

import pytest

from support.doctor import diagnose
from support.intel import B580, MAX
from support.nvidia import A100, H100, add_cards, make_uuid

CUDA, HIP, ROCR = (f"{name}_VISIBLE_DEVICES" for name in ("CUDA", "HIP", "ROCR"))
MEANT = ["note masked"]
NOTHING_LEFT = ["error masked"]
CUT_SHORT = ["warning mask-invalid", "note masked"]
FIRST = make_uuid("GPU", 0)


@pytest.mark.parametrize(
    ("value", "verdicts", "words"),
    [
        ("1,0", [], ""),
        ("0", MEANT, f"{CUDA}=0"),
        ("0,", MEANT, ""),
        ("0,-1", MEANT, ""),
        (FIRST, MEANT, ""),
        ("", MEANT, ""),
        ("-1", MEANT, ""),
        ("NoDevFiles", MEANT, ""),
        ("0,0", NOTHING_LEFT, "rejects"),
        ("2", NOTHING_LEFT, '"2" names none of the 2 cards'),
        ("all", NOTHING_LEFT, '"all"'),
        ("[0,1]", NOTHING_LEFT, '"[0"'),
        ("GPU-ffffffff", NOTHING_LEFT, '"GPU-ffffffff"'),
        ("0,7,1", CUT_SHORT, 'ignores the "1"'),
        ("0,-1,1", CUT_SHORT, 'ignores the "1"'),
        (f"{FIRST},1", CUT_SHORT, '"1" names none'),
        ("0;1", CUT_SHORT, 'first digits of "0;1"'),
        ("0,1,2,3", ["warning mask-invalid"], '"2"'),
    ],
)
def test_cuda(machine, cards, value, verdicts, words):
    report = diagnose(machine, env={CUDA: value})
    assert report.verdicts == verdicts
    if verdicts:
        report.find(report.findings[0]["code"], words)


@pytest.mark.parametrize(
    ("env", "verdicts", "words"),
    [
        ({ROCR: "1"}, MEANT, ""),
        ({ROCR: ""}, MEANT, ""),
        ({HIP: "-1"}, MEANT, ""),
        ({HIP: "0,-1"}, MEANT, ""),
        ({ROCR: "1", HIP: "0"}, MEANT, ""),
        ({ROCR: "1", HIP: "-1"}, MEANT, ""),
        ({ROCR: "-1", HIP: "1"}, MEANT, ""),
        ({ROCR: "1", HIP: "1"}, NOTHING_LEFT, "together the masks leave nothing"),
        ({ROCR: "1", CUDA: "1"}, NOTHING_LEFT, f"unset {CUDA}"),
        ({ROCR: "1", HIP: "0,1"}, CUT_SHORT, "numbered from 0"),
        ({HIP: "0, 1"}, CUT_SHORT, '" 1"'),
        ({ROCR: "0,0,1"}, CUT_SHORT, 'stops at "0"'),
        ({ROCR: "0,,1"}, NOTHING_LEFT, "stray comma"),
        ({HIP: "2"}, NOTHING_LEFT, '"2"'),
        ({CUDA: "0"}, MEANT, "hides AMD cards too"),
        ({CUDA: "-1"}, ["warning masked"], "hides AMD cards too"),
        ({CUDA: "-1", HIP: "0,1"}, [], ""),
    ],
)
def test_hip(machine, amd, env, verdicts, words):
    amd.gpu("0000:03:00.0")
    amd.gpu("0000:04:00.0")
    report = diagnose(machine, env=env)
    assert report.verdicts == verdicts
    if verdicts:
        report.find(report.findings[0]["code"], words)


def test_a_mask_for_nvidia_s_cards_that_hides_amd_s(machine, amd):
    amd.gpu("0000:03:00.0")
    add_cards(machine, [A100, A100])
    report = diagnose(machine, env={CUDA: "1"})
    assert report.verdicts == ["warning masked", "note masked"]
    report.find("masked", "hides AMD cards too", HIP, device="pci:0000:03:00.0")
    assert diagnose(machine, env={CUDA: "1", HIP: "0"}).verdicts == MEANT


@pytest.mark.parametrize(
    ("model", "tiles", "value", "verdicts"),
    [
        (B580, 1, "1", MEANT),
        (B580, 1, "-1", MEANT),
        (B580, 1, "0,5", CUT_SHORT),
        (B580, 1, "5", NOTHING_LEFT),
        (B580, 1, "none", NOTHING_LEFT),
        (MAX, 2, "3", MEANT),
        (MAX, 2, "0.1", NOTHING_LEFT),
    ],
)
def test_level_zero(machine, intel, model, tiles, value, verdicts):
    intel.gpu(model, tiles=tiles)
    intel.gpu(model, tiles=tiles)
    intel.npu()
    assert diagnose(machine, env={"ZE_AFFINITY_MASK": value}).verdicts == verdicts


def test_accel_s_own_mask(machine, cards):
    def verdicts(own, **others):
        return diagnose(machine, env={"ACCEL_VISIBLE_DEVICES": own} | others).verdicts

    assert verdicts(cards[0].id) == verdicts("") == verdicts("-1") == MEANT
    assert verdicts(cards[0].id, **{CUDA: "0"}) == verdicts(cards[0].id, **{CUDA: "-1"}) == MEANT
    assert verdicts(cards[0].id, **{CUDA: "1"}) == ["error masked", "note masked"]
    assert verdicts("0") == ["error mask-invalid", "note masked"]
    assert verdicts(f"{cards[0].id},1") == CUT_SHORT


def test_a_fault_of_a_card_that_is_masked_on_purpose_is_no_error(machine, cards):
    machine.path("usr/lib/x86_64-linux-gnu/libcuda.so.1").unlink()
    assert diagnose(machine, env={CUDA: "-1"}).verdicts == ["warning library-missing", *MEANT]
    assert diagnose(machine, env={CUDA: "0"}).verdicts[0] == "error library-missing"


def test_numbers_on_mixed_cards(machine):
    add_cards(machine.complete(), [A100, H100])
    assert diagnose(machine).verdicts == []
    report = diagnose(machine, env={CUDA: "0"})
    assert report.verdicts == ["warning order-differs", "note needs-probe"]
    report.find("order-differs", "nvidia-smi", "CUDA_DEVICE_ORDER=PCI_BUS_ID")
    assert report.layer("mask") == f"not-checked: {CUDA}=0"
    assert diagnose(machine, env={CUDA: "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}).verdicts == MEANT
    assert diagnose(machine, env={CUDA: FIRST}).verdicts == MEANT


def test_mixed_cards_whose_orders_agree(machine):
    add_cards(machine, [H100, A100])
    assert diagnose(machine, env={CUDA: "0"}, live=True).verdicts == MEANT
