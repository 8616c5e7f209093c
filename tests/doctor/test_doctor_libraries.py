"""Which library loads, why, and whether it fits the kernel's driver."""

from support.amd import PHOENIX
from support.doctor import diagnose
from support.intel import LOADER, METEOR_LAKE, Intel
from support.npus import accel_class_node, hailo_library, hailo_module
from support.nvidia import A100, add_cards, write_version

SYSTEM = "/usr/lib/x86_64-linux-gnu"


def test_which_file_loads_and_why(machine, cards):
    def line(**env):
        return diagnose(machine, env=env).layer("library")

    assert line() == f"ok: {SYSTEM}/libcuda.so.1, because it is in a system directory"
    machine.library("libcuda.so.1", "libcuda.so.535.54.03", "opt/driver")
    assert line(LD_LIBRARY_PATH="/nowhere:/opt/driver/").endswith("is in LD_LIBRARY_PATH")
    machine.write("etc/ld.so.conf.d/a.conf.dpkg-old", "/opt/driver")
    assert line().endswith("system directory")
    machine.write("etc/ld.so.conf.d/a.conf", "/opt/drive\n/opt/driver2")
    machine.write("etc/ld.so.conf.d/b.conf", "# ours\n/opt/driver")
    assert line() == (
        "ok: /opt/driver/libcuda.so.1, because its directory is listed in /etc/ld.so.conf.d/b.conf"
    )


def test_a_driver_that_was_upgraded_without_a_reboot(machine, cards):
    write_version(machine, "530.30.02")
    machine.library("libnvidia-ml.so.1", "libnvidia-ml.so.535.54.03")
    report = diagnose(machine)
    assert report.verdicts == ["error version-mismatch"]
    report.find("version-mismatch", "535.54.03", "530.30.02", "reboot")


def test_a_newer_compat_library(machine, cards):
    machine.library("libcuda.so.1", "libcuda.so.570.86.10", "usr/local/cuda/compat")
    assert diagnose(machine).verdicts == []
    report = diagnose(machine, env={"LD_LIBRARY_PATH": "/usr/local/cuda/compat"})
    assert report.verdicts == ["warning library-shadowed", "note needs-probe"]
    report.find("library-shadowed", "570.86.10", f"{SYSTEM}/libcuda.so.535.54.03", "because its")


def test_nvml_of_another_release(machine, cards):
    machine.library("libnvidia-ml.so.1", "libnvidia-ml.so.535.54.03")
    assert diagnose(machine).verdicts == []
    machine.library("libnvidia-ml.so.1", "libnvidia-ml.so.550.54.14", "opt/new")
    report = diagnose(machine, env={"LD_LIBRARY_PATH": "/opt/new"})
    assert report.verdicts == ["warning nvml-mismatch"]
    report.find("nvml-mismatch", "550.54.14", "535.54.03")


def test_hailort_must_be_the_driver_s_version(machine):
    hailo_module(machine.complete(), "0000:01:00.0", 0, "4.20.0")
    hailo_library(machine, "4.21.0")
    report = diagnose(machine)
    assert report.verdicts == ["error version-mismatch"]
    report.find("version-mismatch", "4.20.0", "/usr/lib/libhailort.so.4.21.0")
    hailo_library(machine, "4.20.0")
    assert diagnose(machine).verdicts == []


def test_an_integrated_gpu_with_no_runtime_is_a_note_while_another_card_works(machine):
    Intel(machine).install(LOADER).gpu(METEOR_LAKE)
    assert diagnose(machine).verdicts == ["error library-missing"]
    add_cards(machine, [A100])
    assert diagnose(machine).verdicts == ["note library-missing"]


def test_an_apu_that_rocm_passes_over_is_a_note_while_another_card_works(machine, amd):
    amd.gpu("0000:03:00.0")
    amd.unreachable.add(amd.gpu("0000:13:00.0", PHOENIX).number)
    amd.simulate()
    assert diagnose(machine, live=True).verdicts == ["note runtime-refused"]


def test_nvml_that_will_not_start(machine, cards):
    machine.plant("nvmlInit_v2", "error 999")
    report = diagnose(machine, live=True)
    assert report.verdicts == ["note backend-limited"]
    report.find("backend-limited", "999", "free memory")


def test_no_plugin_is_a_note_even_alone(machine):
    accel_class_node(
        machine, machine.complete().pci("0000:01:00.0", 0x1DA3, 0x1020, 0x120000, "habanalabs"), 0
    )
    assert diagnose(machine).verdicts == ["note no-plugin"]


def test_a_plugin_that_cannot_be_loaded(machine, cards):
    broken = machine.directory / "accel-broken.so"
    broken.write_text("not a library")
    machine.env["ACCEL_PLUGIN_PATH"] = broken
    report = diagnose(machine)
    assert report.verdicts == ["warning plugin-skipped"]
    report.find("plugin-skipped", broken)
