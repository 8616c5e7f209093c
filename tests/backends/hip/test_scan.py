"""What the scan makes of amdgpu's and KFD's files."""

import os
import shutil
from dataclasses import replace

import pytest

from support.amd import GIB, KFD, MI300X, PHOENIX, RX6900XT, assert_fields, by_id, in_hip_order


def test_a_card_is_described_from_kfd_and_amdgpu(machine, amd):
    files = {"product_name": "Instinct MI210", "vbios_version": "113-D67301-063"}
    amd.gpu("0001:c3:00.0", unique_id=0x00EDCBA987654321, mem_info_vram_used=GIB, **files)
    machine.write("sys/module/amdgpu/version", "6.10.5")
    (gpu,) = machine.devices()
    assert_fields(gpu, id="pci:0001:c3:00.0", backend="hip", vendor="amd", kind="gpu")
    assert_fields(gpu, name="Instinct MI210", arch="gfx90a", uuid="GPU-00edcba987654321")
    assert_fields(gpu, compute_units=104, warp_size=64, shared_memory_per_block=65536)
    assert_fields(gpu, memory_total=64 * GIB, memory_free=63 * GIB, memory_shared=None)
    assert_fields(gpu, driver="amdgpu", driver_version="6.10.5", firmware_version="113-D67301-063")
    assert_fields(gpu, state="ready", group_id=0, device_index=0, partition=None, integrated=False)
    machine.assert_snapshot_replays()


def test_only_gpus_are_listed(machine, amd):
    amd.gpu("0000:03:00.0", RX6900XT)
    amd.gpu("0000:05:00.0", MI300X)
    machine.pci("0000:02:00.0", 0x1002, 0x1479, 0x060400, "pcieport")
    machine.pci("0000:03:00.1", 0x1002, 0xAB28, 0x040300, "snd_hda_intel")
    machine.pci("0000:0a:03.0", 0x1002, 0x515E, 0x030000, "radeon")  # ES1000
    machine.pci("0000:0a:04.0", 0x1002, 0x4752, 0x030000)  # Rage XL
    assert sorted(by_id(machine.devices())) == ["03:00.0", "05:00.0"]


def test_cards_are_numbered_in_kfd_order(machine, amd):
    addresses = [f"0000:{bus:02x}:00.0" for bus in range(12, 0, -1)]  # node 10 comes after node 2
    for address in addresses:
        amd.gpu(address)
    devices = machine.devices()
    assert in_hip_order(devices) == addresses
    assert all(d["group_id"] == d["unmasked_index"] == d["device_index"] for d in devices)


def test_partitions_share_their_cards_address_and_group(machine, amd):
    amd.partitions("0000:85:00.0", 4, unique_id=0xAB, current_compute_partition="QPX")
    amd.gpu("0000:05:00.0", MI300X, current_compute_partition="SPX")
    machine.pci("0000:85:00.1", 0x1002, 0xAB30, 0x040300)  # not partition 1
    devices = by_id(machine.devices())
    assert len(devices) == 5
    for n in range(4):
        partition = devices[f"85:00.0/{n}"]
        assert_fields(partition, pci="0000:85:00.0", partition=n, group_id=0, device_index=n)
        assert_fields(partition, memory_total=48 * GIB, compute_units=76)
    assert_fields(devices["05:00.0"], partition=None, group_id=1, device_index=4)
    assert len(machine.select("GPU-00000000000000ab")) == 4
    machine.assert_snapshot_replays()


def test_a_partition_never_gets_its_cards_memory(machine, amd):
    for node in amd.partitions("0000:05:00.0", 2):
        shutil.rmtree(machine.path(f"{node.directory}/mem_banks"))
    assert [(d["memory_total"], d["memory_free"]) for d in machine.devices()] == [(None, None)] * 2


@pytest.mark.parametrize("kept", [0, 5])
def test_a_partition_keeps_its_id_alone_in_a_container(machine, amd, kept):
    for n, node in enumerate(amd.partitions("0000:05:00.0", 8, current_compute_partition="CPX")):
        if n != kept:
            amd.deny(node)
    (gpu,) = machine.devices()
    assert_fields(gpu, id=f"pci:0000:05:00.0/{kept}", device_index=0, group_id=0, state="ready")


