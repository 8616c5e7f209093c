"""Opening devices and working on them, under the real loaders and their validation layers."""

import pytest

from support.intel import A750, B580, MAX, METEOR_LAKE, UHD_630
from support.paths import BUILD

BOTH = "03:00.0+04:00.0"
MASK = "ZE_AFFINITY_MASK"
NO_DEVICE = 3


def pair(intel, second=B580, npu=True, **settings):
    """With the NPU's driver beside the GPUs', the loader wraps every handle."""
    intel.gpu(B580, name="first")
    intel.gpu(second, name="second")
    if npu:
        intel.npu()
    intel.simulate(**settings)


@pytest.mark.parametrize("api, npu", [(3, True), (13, False)])
def test_conformance(live, api, npu):
    pair(live, api=api, npu=npu)
    text = live.run([BUILD / "bin" / "accel-conform", "--select", "level_zero"]).stdout
    summaries = [line for line in text.splitlines() if "(first)" in line or "(second)" in line]
    assert len(summaries) == 2 and all(
        line.endswith(" passed, 1 not checked") for line in summaries
    )


def test_the_stated_shared_memory_fits_beside_a_kernels_own(intel):
    pair(intel, own_local_bytes=100)
    command = [BUILD / "bin" / "accel-conform", "--select", "level_zero:0", "--rules", "K5"]
    assert intel.run(command).stdout.endswith(": 1 passed\n")


def test_a_range_is_imported_for_as_long_as_some_pin_needs_it(live):
    pair(live, npu=False)
    live.case("pins", BOTH)


def test_pinning_works_where_the_driver_will_not_import(intel):
    pair(intel)
    intel.machine.plant("import_pointer", "error 1879048194")
    command = [BUILD / "bin" / "accel-conform", "--select", "level_zero:0", "--rules", "B4"]
    assert intel.run(command).stdout.endswith(": 1 passed\n")
    assert "import_pointer" in intel.machine.calls()


def test_the_benchmark(intel):
    pair(intel)
    command = [BUILD / "bin" / "accel-bench", "--select", "level_zero:0,1", "--seconds", "0"]
    text = intel.run(command).stdout
    assert "first" in text and "second" in text


def test_the_saxpy_example(live):
    pair(live)
    text = live.run([BUILD / "examples" / "saxpy", "level_zero:1"]).stdout
    assert text == "pci:0000:04:00.0: 1000003 of 1000003 results are right\n"


def test_a_probe_makes_no_context(intel):
    pair(intel)
    assert set(intel.codes(live=True).values()) == {None}
    assert "zeContextCreate" not in intel.machine.calls()


def test_the_npu_opens_without_capabilities_or_a_runtime(intel):
    pair(intel)
    assert intel.case("--scan", "open_only", "npu")[0] == ["pci:0000:00:0b.0", "-", "0"]
    assert intel.machine.calls() == []


@pytest.mark.parametrize("how", [[], ["--scan"]])
@pytest.mark.parametrize("pci_extension", [0, 1])
def test_a_card_is_found_by_identity_though_its_number_has_changed(intel, how, pci_extension):
    pair(intel, pci_extension=pci_extension)
    assert intel.case(*how, f"{MASK}=1", "open_only", "04:00.0")[0][1] == "second"
    lines = intel.case(*how, f"{MASK}=1", "open_only", "03:00.0", status=NO_DEVICE)
    assert "lists no device" in str(lines) and MASK in str(lines)


def test_a_card_whose_number_is_unknown(live):
    pair(live, A750)
    assert live.column("device_index", "--no-probe", live=True)["04:00.0"] is None
    assert [line[1] for line in live.case("--scan", "open_only", BOTH)[:2]] == ["first", "second"]


@pytest.mark.parametrize("count, status", [(1, 0), (2, NO_DEVICE)])
def test_cards_that_tell_no_address_are_never_guessed_at(intel, count, status):
    for _ in range(count):
        intel.gpu(B580, chip_uuid=1)
    intel.simulate(api=3, pci_extension=0)
    intel.case("--scan", "open_only", "03:00.0", status=status)


@pytest.mark.parametrize(
    "words, hierarchy, api",
    [
        ([], "FLAT", 13),
        (["--scan"], "FLAT", 13),
        (["--scan"], "COMBINED", 13),
        (["--scan", f"{MASK}=1"], "FLAT", 13),
        (["--scan"], "FLAT", 3),
    ],
)
def test_a_tile(intel, words, hierarchy, api):
    intel.gpu(MAX, tiles=2)
    intel.simulate(api=api)
    env = {"ZE_FLAT_DEVICE_HIERARCHY": hierarchy}
    lines = intel.case(*words, "open_only", "pci:0000:03:00.0/1", env=env)
    assert lines[0] == ["pci:0000:03:00.0/1", MAX.name, "2"]


def test_a_card_of_an_old_driver_opens_beside_an_open_one_of_a_new_driver(live):
    live.gpu(B580)
    live.gpu(UHD_630, listed=False)
    live.card("npu", UHD_630, "0000:00:02.0")
    live.simulate(only={"npu": {"npu": 0, "api": 6}})
    lines = live.case("open_only", "03:00.0+00:02.0")
    assert [line[1] for line in lines[:2]] == [B580.name, UHD_630.name]


