"""A sick card costs only itself, and accel-run knows what accel-ls knows."""

import pytest

from support.jobs import Jobs
from support.machine import code_of
from support.nvidia import A100, MIB, Card, add_cards, add_sandbox, column, load, write_profile
from support.paths import BUILD

TOUCHY = A100 | {"touchy": 1}
LOST = A100 | {"nvml_error": 15}


def granted(machine, selector, *options, status=0):
    command = [BUILD / "bin" / "accel-run", "-s", selector, *options]
    result = machine.run_live([*command, "--", "printenv", "ACCEL_VISIBLE_DEVICES"], status=status)
    return result.stderr if status else result.stdout.strip()


@pytest.mark.parametrize(
    ("action", "seconds", "code"), [("hang", 5, "probe-timeout"), ("crash", 100, "probe-crash")]
)
def test_cards_that_hang_or_crash_spare_their_neighbours(machine, action, seconds, code):
    divided = Card(TOUCHY, instances=[{"gi": 3, "ci": 0}, {"gi": 4, "ci": 0}])
    cards = add_cards(machine, [TOUCHY, A100, divided, A100], driver="580.142")
    for place in (0, 2):
        machine.plant(f"start-card{place}", action)
    snapshot = machine.directory / "snapshot"
    machine.env["ACCEL_PROBE_TIMEOUT"] = seconds
    devices = machine.devices("--snapshot", snapshot, live=True)
    assert {d["id"]: (code_of(d), d["compute_units"], d["temperature"]) for d in devices} == {
        cards[0].id: (code, None, None),
        cards[1].id: (None, 108, 27),
        f"{divided.id}/3.0": (code, None, None),
        f"{divided.id}/4.0": (code, None, None),
        cards[3].id: (None, 108, 27),
    }
    machine.root = snapshot
    assert machine.devices() == devices


def test_a_job_gets_the_neighbour_of_a_card_that_crashes_the_driver(machine):
    cards = add_cards(machine, [TOUCHY, A100])
    machine.plant("start-card0", "crash")
    assert granted(machine, "gpu") == cards[1].id
    assert "crashed" in granted(machine, "cuda:0", status=125)


def test_a_slow_card_has_the_whole_deadline(machine):
    add_cards(machine, [TOUCHY, A100])
    machine.plant("start-card0", "sleep 1400")
    devices = machine.devices(env={"ACCEL_PROBE_TIMEOUT": 10}, live=True)
    assert [(code_of(d), d["device_index"]) for d in devices] == [(None, 0), (None, 1)]
    assert machine.calls().count("cuInit") == 2  # a second helper had gone ahead without it


def test_a_crash_in_cuinit_loses_none_of_nvml_s_answers(machine):
    add_cards(machine, [Card(A100, processes=[{"pid": 4000001}])])
    machine.plant("cuInit", "crash")
    (device,) = machine.devices(live=True)
    assert (code_of(device), device["memory_total"]) == ("probe-crash", 81920 * MIB)
    assert (device["temperature"], column(device["holders"], "pid")) == (27, [4000001])
    machine.assert_snapshot_replays(live=True)


@pytest.mark.integration  # for its length
def test_the_default_deadline_grows_with_the_cards(machine):
    add_cards(machine, [A100] * 8)
    machine.plant("cuInit", "sleep 16000")
    assert column(machine.devices(live=True), "state") == ["ready"] * 8
    machine.plant("cuInit", "hang")
    (device, *_) = machine.devices(live=True)
    assert "within 36 s" in device["reason"]["message"]


@pytest.mark.integration  # for its length
def test_the_default_deadline_allows_for_cards_that_a_scan_cannot_count(machine):
    add_sandbox(machine, range(8))
    machine.plant("cuInit", "sleep 16000")
    assert column(machine.devices(live=True), "state") == ["ready"] * 8


@pytest.mark.parametrize("model", [LOST, A100 | {"compute_mode": 2}])
def test_counting_agrees_with_the_listing(machine, model):
    add_cards(machine, [model, A100])
    for selector in ("gpu", "cuda", "group=0-1"):
        assert machine.run_live([BUILD / "tests" / "count", selector]).stdout == "1\n"


def test_numbers_are_the_listing_s_beside_a_lost_card(machine):
    cards = add_cards(machine, [LOST, A100, A100])
    assert column(machine.devices(live=True), "device_index") == [None, 0, 1]
    assert [granted(machine, f"cuda:{n}") for n in (0, 1)] == [cards[1].id, cards[2].id]
    assert load(machine, "cuda:1")[0][:3] == ["ok", cards[2].id, "1"]
    granted(machine, "cuda:2", status=125)
    assert granted(machine, "cuda:0", "--no-probe") == cards[0].id


def test_a_waiter_s_numbers_allow_for_a_card_that_was_lost_meanwhile(machine):
    cards = add_cards(machine, [A100] * 3)
    jobs, live = Jobs(machine), machine.live_prefix({"ACCEL_ROOT": ""})
    try:
        holder = jobs.hold("-s", cards[1].id, within=live)
        command = ["--", "printenv", "CUDA_VISIBLE_DEVICES"]
        waiter = jobs.start("--numbers", "--wait", "-s", cards[1].id, command=command, within=live)
        waiter.waiting()
        cards[0].figures = LOST
        write_profile(machine, cards)
        holder.finish()
        assert waiter.ids() == ["0"]
    finally:
        jobs.end_all()


@pytest.mark.parametrize(
    ("model", "cause"), [(LOST, "fallen off the bus"), (A100 | {"compute_mode": 2}, "PROHIBITED")]
)
def test_the_only_card_is_not_granted_if_it_is_unusable(machine, model, cause):
    (card,) = add_cards(machine, [model])
    assert granted(machine, "gpu else cpu") == "cpu:0"
    for selector in ("gpu", card.id, card.uuid):
        assert cause in granted(machine, selector, "--shared", status=125)


def test_a_card_that_the_scan_gives_up_on_is_probed_before_falling_back(machine):
    cards = add_cards(machine, [A100, A100])
    machine.path("dev/nvidia1").unlink()  # on a host, NVML makes it
    assert granted(machine, f"{cards[1].id} else cpu") == cards[1].id


def test_a_sleeping_neighbour_does_not_hide_a_lost_card(machine):
    lost, asleep = add_cards(machine, [LOST, A100])
    machine.write(f"{asleep.directory}/power/runtime_status", "suspended")
    assert "fallen off the bus" in granted(machine, lost.id, status=125)


@pytest.mark.parametrize(
    ("selector", "mask"),
    [
        ("cpu", "0"),
        ("npu else cpu", "0"),
        ("gpu else cpu", "-1"),
        ("cpu else gpu", None),
        ("gpu !nvidia else cpu", None),
        ("gpu backend!=cuda else cpu", None),
    ],
)
def test_cards_that_could_not_be_chosen_are_not_asked(machine, selector, mask):
    add_cards(machine, [A100, A100])
    if mask:
        machine.env["CUDA_VISIBLE_DEVICES"] = mask
    assert (granted(machine, selector), machine.calls()) == ("cpu:0", [])


def test_a_job_s_start_scans_no_more_than_a_listing(machine):
    (card,) = add_cards(machine, [A100])
    reads = []
    for tool in (["accel-ls"], ["accel-run", "true"]):
        command = ["strace", "-e", "trace=%file", "-s", 999, BUILD / "bin" / tool[0], *tool[1:]]
        trace = machine.run_live(command, {"ASAN_OPTIONS": "detect_leaks=0"}).stderr
        reads.append(trace.count(f"{card.pci}/information"))
    assert reads[0] == reads[1] > 0
