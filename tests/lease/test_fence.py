"""accel-run --fence, on stand-in nodes in a private mount namespace."""

import json
import sys

import pytest

from support import npus
from support.amd import AmdMachine
from support.fence import only
from support.intel import B580, Intel
from support.jobs import ACCEL_RUN
from support.machine import code_of, run
from support.nvidia import A100, add_cards
from support.paths import ACCEL_LS

every_means = pytest.mark.parametrize("means", ["landlock", "user-namespace", "mount-namespace"])
# With no variable at all, as a job that resets them has.
OPENS = """
for node; do
    if (: <"/dev/$node") 2>/dev/null || (: >>"/dev/$node") 2>/dev/null; then echo "$node"; fi
done
"""
ORDINARY_JOB = """
import multiprocessing, os, pty, subprocess, sys, tempfile
with tempfile.TemporaryDirectory(dir=sys.argv[1]) as a, tempfile.TemporaryDirectory() as b:
    os.mkdir(f"{a}/inner")
    with open(f"{a}/first", "w") as file:
        file.write("kept")
    os.rename(f"{a}/first", f"{a}/inner/second")
    os.link(f"{a}/inner/second", f"{a}/third")
    os.symlink(f"{a}/third", f"{b}/fourth")
    print(open(f"{b}/fourth").read())
with multiprocessing.Lock(), tempfile.TemporaryFile(dir="/dev/shm"), open("/dev/null", "w"):
    main, other = pty.openpty()
    os.close(os.open(os.ttyname(other), os.O_RDWR))
print(subprocess.check_output(["sh", "-c", "echo piped >/dev/fd/1"], text=True).strip())
print(os.getuid() == int(sys.argv[2]), "dri" in os.listdir("/dev"))
"""


def fenced(selector, *command):
    return [ACCEL_RUN, "--fence", "--no-probe", "--select", selector, "--", *command]


def opens(*nodes):
    return ["env", "-i", "sh", "-c", OPENS, "sh", *nodes]


def add_drm(machine, directory, number):
    names = [f"card{number}", f"renderD{128 + number}"]
    for name in names:
        machine.link(f"{directory}/drm/{name}/device", directory)
        machine.link(f"sys/class/drm/{name}", f"{directory}/drm/{name}")
        machine.node(f"dri/{name}")
    return [f"dri/{name}" for name in names]


@pytest.fixture
def nodes(machine):
    """Three NVIDIA cards, a Hailo module, and a GPU that no scan lists; and the nodes of each."""
    found = {"common": ["nvidiactl", "nvidia-uvm"]}
    for number, card in enumerate(add_cards(machine, [A100] * 3)):
        found[f"cuda:{number}"] = [f"nvidia{card.minor}", *add_drm(machine, card.directory, number)]
    npus.hailo_module(machine, "0000:e1:00.0", 0)
    found["hailo"] = ["hailo0"]
    found["unknown"] = add_drm(machine, machine.platform("fb000000.gpu", "acme,gpu"), 7)
    machine.link("dev/dri/by-path/first-render", "dev/dri/renderD128")
    found["cuda:0"].append("dri/by-path/first-render")
    return found


def all_of(nodes, *names):
    return [node for name in nodes if name in (names or nodes) for node in nodes[name]]


@every_means
@pytest.mark.parametrize(
    ("selector", "kept"), [("cuda:0", ["common", "cuda:0"]), ("cpu", ["nothing"])]
)
def test_a_job_opens_only_its_own_nodes(machine, nodes, means, selector, kept):
    result = machine.run_live([*only(means), *fenced(selector, *opens(*all_of(nodes)))])
    assert result.stdout.split() == all_of(nodes, *kept)


def test_with_no_fence_and_outside_one_all_open(machine, nodes):
    before = ["sh", "-c", '"$0" --fence --no-probe -s cuda:0 true && exec "$@"', ACCEL_RUN]
    command = [*before, ACCEL_RUN, "--no-probe", "-s", "cuda:0", *opens(*all_of(nodes))]
    assert machine.run_live([*only("mount-namespace"), *command]).stdout.split() == all_of(nodes)


@every_means
def test_an_ordinary_job_works(machine, nodes, means, tmp_path):
    job = 'exec "$@" "$(id -u)"'
    command = fenced("cuda:1", sys.executable, "-c", ORDINARY_JOB, tmp_path)
    result = machine.run_live([*only(means), "sh", "-c", job, "sh", *command])
    assert result.stdout.split() == ["kept", "piped", "True", "True"]


@every_means
def test_fences_nest_and_only_narrow(machine, nodes, means):
    inner = fenced("cuda:1", *opens(*all_of(nodes)))
    result = machine.run_live([*only(means), *fenced("cuda:0,2", *inner)])
    assert result.stdout.split() == all_of(nodes, "common", "cuda:2")


