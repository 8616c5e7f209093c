"""Runs accel-doctor on a Machine, and holds every run to the rules that all must keep."""

import json
import shutil
from functools import cache

import jsonschema

from support.machine import WITHOUT_PRIVILEGE, run, without_folders
from support.paths import BUILD, SOURCE

ACCEL_DOCTOR = BUILD / "bin" / "accel-doctor"
SEVERITIES = ["error", "warning", "note"]


@cache
def validator():
    schema = json.loads((SOURCE / "docs" / "accel-doctor.schema.json").read_text())
    return jsonschema.Draft202012Validator(schema)


class Report:
    def __init__(self, result):
        self.json = json.loads(result.stdout)
        validator().validate(self.json)
        self.findings = self.json["findings"]
        ranks = [SEVERITIES.index(finding["severity"]) for finding in self.findings]
        assert ranks == sorted(ranks)
        assert result.returncode == int(0 in ranks), result.stderr

    @property
    def verdicts(self):
        """Each "severity code" once, worst first. The test's own lock directory is left out."""
        pairs = (f"{f['severity']} {f['code']}" for f in self.findings)
        return [pair for pair in dict.fromkeys(pairs) if pair != "warning lock-dir-private"]

    def find(self, code, *words, device=None):
        """The first finding with this code, whose message and remedy must hold all the words."""
        found = [f for f in self.findings if f["code"] == code and device in (None, f["device"])]
        assert found, self.findings
        text = f"{found[0]['message']} {found[0]['remedy']}"
        assert [word for word in words if str(word) not in text] == [], text
        return found[0]

    def layer(self, name, position=0):
        """One layer of a device, as "status: summary"."""
        checks = self.json["devices"][position]["layers"]
        check = next(check for check in checks if check["layer"] == name)
        return f"{check['status']}: {check['summary']}"


def run_doctor(machine, *arguments, env=None, live=False, status=None):
    if live:
        return machine.run_live([ACCEL_DOCTOR, *arguments], env, status=status)
    command = [*WITHOUT_PRIVILEGE, ACCEL_DOCTOR, "--root", machine.root, *arguments]
    return run(command, machine.env | (env or {}), status=status)


def diagnose(machine, *arguments, env=None, live=False, replay=True):
    """The report. Unless told not to, checks that a snapshot gives the very same."""
    report = Report(run_doctor(machine, "--json", *arguments, env=env, live=live))
    if replay:
        snapshot = machine.directory / "replayed"
        shutil.rmtree(snapshot, ignore_errors=True)
        machine.ls("--snapshot", snapshot, *arguments, env=env, live=live)
        plugins = {name: path for name, path in machine.env.items() if name == "ACCEL_PLUGIN_PATH"}
        command = [ACCEL_DOCTOR, "--json", "--root", snapshot, *arguments]
        replayed = Report(run(command, plugins, status=None))
        assert without_folders(replayed.json) == without_folders(report.json)
    return report


def make_container(machine):
    """For --root. A live run sees the real /, and needs the variable container instead."""
    machine.write(".dockerenv", b"")
    return machine


def set_link(machine, directory, width, max_width, speed="16.0"):
    machine.write(f"{directory}/current_link_width", width)
    machine.write(f"{directory}/max_link_width", max_width)
    machine.write(f"{directory}/current_link_speed", f"{speed} GT/s PCIe")
    machine.write(f"{directory}/max_link_speed", "16.0 GT/s PCIe")


def add_bridges(machine, *bridges):
    """Adds a chain of (address, vendor, device, width, max_width). Returns the last's directory."""
    parent = None
    for address, vendor, device, *widths in bridges:
        parent = machine.pci(address, vendor, device, 0x060400, "pcieport", parent)
        set_link(machine, parent, *widths)
    return parent


def move_under(machine, address, parent):
    """Puts a function that has no links inside it, but to its driver, under a bridge."""
    link = machine.path(f"sys/bus/pci/devices/{address}")
    driver = (link / "driver").readlink().name if (link / "driver").is_symlink() else None
    directory = f"{parent}/{address}"
    link.resolve().rename(machine.path(directory))
    link.unlink()
    machine.link(f"sys/bus/pci/devices/{address}", directory)
    rebind(machine, directory, driver)
    return directory


def rebind(machine, directory, driver):
    machine.path(f"{directory}/driver").unlink(missing_ok=True)
    if driver:
        machine.link(f"{directory}/driver", f"sys/bus/pci/drivers/{driver}")


def write_kernel_log(machine, *records):
    """Takes (level, text) pairs."""
    lines = [f"{level},{n},{n * 1000},-;{text}" for n, (level, text) in enumerate(records)]
    machine.write("dev/kmsg", "\n SUBSYSTEM=pci\n".join(lines))
