"""Processes that compute without a lease."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.amd import AmdMachine
from support.jobs import ACCEL_RUN, PRINT_IDS, Job, eventually
from support.machine import environment
from support.nvidia import A100, GB10, Card, add_cards, write_profile
from support.paths import BUILD
from support.python import Python

GIB = 1 << 30
UNSEEN = 1 << 22  # past any pid of this machine, as if from another container
CUDA_ONLY = {"ACCEL_BACKENDS": "cuda"}


def in_use(*processes, used=None, load=0, model=A100):
    used = sum(p.get("used", 0) for p in processes) if used is None else used
    return Card(model | {"used": used, "utilization": load}, processes=list(processes))


def run_live(machine, *arguments, env=None, **options):
    return machine.run_live([ACCEL_RUN, *arguments], CUDA_ONLY | (env or {}), **options)


def start_live(jobs, *arguments):
    command = [*jobs.machine.live_prefix(CUDA_ONLY), ACCEL_RUN, *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    jobs.started.append(Job(list(map(str, command)), env=environment({}), bufsize=0, **pipes))
    return jobs.started[-1]


def listed(machine):
    return machine.devices(live=True, env=CUDA_ONLY)[0]


def profile_of(machine, cards, tmp_path):
    """A command that gives the simulators these cards."""
    path = machine.sim_dir / "nvidia.profile"
    before = path.read_bytes()
    write_profile(machine, cards)
    path.rename(tmp_path / "next")
    path.write_bytes(before)
    return f"mv {tmp_path / 'next'} {path}"


@pytest.mark.parametrize(
    ("card", "words"),
    [
        (in_use(dict(pid=UNSEEN, used=1025)), f"by pid {UNSEEN} with 1.0 GiB"),
        (in_use(dict(pid=UNSEEN, used=400), load=51), "with 0.4 GiB, 51% busy"),
        (in_use(dict(pid=UNSEEN, used=400, load=80), load=99), "80% busy"),
        (in_use(dict(pid=UNSEEN, used=9000, type="C+G")), f"by pid {UNSEEN}"),
        (in_use(dict(pid=UNSEEN), used=50000), f"by pid {UNSEEN}; 49.7 GiB are held"),
        (in_use(used=41000), "40.9 GiB are held by processes that cannot be told"),
        (in_use(dict(pid=7, used=5000, type="G"), used=50000), "44.8 GiB are held"),
    ],
    ids=["memory", "load", "own-load", "renderer", "unmeasured", "unseen", "unseen-and-desktop"],
)
def test_what_counts(machine, card, words):
    add_cards(machine, [card])
    error = run_live(machine, "true", status=75).stderr
    device = listed(machine)
    assert words in device["outside_use"] and device["outside_use"] in error
    assert "--allow-busy" in error and device["state"] == "ready"
    assert all(holder["outsider"] for holder in device["holders"])


@pytest.mark.parametrize(
    "card",
    [
        in_use(dict(pid=UNSEEN, used=1024), load=50),
        in_use(used=40000),
        in_use(load=100),
        in_use(dict(pid=UNSEEN, used=400), dict(pid=8, type="G", load=90), load=100),
        in_use(dict(pid=UNSEEN, used=60000, type="G"), load=100),
        in_use(dict(pid=UNSEEN, used=400, type="C+G", name="chromium"), load=100),
        in_use(dict(pid=UNSEEN, used=60000, type="C+G", name="/usr/bin/gnome-shell"), load=100),
        in_use(dict(pid=UNSEEN, used=3000, name="/usr/lib/xorg/Xorg"), load=100),
        in_use(used=100000, model=GB10),
    ],
    ids=["small", "half", "lingering", "game", "desktop", "browser", "shell", "xorg", "unified"],
)
def test_what_does_not(machine, card):
    add_cards(machine, [card])
    assert run_live(machine, "true").stderr == ""
    assert listed(machine)["outside_use"] is None


def test_an_outsider_is_passed_over_unless_allowed(machine):
    busy, idle = add_cards(machine, [in_use(dict(pid=os.getpid(), used=2000)), in_use(used=30000)])

    def ids(*options):
        return run_live(machine, *options, *PRINT_IDS).stdout.strip()

    assert ids("-n", "all") == idle.id
    assert ids("--select", "cuda:0 else cpu") == "cpu:0"
    assert ids("--select", "cuda:0", "--allow-busy") == busy.id
    assert ids("--select", "cuda:0", "--shared") == busy.id
    assert ids("--select", "cuda:0", "--allow-busy", "--", ACCEL_RUN) == busy.id
    ranks = {"LOCAL_RANK": 1, "LOCAL_WORLD_SIZE": 2}
    assert "without a lease" in run_live(machine, "--by-rank", "true", env=ranks, status=75).stderr
    lines = machine.ls(live=True, env=CUDA_ONLY).stdout.splitlines()
    assert [line.split()[-1] for line in lines[1:3]] == ["in-use", "ready"]
    assert lines[5].startswith(f"cuda:0: in use without a lease by pid {os.getpid()} (")


def test_a_waiter_starts_when_the_outsider_has_gone(jobs, machine, tmp_path):
    (card,) = add_cards(machine, [in_use(dict(pid=os.getpid(), used=2000))])
    waiter = start_live(jobs, "--wait", *PRINT_IDS).waiting()
    card.processes.clear()
    subprocess.run(shlex.split(profile_of(machine, [card], tmp_path)), check=True)
    assert waiter.ids() == [card.id]


def test_a_waiter_sees_an_outsider_that_came_while_it_waited(jobs, machine, tmp_path):
    (card,) = add_cards(machine, [in_use()])
    holder = start_live(jobs, "--", "sh", "-c", "echo held; read line")
    holder.ids()
    waiter = start_live(jobs, "--wait", *PRINT_IDS).waiting()
    card.processes.append(dict(pid=os.getpid(), used=2000))
    subprocess.run(shlex.split(profile_of(machine, [card], tmp_path)), check=True)
    assert listed(machine)["holders"][0]["outsider"]
    holder.finish()
    with pytest.raises(subprocess.TimeoutExpired):
        waiter.wait(1)


def test_a_card_that_unseen_processes_fill_is_not_idle(machine):
    add_cards(machine, [in_use(used=50000)])
    contained = {"container": "podman"}
    error = run_live(machine, "--shared", "-s", "idle", "true", env=contained, status=75).stderr
    assert "does not meet idle (49.6 GiB in use)" in error


def test_a_jobs_children_are_no_outsiders(machine):
    add_cards(machine, [in_use()])
    profile = machine.sim_dir / "nvidia.profile"
    record = f"printf '[process]\\ndevice=0\\npid=%d\\nused=9000\\n' $worker >>{profile}"
    orphan = "worker=$(sh -c 'sleep 60 >/dev/null 2>&1 & echo $!')"
    script = f"{orphan}; {record}; {ACCEL_RUN} -- {BUILD / 'bin/accel-ls'} --json; kill $worker"
    listing = run_live(machine, "--shared", "--", "sh", "-c", script).stdout
    assert '"memory": 9437184000' in listing and "without a lease" not in listing


def test_nor_is_the_caller(machine):
    add_cards(machine, [in_use(used=60000, load=100)])
    script = f"""import libaccel, os