@every_means
def test_a_listing_inside_tells_why_and_shows_the_lease(machine, nodes, means):
    command = fenced("cuda:1", ACCEL_LS, "--json", "--no-probe")
    listed = json.loads(machine.run_live([*only(means), *command]).stdout)["devices"]
    cards = sorted((d for d in listed if d["backend"] == "cuda"), key=lambda d: d["pci"])
    assert [code_of(card) for card in cards] == ["node-permission", None, "node-permission"]
    assert "outside this job's fence" in cards[0]["reason"]["message"]
    assert (cards[1]["device_index"], len(cards[1]["holders"])) == (0, 1)


def test_a_snapshot_from_inside_has_the_fence(machine, nodes, tmp_path):
    command = fenced("cuda:1", ACCEL_LS, "--json", "--no-probe", "--snapshot", tmp_path / "s")
    inside = machine.run_live([*only("landlock"), *command]).stdout
    replayed = run([ACCEL_LS, "--json", "--root", tmp_path / "s"]).stdout
    codes = [[code_of(d) for d in json.loads(text)["devices"]] for text in (inside, replayed)]
    assert codes[0] == codes[1] and "node-permission" in codes[0]


@every_means
def test_the_lease_lasts_as_long_as_what_the_job_started(machine, nodes, means, tmp_path):
    script = f"""
    mkfifo {tmp_path}/hold && "$@" || exit
    {ACCEL_RUN} --no-probe -s cuda:1 true 2>/dev/null; echo $?
    echo >{tmp_path}/hold
    {ACCEL_RUN} --no-probe --wait=60 -s cuda:1 true; echo $?
    """
    job = fenced("cuda:1", "sh", "-c", f"setsid cat {tmp_path}/hold >/dev/null 2>&1 &")
    result = machine.run_live([*only(means), "sh", "-c", script, "sh", *job])
    assert result.stdout.split() == ["75", "0"]


def test_nodes_that_are_one_file_are_fenced_by_the_other_means(machine, nodes):
    command = [*only("any", own_nodes=False), *fenced("cuda:0", *opens(*all_of(nodes)))]
    assert machine.run_live(command).stdout.split() == all_of(nodes, "common", "cuda:0")


def test_with_no_means_nothing_runs_and_nothing_stays_leased(machine, nodes):
    script = f'"$@"; echo $?; {ACCEL_RUN} --no-probe -s cuda:0 echo free'
    command = ["sh", "-c", script, "sh", *fenced("cuda:0", "echo", "ran")]
    result = machine.run_live([*only("none"), *command])
    assert result.stdout.split() == ["125", "free"]
    assert "Landlock (it needs Linux 5.19" in result.stderr and "user namespace (" in result.stderr


def test_numbers_are_those_behind_the_fence(machine):
    add_cards(machine, [A100] * 3)
    intel = Intel(machine)
    intel.gpu(B580, "0000:d1:00.0")
    intel.gpu(B580, "0000:d2:00.0")
    intel.simulate()
    show = ["printenv", "CUDA_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"]
    command = [ACCEL_RUN, "--no-probe", "--numbers", "-s", "cuda:2"]
    assert machine.run_live([*command, *show]).stdout.split() == ["2", "-1"]
    assert machine.run_live([*command, "--fence", *show]).stdout.split() == ["0", "-1"]
    assert machine.run_live(fenced("pci:0000:d2:00.0", *show)).stdout.split() == ["-1", "0"]


def test_an_npus_group_is_the_one_behind_the_fence(machine, tmp_path):
    npus.two_memryx_modules(machine)
    (tmp_path / "libmemx.so").touch()
    machine.add_library_path(tmp_path)
    job = ["sh", "-c", 'echo "$ACCEL_GROUP_IDS"; exec "$@"', "sh"]
    job += opens("memx0", "memx0_feature", "memx1", "memx1_feature")
    result = machine.run_live([*only("landlock"), *fenced("pci:0000:5f:00.0", *job)])
    assert result.stdout.split() == ["0", "memx1", "memx1_feature"]


def test_a_partition_keeps_only_its_own_render_node(machine):
    amd = AmdMachine(machine)
    amd.partitions("0000:03:00.0", 2, unique_id=0)
    amd.simulate()
    job = ["sh", "-c", 'echo "$ROCR_VISIBLE_DEVICES"; ls /dev/dri']
    result = machine.run_live([*only("any"), *fenced("hip:1", *job)])
    assert result.stdout.split() == ["0", "renderD129"]
    refused = machine.run_live([*only("landlock"), *fenced("hip:1", *job)], status=125)
    assert "gives up at a node" in refused.stderr and not refused.stdout


def test_a_card_that_no_node_parts_from_the_jobs_is_an_error(machine):
    add_cards(machine, [A100] * 2)
    for information in machine.path("proc/driver/nvidia/gpus").glob("*/information"):
        lines = information.read_text().splitlines(keepends=True)
        information.write_text("".join(line for line in lines if "Minor" not in line))
    result = machine.run_live(fenced("cuda:0", "echo", "ran"), status=125)
    assert "cannot fence off" in result.stderr and not result.stdout


def test_it_needs_this_machine_and_a_command(jobs, cards):
    assert "not this machine's" in jobs.run("--fence", "echo", status=125).stderr
    assert "--fence needs a command" in jobs.run("--fence", "--dry-run", status=2).stderr