def test_the_partition_can_be_in_the_top_bits(machine, amd):
    first, second = amd.partitions("0000:05:00.0", 2)
    amd.change(second, location_id=first.properties["location_id"] | 3 << 28)
    assert in_hip_order(machine.devices(), "partition") == [0, 3]


def test_virtual_functions_are_cards_and_not_partitions(machine, amd):
    amd.gpu("0000:05:02.0")
    amd.gpu("0000:05:02.1")
    devices = by_id(machine.devices())
    assert_fields(devices["05:02.0"], partition=None, group_id=0)
    assert_fields(devices["05:02.1"], partition=None, group_id=1)


def test_cards_at_the_start_of_their_domains_as_under_hyper_v(machine, amd):
    amd.gpu("0003:00:00.0", MI300X)
    amd.partitions("0002:00:00.0", 2)
    devices = machine.devices()
    assert in_hip_order(devices, "id") == [
        "pci:0003:00:00.0",
        "pci:0002:00:00.0/0",
        "pci:0002:00:00.0/1",
    ]
    assert [(d["state"], d["arch"]) for d in devices] == [("ready", "gfx942")] * 3


def test_640_partitions(machine, amd):
    for bus in range(1, 81):
        amd.partitions(f"0000:{bus:02x}:00.0", 8)
    assert in_hip_order(machine.devices(), "group_id") == [n // 8 for n in range(640)]


def test_xgmi_links_join_cards(machine, amd):
    amd.xgmi([node for bus in (5, 6, 7) for node in amd.partitions(f"0000:0{bus}:00.0", 2)])
    amd.xgmi([amd.gpu("0000:08:00.0")])
    devices = by_id(machine.devices())
    links = [(link["type"], link["peer"]) for link in devices["06:00.0/1"]["links"]]
    assert links == [("xgmi", "0000:05:00.0"), ("xgmi", "0000:07:00.0")]
    assert devices["08:00.0"]["links"] == []
    machine.assert_snapshot_replays()


@pytest.mark.parametrize(
    ("vram", "bank", "free"),
    [
        (GIB // 2, 32 * GIB, 29 * GIB),
        (GIB // 2, GIB // 2, GIB // 4),
        (96 * GIB,) * 2 + (383 << 28,),
    ],
    ids=["computes in GTT", "older kernel", "large carve-out"],
)
def test_an_apu_offers_the_pool_that_it_computes_in(machine, amd, vram, bank, free):
    used = {"mem_info_vram_used": GIB // 4, "mem_info_gtt_used": 3 * GIB}
    amd.gpu("0000:c1:00.0", replace(PHOENIX, vram=vram), bank=bank, **used)
    (apu,) = machine.devices()
    assert_fields(apu, integrated=True, memory_total=bank, memory_free=free, memory_source="kfd")
    assert_fields(apu, memory_dedicated=vram, memory_shared=32 * GIB)


@pytest.mark.parametrize(
    ("model", "bank", "integrated"),
    [
        (replace(PHOENIX, device_id=0x1FFF), None, True),
        (replace(PHOENIX, device_id=0x1FFF, gfx_version=130500), 32 * GIB, True),
        (replace(MI300X, device_id=0x74A0), None, True),
        (replace(RX6900XT, vram=2 * GIB), None, False),
    ],
    ids=["by architecture", "by its bank", "MI300A", "small card"],
)
def test_apus_are_told_from_cards(machine, amd, model, bank, integrated):
    amd.gpu("0000:03:00.0", model, bank=bank)
    assert machine.devices()[0]["integrated"] is integrated


@pytest.mark.parametrize(("maker", "integrated"), [("samsung", False), ("unknown", None)])
def test_only_a_named_memory_maker_marks_a_card(machine, amd, maker, integrated):
    amd.card("0000:03:00.0", RX6900XT, mem_info_vram_vendor=maker)
    assert machine.devices()[0]["integrated"] is integrated


def test_a_card_is_chosen_before_an_apu_with_more_memory(machine, amd):
    amd.gpu("0000:01:00.0", PHOENIX, bank=32 * GIB)
    amd.gpu("0000:03:00.0", RX6900XT)
    assert machine.select("gpu", "-n", "1") == ["pci:0000:03:00.0"]


def test_architectures_compare_by_generation(machine, amd):
    amd.gpu("0000:01:00.0")
    amd.gpu("0000:02:00.0", MI300X)
    amd.gpu("0000:03:00.0", RX6900XT)
    assert len(machine.select("arch>gfx908")) == 3
    assert sorted(machine.select("arch>=gfx940")) == ["pci:0000:02:00.0", "pci:0000:03:00.0"]
    assert machine.select("arch>gfx950") == ["pci:0000:03:00.0"]


def test_a_node_is_listed_without_its_pci_function(machine, amd):
    amd.partitions("0000:05:00.0", 2)
    machine.path("sys/bus/pci/devices/0000:05:00.0").unlink()
    assert in_hip_order(machine.devices(), "id") == ["pci:0000:05:00.0/0", "pci:0000:05:00.0/1"]


def test_a_capture_without_kfd_only_leaves_fields_null(machine, amd):
    amd.card("0000:03:00.0", RX6900XT)
    amd.card("0000:c1:00.0", PHOENIX)
    shutil.rmtree(machine.path(KFD))
    shutil.rmtree(machine.path("sys/class/kfd"))
    card, apu = by_id(machine.devices()).values()
    assert_fields(card, state="ready", group_id=None, device_index=None, arch=None)
    assert_fields(card, memory_total=16 * GIB, integrated=None)
    assert_fields(apu, state="ready", memory_total=32 * GIB, integrated=True)
    machine.assert_snapshot_replays()


@pytest.mark.parametrize(
    "content", [None, b"", b"\xff\x00\x01" * 99, b"x" * (1 << 20), "fifo"], ids=range(5)
)
def test_a_damaged_node_costs_one_device(machine, amd, content):
    amd.gpu("0000:03:00.0")
    path = machine.path(f"{amd.gpu('0000:04:00.0').directory}/properties")
    path.unlink()
    if content == "fifo":
        os.mkfifo(path)
    elif content is not None:
        path.write_bytes(content)
    devices = by_id(machine.devices())
    assert_fields(devices["03:00.0"], state="ready", device_index=0)
    assert_fields(devices["04:00.0"], state="unknown", device_index=None, memory_total=64 * GIB)


@pytest.mark.parametrize("damaged", range(5))
@pytest.mark.parametrize("files", [["properties"], ["properties", "gpu_id"]], ids=len)
def test_a_damaged_node_does_not_renumber_the_others(machine, amd, damaged, files):
    amd.gpu("0000:83:00.0")
    amd.partitions("0000:05:00.0", 3)
    amd.gpu("0000:03:00.0")
    masks = {}, {"ROCR_VISIBLE_DEVICES": "4,2,1,0", "HIP_VISIBLE_DEVICES": "3,1,0"}

    def numbers():
        listings = [machine.devices(env=env) for env in masks]
        fields = ("id", "group_id", "unmasked_index", "device_index", "state")
        return [{tuple(d[field] for field in fields) for d in devices} for devices in listings]

    before = numbers()
    for name in files:
        machine.write(f"{amd.nodes[damaged].directory}/{name}", b"")
    assert [len(whole - now) for whole, now in zip(before, numbers(), strict=True)] == [1, 1]


@pytest.mark.parametrize("value", [None, 0, -1, "many", 1 << 70])
def test_an_absurd_property_costs_one_field(machine, amd, value):
    keys = ("simd_per_cu", "gfx_target_version", "wave_front_size", "lds_size_in_kb", "unique_id")
    amd.change(amd.gpu("0000:03:00.0", mem_info_vram_used="?"), **dict.fromkeys(keys, value))
    (gpu,) = machine.devices()
    assert_fields(gpu, compute_units=None, arch=None, warp_size=None, uuid=None, memory_free=None)
    assert_fields(gpu, shared_memory_per_block=None, state="ready", memory_total=64 * GIB)


@pytest.mark.parametrize(("available", "free"), [(5, 5), (60, 29)])
def test_an_apu_has_no_more_free_than_its_host(machine, amd, available, free):
    amd.gpu("0000:c4:00.0", PHOENIX, bank=32 * GIB, mem_info_gtt_used=3 * GIB)
    machine.write("proc/meminfo", f"MemTotal: {64 << 20} kB\nMemAvailable: {available << 20} kB")
    assert_fields(machine.devices()[0], memory_total=32 * GIB, memory_free=free * GIB)
    machine.assert_snapshot_replays()