with open({str(machine.sim_dir / "nvidia.profile")!r}, "a") as profile:
    profile.write(f"[process]\\ndevice=0\\npid={{os.getpid()}}\\nused=60000\\n")
libaccel.acquire("gpu", lease="exclusive", open=False).close()
"""
    Python(machine).run("-c", script, live=True, env=CUDA_ONLY)


def test_what_a_job_leaves_behind_for_a_moment_does_not_fail_the_next(jobs, machine):
    node = AmdMachine(machine).gpu("0000:03:00.0")
    jobs.run("true")
    used = machine.path(f"{node.card}/mem_info_vram_used")
    used.write_text(f"{60 * GIB}\n")
    job = jobs.start("--select", "gpu else cpu")
    # It sleeps only once it has seen the memory in use.
    eventually(
        lambda: re.search(r"\((accel-run|sh)\) S", Path(f"/proc/{job.pid}/stat").read_text())
    )
    used.write_text("0\n")
    assert job.ids() == ["pci:0000:03:00.0"]


def test_on_amd_the_kernels_files_tell(jobs, machine):
    amd = AmdMachine(machine)
    node = amd.gpu("0000:03:00.0", mem_info_vram_used=40 * GIB, gpu_busy_percent=100)
    machine.write(f"{node.card}/drm/card1/card1-DP-1/enabled", "disabled")
    assert "40.0 GiB are held" in jobs.run("true", status=75).stderr
    machine.write(f"{node.card}/drm/card1/card1-DP-2/enabled", "enabled")
    jobs.run("true")
    amd.process(4242, {node.number: 2 * GIB})
    assert "by pid 4242 with 2.0 GiB" in machine.devices()[0]["outside_use"]
    machine.assert_snapshot_replays()
