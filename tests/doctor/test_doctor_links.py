"""PCIe links and memory windows."""

import pytest

from support.amd import RX6900XT
from support.doctor import add_bridges, diagnose, move_under, set_link
from support.intel import B580, GIB, METEOR_LAKE
from support.npus import hailo_library, hailo_module, memryx_library, memryx_module
from support.nvidia import A100, Card, add_cards

NARROW = ["warning link-narrow"]


def root_port(width, max_width):
    return ("0000:00:01.0", 0x8086, 0xA70D, width, max_width)


def test_width_is_judged_and_speed_is_not(machine, cards):
    set_link(machine, cards[0].directory, 16, 16, speed="2.5")
    report = diagnose(machine)
    assert report.verdicts == []
    assert report.layer("link") == "ok: x16, now at 2.5 GT/s"
    assert report.layer("link", 1).startswith("not-checked")
    set_link(machine, cards[0].directory, 4, 16)
    report = diagnose(machine)
    assert report.verdicts == NARROW
    report.find("link-narrow", "x4", "x16", "Reseat", device=cards[0].id)


@pytest.mark.parametrize(("slot", "advice"), [(4, "wider slot"), (16, "Reseat")])
def test_the_remedy_depends_on_the_slot(machine, cards, slot, advice):
    port = add_bridges(machine, root_port(4, slot))
    set_link(machine, move_under(machine, cards[0].pci, port), 4, 16)
    diagnose(machine).find("link-narrow", advice)


@pytest.mark.parametrize("widths", [(0, 16), (255, 255), (8, 255), ("", "")])
def test_a_width_that_means_nothing(machine, cards, widths):
    set_link(machine, cards[0].directory, *widths)
    report = diagnose(machine)
    assert report.verdicts == []
    assert report.layer("link").startswith("not-checked")


def test_a_card_s_partitions_share_one_finding(machine):
    slices = [{"gi": 1, "ci": 0}, {"gi": 2, "ci": 0}]
    (card,) = add_cards(machine.complete(), [Card(A100, instances=slices)])
    set_link(machine, card.directory, 8, 16)
    assert [finding["code"] for finding in diagnose(machine).findings] == ["link-narrow"]


@pytest.mark.parametrize(("width", "verdicts"), [(8, []), (4, NARROW)])
def test_an_arc_is_judged_at_its_upstream_port(machine, intel, width, verdicts):
    intel.gpu(B580, "0000:03:00.0")
    inner = add_bridges(
        machine,
        root_port(width, 16),
        ("0000:01:00.0", 0x8086, 0xE2FF, width, 8),
        ("0000:02:01.0", 0x8086, 0xE2F0, 1, 1),
    )
    set_link(machine, move_under(machine, "0000:03:00.0", inner), 1, 1, speed="2.5")
    report = diagnose(machine)
    assert report.verdicts == verdicts
    assert f": x{width}" in report.layer("link")


def test_an_arc_s_inner_link_alone_says_nothing(machine, intel):
    set_link(machine, intel.gpu(B580), 1, 1, speed="2.5")
    report = diagnose(machine)
    assert report.verdicts == []
    assert report.layer("link") == "not-checked: the card's upstream port cannot be seen"


@pytest.mark.parametrize(("width", "verdicts"), [(16, []), (4, NARROW)])
def test_a_radeon_is_judged_at_its_upstream_port(machine, amd, width, verdicts):
    set_link(machine, amd.gpu("0000:03:00.0", RX6900XT).card, 16, 16)
    assert diagnose(machine).layer("link").startswith("not-checked")
    inner = add_bridges(
        machine,
        root_port(width, 16),
        ("0000:01:00.0", 0x1002, 0x1478, width, 16),
        ("0000:02:00.0", 0x1002, 0x1479, 16, 16),
    )
    set_link(machine, move_under(machine, "0000:03:00.0", inner), 16, 16)
    report = diagnose(machine)
    assert report.verdicts == verdicts
    if verdicts:
        report.find("link-narrow", "0000:01:00.0")


def test_a_board_s_switch_is_not_the_card_s(machine, amd):
    amd.gpu("0000:03:00.0")
    below = add_bridges(
        machine,
        root_port(8, 8),
        ("0000:01:00.0", 0x1022, 0x57AD, 4, 8),
        ("0000:02:00.0", 0x1022, 0x57A3, 16, 16),
    )
    set_link(machine, move_under(machine, "0000:03:00.0", below), 16, 16)
    assert diagnose(machine).verdicts == []


def test_m2_modules_on_the_lanes_that_they_were_built_for(machine):
    hailo_library(machine.complete())
    memryx_library(machine)
    set_link(machine, hailo_module(machine, "0000:01:00.0", 0), 2, 4)
    set_link(machine, hailo_module(machine, "0000:02:00.0", 1), 1, 4)
    memryx = memryx_module(machine, "0000:03:00.0", 0)
    set_link(machine, memryx, 2, 2)
    assert diagnose(machine).verdicts == []
    set_link(machine, memryx, 1, 2)
    assert diagnose(machine).verdicts == NARROW


@pytest.mark.parametrize(
    ("model", "bar", "small"),
    [(B580, 16 * GIB, False), (B580, 4 * GIB, True), (METEOR_LAKE, GIB // 4, False)],
)
def test_the_window_is_compared_with_the_memory(machine, intel, model, bar, small):
    directory = intel.gpu(model)
    machine.write(f"{directory}/tile0/physical_vram_size_bytes", hex(12 * GIB))
    machine.write(
        f"{directory}/resource", f"0x0 0x0 0x0\n0x0 0x0 0x0\n{bar:#x} {2 * bar - 1:#x} 0x0"
    )
    report = diagnose(machine)
    assert report.verdicts == ["warning small-bar"] * small
    if small:
        report.find("small-bar", "4096 MiB", "12288 MiB", "Resizable BAR")
