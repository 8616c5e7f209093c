"""The tools under a limit of 32 descriptors."""

from support import nvidia
from support.amd import AmdMachine
from support.intel import B580, Intel
from support.machine import parse_listing, run
from support.paths import ACCEL_LS, BUILD

LIMITED = ["prlimit", "--nofile=32"]
ACCEL_RUN = BUILD / "bin" / "accel-run"


def test_three_vendors_are_probed_and_a_whole_server_is_leased(machine):
    cards = nvidia.add_cards(machine, [nvidia.A100] * 8)
    amd = AmdMachine(machine)
    amd.gpu("0000:05:00.0")
    amd.simulate()
    intel = Intel(machine)
    intel.gpu(B580)
    intel.simulate()
    listing = parse_listing(machine.run_live([*LIMITED, ACCEL_LS, "--json"]).stdout)
    assert listing["devices"][:-1] == machine.devices(live=True)
    job = [ACCEL_RUN, "--select", "cuda", "-n", "8", "--", "printenv", "ACCEL_VISIBLE_DEVICES"]
    assert machine.run_live([*LIMITED, *job]).stdout.strip().split(",") == [c.id for c in cards]


def test_cards_conform(machine):
    nvidia.add_cards(machine, [nvidia.A100] * 2)
    machine.run_live([*LIMITED, BUILD / "bin" / "accel-conform", "--select", "cuda"])


def test_more_leases_than_descriptors_are_refused_even_if_shared(machine):
    env = {"ACCEL_PLUGIN_PATH": BUILD / "tests/plugins/acme", "ACCEL_BACKENDS": "acme"}
    command = [*LIMITED, ACCEL_RUN, "--shared", "-n", "40", "--", "true"]
    result = run(command, env | {"ACME_COUNT": 40}, status=None)
    assert result.returncode != 0 and "ulimit -n" in result.stderr
