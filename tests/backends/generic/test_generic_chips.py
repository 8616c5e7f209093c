"""The NPUs and GPUs of systems on a chip."""

import json

import pytest

from support.cards import class_device, render_node
from support.doctor import diagnose
from support.fence import only
from support.jobs import ACCEL_RUN
from support.machine import code_of
from support.npus import accel_class_node, hailo_module


def summary(machine):
    return [
        (d["id"], d["kind"], d["name"], code_of(d), [node["path"] for node in d["nodes"]])
        for d in machine.devices()
    ]


@pytest.fixture
def board(host):
    """An RK3588 under Rockchip's kernel."""
    display = host.platform(
        "display-subsystem", "rockchip,display-subsystem", driver="rockchip-drm"
    )
    render_node(host, display, 128)
    render_node(host, host.platform("fdab0000.npu", "rockchip,rk3588-rknpu", driver="RKNPU"), 129)
    render_node(host, host.platform("fb000000.gpu", "arm,mali-valhall-csf", driver="panthor"), 130)
    return host


def test_a_board_has_a_gpu_and_an_npu_and_no_third_device(board):
    assert summary(board) == [
        ("platform:fb000000.gpu", "gpu", "Arm Mali GPU", "no-plugin", ["/dev/dri/renderD130"]),
        (
            "platform:fdab0000.npu",
            "npu",
            "Rockchip RK3588 NPU",
            "no-plugin",
            ["/dev/dri/renderD129"],
        ),
    ]
    assert diagnose(board).verdicts == ["note no-plugin"]
    rows = [line.split()[:3] for line in board.ls().stdout.splitlines()[:3]]
    assert rows == [
        ["DEVICE", "GROUP", "KIND"],
        ["platform:fb000000.gpu", "-", "gpu"],
        ["platform:fdab0000.npu", "-", "npu"],
    ]


@pytest.mark.parametrize(("kind", "node"), [("npu", "renderD129"), ("gpu", "renderD130")])
def test_each_part_has_its_lines_and_its_fence(board, kind, node):
    spec = json.loads(board.ls("--format", "cdi", "--select", kind).stdout)
    assert spec["kind"] == f"accel.local/{kind}"
    assert spec["devices"][0]["containerEdits"]["deviceNodes"] == [{"path": f"/dev/dri/{node}"}]
    assert f"File=/dev/dri/{node}" in board.ls("--format", "slurm").stdout
    opens = (
        "cd /dev/dri; for n in renderD129 renderD130; do (: <$n) 2>/dev/null && echo $n; done; :"
    )
    command = [ACCEL_RUN, "--fence", "--select", kind, "--", "sh", "-c", opens]
    assert board.run_live([*only("any"), *command]).stdout.split() == [node]


def test_rockchips_driver_can_make_a_misc_node(host):
    host.platform("fde40000.npu", "rockchip,rk3568-rknpu", "rockchip,rknpu", driver="RKNPU")
    assert [code_of(device) for device in host.devices()] == ["node-missing"]
    class_device(host, "misc", "rknpu")
    assert summary(host) == [
        ("platform:fde40000.npu", "npu", "Rockchip RK3568 NPU", "no-plugin", ["/dev/rknpu"])
    ]


def test_the_cores_under_linuxs_driver_are_one_npu(host):
    for name, driver in [("fdab0000", None), ("fdac0000", "rocket"), ("fdad0000", "rocket")]:
        host.platform(f"{name}.npu", "rockchip,rk3588-rknn-core", driver=driver)
    accel_class_node(host, host.platform("rknn"), 0)
    assert summary(host) == [
        ("platform:rknn", "npu", "Rockchip RK3588 NPU", "no-plugin", ["/dev/accel/accel0"])
    ]
    assert host.devices()[0]["compute_units"] == 2
    host.assert_snapshot_replays()


@pytest.mark.parametrize(("end", "module"), [("rknpu", "rknpu"), ("rknn-core", "rocket")])
def test_the_device_tree_tells_which_driver_is_missing(host, end, module):
    host.platform("fdab0000.npu", f"rockchip,rk3588-{end}")
    diagnose(host).find("driver-unbound", f"modprobe {module}")


@pytest.mark.parametrize(
    ("compatible", "driver", "hub", "vendor"),
    [
        ("brcm,2712-v3d", "v3d", None, "broadcom"),
        ("arm,mali-450", "lima", None, "arm"),
        ("img,img-axe", "powervr", None, "imagination"),
        ("qcom,adreno", "adreno", "msm_dpu", "qualcomm"),
        ("vivante,gc", "etnaviv-gpu", "etnaviv", "vivante"),
    ],
)
def test_a_gpu_is_what_a_gpus_driver_binds(host, compatible, driver, hub, vendor):
    render_node(host, host.platform("2c000000.display", "arm,mali-dp500", driver="mali-dp"), 128)
    gpu = host.platform("3d00000.gpu", compatible, driver=driver)
    render_node(host, host.platform("hub", driver=hub) if hub else gpu, 129)
    assert [(d["id"], d["kind"], d["vendor"], d["properties"]["node"]) for d in host.devices()] == [
        ("platform:3d00000.gpu", "gpu", vendor, "/dev/dri/renderD129")
    ]
    host.assert_snapshot_replays()


def test_a_gpu_that_nothing_drives_does_not_displace_a_working_npu(host, jobs):
    render_node(host, host.platform("1002000000.v3d", "brcm,2712-v3d", driver="v3d"), 128)
    hailo_module(host, "0000:01:00.0", 0)
    host.library("libhailort.so.4.23.0")
    assert jobs.ids() == ["pci:0000:01:00.0"]
    assert jobs.ids("--select", "gpu") == ["platform:1002000000.v3d"]


def test_a_snapdragons_nodes_are_all_its_npus(host):
    for name in ("fastrpc-adsp", "fastrpc-cdsp", "fastrpc-cdsp-secure"):
        class_device(host, "misc", name)
    assert summary(host)[0][3:] == ("no-plugin", ["/dev/fastrpc-cdsp", "/dev/fastrpc-cdsp-secure"])


@pytest.mark.parametrize("text", [b"", b"OF_COMPATIBLE_0=rockchip,rk", b"\xff" * 70000])
def test_a_cut_uevent_costs_only_its_own_device(board, text):
    board.write("sys/devices/platform/display-subsystem/uevent", text)
    assert [device["kind"] for device in board.devices()] == ["gpu", "npu"]
