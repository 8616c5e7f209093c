"""accel-run --numbers: the command's CUDA sees the leased cards, or the command does not run."""

import shutil

import pytest

from support.machine import parse_listing
from support.nvidia import A100, PROC, Card, add_cards, mixed_server
from support.paths import ACCEL_LS, BUILD

MASK = "CUDA_VISIBLE_DEVICES"
RUN = [BUILD / "bin" / "accel-run", "--numbers"]
SHOW = f"echo ${MASK}; unset ACCEL_VISIBLE_DEVICES; {ACCEL_LS} --json"


def handed(machine, selector, **env):
    """The mask, and the cards that the simulated CUDA counts under it."""
    output = machine.run_live([*RUN, "-s", selector, "--", "sh", "-c", SHOW], env).stdout
    mask, listing = output.split("\n", 1)
    devices = [d for d in parse_listing(listing)["devices"] if d["backend"] == "cuda"]
    counted = {d["device_index"]: d["id"] for d in devices if d["device_index"] is not None}
    return mask, [counted[index] for index in sorted(counted)]


def refusal(machine, selector, *options, **env):
    return machine.run_live([*RUN, *options, "-s", selector, "--", "true"], env, status=125).stderr


def test_numbers_are_in_pci_order_whatever_the_caller_s_order(machine):
    cards = mixed_server(machine)
    assert handed(machine, "cuda:0,3") == ("4,1", [cards[4].id, cards[1].id])
    assert handed(machine, "cuda:1", **{MASK: "2,1"}) == ("5", [cards[5].id])
    assert handed(machine, "cpu") == ("-1", [])


@pytest.mark.parametrize("trouble", [{"nvml_error": 15}, {"nvml_error": 999}, {"uncounted": 1}])
def test_a_card_that_cuda_passes_over_takes_no_number(machine, trouble):
    cards = add_cards(machine, [A100, A100 | trouble, A100])
    assert handed(machine, cards[2].id) == ("1", [cards[2].id])


def test_under_a_mask_a_failed_card_leaves_the_later_numbers_in_doubt(machine):
    first, bad, last = add_cards(machine, [A100, A100 | {"nvml_error": 999}, A100])
    mask = {MASK: f"{first.uuid},{last.uuid}"}
    assert handed(machine, first.id, **mask) == ("0", [first.id])
    assert f"{bad.id} has failed" in refusal(machine, last.id, **mask)


def test_mig_is_refused(machine):
    divided, whole = add_cards(machine, [Card(A100, instances=[{"gi": 3, "ci": 0}]), A100], "580.1")
    for selector in (f"{divided.id}/3.0", whole.id):
        assert "MIG mode" in refusal(machine, selector)


def test_cards_that_may_be_another_container_s_are_refused(machine):
    first, second = add_cards(machine, [A100, A100])
    shutil.rmtree(machine.path(f"{PROC}/gpus/{first.pci}"))
    assert "only a probe" in refusal(machine, second.id, "--no-probe")
    assert handed(machine, second.id) == ("1", [second.id])