@pytest.mark.parametrize(
    "fault, words", [({"lost": 1}, "DEVICE_LOST"), ({"memory": 0}, "one byte")]
)
def test_acquire_moves_on_to_the_next_card(intel, fault, words):
    intel.gpu(B580, **fault)
    intel.gpu(METEOR_LAKE)
    intel.simulate()
    opened, *explanation = intel.case("--scan", "open_only", "gpu")
    assert opened[1] == METEOR_LAKE.name and words in str(explanation)


@pytest.mark.parametrize("api", [3, 13])
@pytest.mark.parametrize("case", ["host_uses_ours", "we_use_the_hosts", "threads"])
def test_order_holds_with_other_code_and_other_threads(live, case, api):
    pair(live, api=api)
    live.case(case, "03:00.0")


@pytest.mark.integration
@pytest.mark.parametrize("api, needed", [(6, True), (13, False)])
def test_only_an_old_driver_pays_for_barriers(intel, api, needed):
    intel.use_current_loader()
    pair(intel, api=api)
    intel.case("threads", "03:00.0")
    assert (intel.machine.calls().count("zeCommandListAppendBarrier") > 200) == needed


def test_objects_of_other_devices_are_not_wrapped(live):
    pair(live, A750)
    live.case("foreign_objects", BOTH, *(["lists"] if live.has_current_loader else []))


@pytest.mark.parametrize(
    "second, peers, queue, direct",
    [(B580, 1, 0, True), (B580, 1, 1, False), (B580, 0, 0, False), (A750, 1, 0, None)],
)
def test_copies_between_cards(live, second, peers, queue, direct):
    pair(live, second, peers=peers)
    live.case("copies", BOTH, queue)
    calls = live.machine.calls()
    assert ("zeCommandListAppendMemoryCopyFromContext" in calls) == bool(direct)
    assert ("zeMemAllocHost" in calls) == (not direct)


def test_a_peer_copy_that_the_driver_refuses_is_staged(intel):
    pair(intel)
    intel.machine.plant("zeCommandListAppendMemoryCopyFromContext", "error 0x78000003")
    intel.case("copies", BOTH, 0)
    assert "zeMemAllocHost" in intel.machine.calls()


def test_events_are_reused_but_never_while_work_refers_to_them(live):
    pair(live)
    live.case("events", "03:00.0")
    assert 300 <= live.machine.calls().count("zeEventCreate") < 320


def test_a_card_that_hangs_times_out_and_polling_it_uses_nothing_up(intel):
    pair(intel)
    intel.case("hang", BOTH)
    assert intel.machine.calls().count("zeEventCreate") < 10


@pytest.mark.parametrize("model, api", [(B580, 13), (B580, 6), (METEOR_LAKE, 13)])
@pytest.mark.parametrize(
    "case",
    [
        ["stalled_transfers", 64],
        ["stalled_launch"],
        ["stalled_list"],
        ["through_own_memory", 100_000],
    ],
)
def test_no_call_waits_for_a_stalled_gpu(intel, model, api, case):
    intel.gpu(model)
    intel.simulate(api=api)
    intel.case(case[0], "gpu", *case[1:])


def test_a_command_that_fails_late_fails_every_wait_on_its_queue(intel):
    pair(intel)
    intel.machine.plant("zeCommandListAppendMemoryCopy", "error 0x7ffffffe")
    intel.case("late_failure", "03:00.0")


@pytest.mark.parametrize("timeout_ms", [-1, 50000])
def test_a_lost_card_fails_alone(live, timeout_ms):
    pair(live)
    live.case("loss", BOTH, timeout_ms)


def test_a_full_card_and_a_fill_of_the_callers_memory(live):
    live.gpu(B580, memory=16 << 20)
    live.simulate()
    live.case("memory", "gpu")


@pytest.mark.parametrize(
    "settings, tick_ns",
    [({}, 0), ({"wraps": 1}, 0), ({"timestamp_bits": 64}, 0), ({"api": 1, "wraps": 1}, 52)],
)
def test_elapsed_time(intel, settings, tick_ns):
    pair(intel, **settings)
    forward, backward = (int(line[0]) for line in intel.case("timing", "03:00.0", 0)[1:])
    # The test driver takes 1 ms to fill and 1 us for each step. API 1.1 rounds a tick's 52.08 ns.
    true_ns = forward * (1e9 / 19.2e6 / tick_ns if tick_ns else 1)
    assert backward == -forward and 1_000_000 < true_ns < 1_010_000
    assert abs((true_ns + 500) % 1000 - 500) < 60


def test_a_time_that_the_clock_may_have_wrapped_in_is_refused(intel):
    pair(intel, timestamp_bits=16)
    assert "0.00341 s apart" in intel.case("timing", "03:00.0", 5)[1][0]


@pytest.mark.integration
@pytest.mark.parametrize("api, is_native", [(12, False), (13, True)])
def test_a_list_is_a_regular_command_list_where_the_driver_orders_those(intel, api, is_native):
    intel.use_current_loader()
    pair(intel, api=api)
    intel.run([BUILD / "bin" / "accel-conform", "--select", "level_zero:0", "--rules", "L1,L3"])
    assert ("append_lists" in intel.machine.calls()) == is_native
