"""One model on many devices: order, balance, and devices that die."""

import pytest

from support.models import floats, run_model, sleepy, sleepy_model

both_kinds = pytest.mark.parametrize("depth", [0, 4], ids=["run", "pipeline"])


def numbered(count):
    return [floats([n] * 12) for n in range(count)]


def assert_all_in_order(outcome, count):
    assert [frame.tag for frame in outcome.frames] == list(range(count))
    assert [frame.outputs[0] for frame in outcome.frames] == [[n] * 12 for n in range(count)]


@both_kinds
def test_results_come_in_order_from_unequal_devices(tmp_path, depth):
    outcome = run_model(sleepy_model(tmp_path), numbered(300), env=sleepy([200, 900, 400], depth))
    assert_all_in_order(outcome, 300)
    for position, device in enumerate(outcome.devices):
        assert device.frames == sum(frame.device == position for frame in outcome.frames) > 0


@both_kinds
def test_a_much_slower_device_gets_few_frames(tmp_path, depth):
    outcome = run_model(sleepy_model(tmp_path), numbered(200), env=sleepy([100_000, 100], depth))
    assert_all_in_order(outcome, 200)
    assert outcome.devices[0].frames < 50


@both_kinds
@pytest.mark.parametrize("single", [0, 1])
def test_the_frames_of_a_dead_device_run_elsewhere(tmp_path, depth, single):
    env = sleepy([200, 200], depth, die="1,0")
    outcome = run_model(sleepy_model(tmp_path), numbered(100), env=env, single=single, await_loss=1)
    assert_all_in_order(outcome, 100)
    assert outcome.devices == [
        ("sleepy:0", 0, "sleepy:0 was lost: it fell off the bus"),
        ("sleepy:1", 100, ""),
    ]


@both_kinds
def test_when_all_die_each_frame_is_received_or_refused_once(tmp_path, depth):
    env = sleepy([200, 200], depth, die="7,12")
    outcome = run_model(sleepy_model(tmp_path), numbered(100), env=env)
    refused = [error for error in outcome.errors if error.step == "submit"]
    tags = [frame.tag for frame in outcome.frames]
    assert tags == sorted(set(tags)) and len(tags) == 100 - len(refused)
    good = [frame for frame in outcome.frames if frame.outputs]
    assert 6 <= len(good) < 100  # a late frame runs on both, and a lost device may come back
    assert all(frame.outputs[0] == [frame.tag] * 12 for frame in good)
    assert len(outcome.errors) == 100 - len(good)
    for error in outcome.errors:
        assert error.status == {"frame": "device", "submit": "device-lost"}[error.step]
        assert "fell off the bus" in error.message


@both_kinds
def test_a_rejected_frame_fails_alone(tmp_path, depth):
    outcome = run_model(sleepy_model(tmp_path, reject=5), numbered(20), env=sleepy([0, 0], depth))
    assert [frame.tag for frame in outcome.frames if not frame.outputs] == [5]
    assert "it rejects this frame" in outcome.errors[0].message
    assert [device.failure for device in outcome.devices] == ["", ""]


@both_kinds
def test_a_deadly_frame_does_not_take_every_device(tmp_path, depth):
    outcome = run_model(sleepy_model(tmp_path, kill=5), numbered(60), env=sleepy([100] * 4, depth))
    assert [frame.tag for frame in outcome.frames] == list(range(60))
    assert [frame.tag for frame in outcome.frames if not frame.outputs] == [5]
    assert sum(bool(device.failure) for device in outcome.devices) < 4


def test_a_stream_of_one_frame(tmp_path):
    outcome = run_model(sleepy_model(tmp_path), numbered(20), env=sleepy([0, 0], 4), capacity=1)
    assert_all_in_order(outcome, 20)
