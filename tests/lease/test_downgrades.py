"""No job gets a worse class of device than it expects without a word."""

import pytest

from support.acme import GIB, NPU, add_card, buses


@pytest.fixture
def desktop(machine):
    """A discrete card on bus 1, and another vendor's integrated one on bus 2."""
    add_card(machine, 1, integrated=0, total=8 * GIB, free=6 * GIB)
    add_card(machine, 2, "bolt", integrated=1, name="Inside", total=64 * GIB, free=64 * GIB)


def granted(jobs, *arguments, **options):
    result = jobs.run(*arguments, "--", "printenv", "ACCEL_VISIBLE_DEVICES", **options)
    return buses(result.stdout.split()), result.stderr


@pytest.mark.parametrize("options", [[], ["--shared"], ["-n", "all"], ["-s", "group=0"]])
def test_the_integrated_gpu_does_not_stand_in_for_a_busy_card(jobs, desktop, options):
    holder = jobs.hold()
    error = jobs.run(*options, "true", status=75).stderr
    assert f"leased by pid {holder.pid}" in error and '"gpu else integrated"' in error


def test_nor_for_a_full_one_but_for_one_that_is_too_small(jobs, desktop):
    jobs.run("--select", "free>=7G", "true", status=75)
    assert granted(jobs, "--select", "free>=9G") == ([2], "")


@pytest.mark.parametrize(
    "selector", ["integrated", "discrete,integrated", "bolt", "acme:0,bolt:0", "name~inside"]
)
def test_a_job_can_ask_for_it(jobs, desktop, selector):
    jobs.hold()
    assert granted(jobs, "-n", 1, "--select", selector) == ([2], "")


@pytest.mark.parametrize(
    ("selector", "expected"), [("gpu else integrated", 2), ("gpu else cpu", "cpu:0")]
)
def test_a_later_choice_is_taken_with_a_word(jobs, desktop, selector, expected):
    jobs.hold()
    devices, error = granted(jobs, "--select", selector)
    assert devices == [expected] and "acme:0: leased by pid" in error


def test_the_default_passes_over_an_integrated_npu_too(jobs, machine):
    add_card(machine, 1, integrated=0)
    add_card(machine, 2, "bolt", kind=NPU, integrated=1)
    jobs.hold()
    jobs.run("true", status=75)
    assert granted(jobs, "--select", "gpu else npu")[0] == [2]
    devices, error = granted(jobs, "-n", 1, "--select", "gpu,cpu")
    assert devices == ["cpu:0"] and "acme:0: leased by pid" in error


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        (dict(bound=False), "no kernel driver"),
        (dict(fault="version-mismatch"), "version-mismatch"),
        (dict(fault="library-missing"), "library-missing"),
    ],
)
def test_it_stands_in_for_a_broken_card_with_a_word(jobs, machine, facts, cause):
    add_card(machine, 1, integrated=0, **facts)
    add_card(machine, 2, "bolt", integrated=1)
    devices, error = granted(jobs)
    assert devices == [2] and "not by its best match" in error and cause in error


def test_a_card_that_a_mask_hides_needs_no_word(jobs, desktop):
    assert granted(jobs, env={"ACCEL_VISIBLE_DEVICES": "pci:0000:02:00.0"}) == ([2], "")


def test_a_card_without_its_runtime_is_taken_with_a_word(jobs, machine):
    add_card(machine, 1, integrated=0)
    add_card(machine, 2, "bolt", integrated=0, fault="library-missing")
    jobs.hold()
    devices, error = granted(jobs)
    assert devices == [2] and "acme:0: leased by pid" in error
