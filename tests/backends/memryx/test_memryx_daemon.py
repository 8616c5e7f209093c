"""Beside MemryX's daemon. Its sockets are in the test machine's own /run."""

import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.machine import code_of
from support.memryx import Memryx
from support.mxa_manager import DAEMON, Manager, listen
from support.paths import BUILD

FIRST, SECOND = "pci:0000:5e:00.0", "pci:0000:5f:00.0"


@pytest.fixture
def two(machine):
    return Memryx(machine, {}, {})


def manager(memryx, modules=2, **options):
    return Manager(listen(memryx.machine.path("run/mxa_manager")), modules, **options)


def ran_on(outcome):
    assert not outcome.errors
    return [device.id for device in outcome.devices]


def states(memryx, **options):
    return [(d["state"], code_of(d)) for d in memryx.machine.devices(live=True, **options)]


def test_a_module_is_locked_for_as_long_as_it_is_open(two, tmp_path):
    held, done = tmp_path / "held", tmp_path / "done"
    then = f"touch {held}; until [ -e {done} ]; do sleep 0.02; done"
    with manager(two) as daemon, ThreadPoolExecutor() as pool:
        assert states(two) == [("ready", None)] * 2 and not daemon.owners
        running = pool.submit(two.run, frames=[bytes(48)], select="memryx:1", then=then)
        while not held.exists() and not running.done():
            time.sleep(0.02)
        locked = list(daemon.owners)
        done.touch()
        assert ran_on(running.result()) == [SECOND]
        assert (locked, daemon.owners) == ([1], {})


def test_a_module_that_the_daemon_has_given_away_is_busy(two):
    with manager(two) as daemon:
        daemon.owners[0] = DAEMON
        assert states(two) == [("busy", "in-use"), ("ready", None)]
        assert [d["process_count"] for d in two.machine.devices(live=True)] == [None, 0]
        two.machine.assert_snapshot_replays(live=True)
        assert ran_on(two.run(count=1)) == [SECOND]
        (error,) = two.run(select="memryx:0").errors
        assert error.status == "busy" and "a client of MemryX's daemon" in error.message
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(two.run, select="memryx:0", wait_ms=50000)
            time.sleep(0.3)
            assert not waiting.done()
            with daemon.mutex:
                del daemon.owners[0]
            assert ran_on(waiting.result()) == [FIRST]


def test_a_process_is_not_kept_out_by_its_own_lock(two):
    with manager(two):
        result = two.machine.run_live([BUILD / "tests" / "memryx_twice", two.model()])
    assert result.stdout.split() == ["ok", "ok", "ready", "ok"]


@pytest.mark.parametrize(("daemon_sees", "locks"), [(3, 2), (1, 0), (2, None)])
def test_a_container_with_one_module_locks_it_by_the_daemons_number(machine, daemon_sees, locks):
    memryx = Memryx(machine, {}, {}, {})
    for node in ("memx0", "memx1"):
        machine.path(f"dev/{node}").unlink()
    with manager(memryx, daemon_sees) as daemon:
        outcome = memryx.run(select="pci:0000:60:00.0")
    if locks is None:
        assert "its numbers for the modules" in outcome.errors[0].message and not daemon.granted
    else:
        assert ran_on(outcome) == ["pci:0000:60:00.0"] and set(daemon.granted) == {locks}


@pytest.mark.parametrize("modules", [0, 1])
def test_a_module_that_the_daemon_does_not_know_needs_no_lock(two, modules):
    with manager(two, modules):
        assert ran_on(two.run()) == [FIRST, SECOND]


@pytest.mark.parametrize("transport", ["unix", "tcp"])
def test_the_daemon_is_found_where_its_settings_say(two, transport):
    if transport == "tcp":
        server = socket.create_server(("127.0.0.1", 0))
        address, port = server.getsockname()
    else:
        server, address, port = listen(two.machine.path("run/other"), "7.sock"), "/run/other/", 7
    settings = f'# LISTEN_ADDRESS="/run/"\nLISTEN_ADDRESS="{address}"\nBASE_PORT={port}'
    two.machine.write("etc/memryx/mxa_manager.conf", settings)
    with_etc = ["sh", "-c", 'mount --bind "$0" /etc && exec "$@"', two.machine.path("etc")]

    def runner(command, env):
        return two.machine.run_live([*with_etc, *command], env)

    with Manager(server, 2) as daemon:
        assert ran_on(two.run(runner=runner)) == [FIRST, SECOND]
    assert set(daemon.granted) == {0, 1}


@pytest.mark.parametrize("greeting", [struct.pack("=4I", 0, 6, 100, 0), b"HTTP/1.1 400 Bad"])
def test_a_daemon_with_another_protocol_makes_modules_busy(two, greeting):
    with manager(two, greeting=greeting):
        assert states(two) == [("busy", "daemon-running")] * 2
        remedy = two.machine.devices(live=True)[0]["reason"]["remedy"]
        assert "systemctl stop mxa-manager" in remedy and "ACCEL_IGNORE_DAEMON" in remedy
        assert (
            two.machine.ls("--select", "memryx", "--count", live=True, status=None).stdout == "0\n"
        )
        (error,) = two.run(select="memryx:0", wait_ms=-1).errors
        assert error.step == "acquire" and "protocol" in error.message

        ignore = {"ACCEL_IGNORE_DAEMON": "1"}
        assert states(two, env=ignore) == [("ready", None)] * 2
        two.machine.assert_snapshot_replays(ignore, live=True)
        assert ran_on(two.run(env=ignore)) == ran_on(two.run(ignore_daemon=1)) == [FIRST, SECOND]


def test_a_silent_daemon_is_waited_for_once(two):
    with manager(two, greeting=b"") as daemon:
        assert states(two) == [("busy", "daemon-running")] * 2
    assert len(daemon.threads) == 2  # the listener's, and one client's


def test_a_socket_of_an_unknown_name_is_left_alone_and_counts_while_it_lives(two):
    with listen(two.machine.path("run/mxa_manager"), "control") as server:
        assert states(two) == [("busy", "daemon-running")] * 2
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    listen(two.machine.path("run/mxa_manager")).close()
    assert ran_on(two.run()) == [FIRST, SECOND]


def test_a_daemon_that_cannot_be_found_is_known_by_its_service(two):
    two.machine.write("sys/fs/cgroup/system.slice/mxa-manager.service/cgroup.procs", 812)
    assert "its service is active" in two.run(select="memryx:0").errors[0].message
