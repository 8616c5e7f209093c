"""Builds machines with AMD GPUs: amdgpu's files, KFD's topology and the HIP simulator's profile."""

import glob
import os
from dataclasses import dataclass

from support.paths import BUILD, DOWNLOADS, SIMULATORS, require

KFD = "sys/devices/virtual/kfd/kfd"
NODES = f"{KFD}/topology/nodes"
GIB = 1 << 30
CPU = {"cpu_cores_count": 1, "simd_count": 0, "mem_banks_count": 1, "io_links_count": 0}
REAL_LIBRARIES = {
    "5.2": "/usr/lib/*/libamdhip64.so.5.2.*",
    "6.3": f"{DOWNLOADS}/hip6/lib/libamdhip64.so.6.3.*",
}


@dataclass(frozen=True)
class Model:
    name: str
    device_id: int
    class_id: int
    arch: str
    gfx_version: int
    compute_units: int
    warp_size: int
    vram: int
    gtt: int = 32 * GIB
    integrated: bool = False


MI210 = Model("AMD Instinct MI210", 0x740F, 0x038000, "gfx90a", 90010, 104, 64, 64 * GIB)
MI300X = Model("AMD Instinct MI300X", 0x74A1, 0x120000, "gfx942", 90402, 304, 64, 192 * GIB)
RX6900XT = Model("AMD Radeon RX 6900 XT", 0x73BF, 0x030000, "gfx1030", 100300, 80, 32, 16 * GIB)
PHOENIX = Model(
    "AMD Radeon Graphics", 0x15BF, 0x030000, "gfx1103", 110003, 12, 32, GIB // 2, integrated=True
)


@dataclass
class Node:
    """One GPU node of KFD."""

    number: int
    pci: str
    card: str  # the card's directory
    properties: dict
    profile: dict

    @property
    def directory(self):
        return f"{NODES}/{self.number}"

    @property
    def gpu_id(self):
        return self.profile["gpu_id"]

    @property
    def render_node(self):
        return f"dev/dri/renderD{self.properties['drm_render_minor']}"


def lines(properties):
    return "\n".join(f"{key} {value}" for key, value in properties.items())


class AmdMachine:
    """A complete machine with one CPU node. KFD has the GPUs in the order of their adding."""

    def __init__(self, machine, library="libamdhip64.so.6.3.60303"):
        self.machine = machine.complete()
        self.nodes = []
        self.unreachable = set()
        machine.node("kfd")
        machine.link("sys/class/kfd/kfd", KFD)
        machine.mkdir(f"{KFD}/proc")
        machine.write(f"{KFD}/topology/generation_id", 1)
        machine.write(f"{KFD}/topology/system_properties", "platform_oem 0\nplatform_id 0")
        self._write_node(f"{NODES}/0", 0, CPU, heap_type=0, size=64 * GIB)
        if library:
            soname = ".".join(library.split(".")[:3])
            machine.library(soname, None if library == soname else library)

    def _write_node(self, directory, gpu_id, properties, heap_type, size):
        self.machine.write(f"{directory}/gpu_id", gpu_id)
        self.machine.write(f"{directory}/properties", lines(properties))
        bank = {"heap_type": heap_type, "size_in_bytes": size, "width": 128, "mem_clk_max": 1000}
        self.machine.write(f"{directory}/mem_banks/0/properties", lines(bank))

    def card(self, pci, model=MI210, driver="amdgpu", **files):
        """Adds only a card's PCI function, and returns its directory."""
        memory = {
            "mem_info_vram_total": model.vram,
            "mem_info_vram_used": 0,
            "mem_info_gtt_total": model.gtt,
            "mem_info_gtt_used": 0,
        }
        files = (memory if driver == "amdgpu" else {}) | files
        return self.machine.pci(pci, 0x1002, model.device_id, model.class_id, driver, **files)

    def gpu(self, pci, model=MI210, **options):
        """Adds a whole card, and returns its node."""
        return self.partitions(pci, 1, model, **options)[0]

    def partitions(self, pci, count, model=MI300X, unique_id=None, bank=None, **files):
        """Adds a card with so many nodes, which share a unique_id, and returns them."""
        card = self.card(pci, model, **files)
        domain, bus, slot, function = (int(part, 16) for part in pci.replace(".", ":").split(":"))
        if unique_id is None:
            unique_id = 0xF00D_0000_0000_0000 | domain << 16 | bus << 8 | slot << 3 | function
        for partition in range(count):
            identity = {
                "domain": domain,
                "location_id": bus << 8 | slot << 3 | function | partition,
                "unique_id": unique_id,
            }
            memory = bank or model.vram // count
            self._add_node(pci, card, model, identity, memory, model.compute_units // count)
        self.machine.mkdir(f"{card}/drm/{self.nodes[-count].render_node.split('/')[-1]}")
        return self.nodes[-count:]

    def _add_node(self, pci, card, model, identity, memory, compute_units):
        number = len(self.nodes) + 1
        simds_per_unit = 4 if model.warp_size == 64 else 2
        properties = identity | {
            "cpu_cores_count": 0,
            "simd_count": compute_units * simds_per_unit,
            "simd_per_cu": simds_per_unit,
            "mem_banks_count": 1,
            "caches_count": 1,
            "io_links_count": 0,
            "max_waves_per_simd": 8,
            "lds_size_in_kb": 64,
            "wave_front_size": model.warp_size,
            "array_count": 2,
            "simd_arrays_per_engine": 1,
            "cu_per_simd_array": compute_units // 2,
            "max_slots_scratch_cu": 32,
            "gfx_target_version": model.gfx_version,
            "vendor_id": 0x1002,
            "device_id": model.device_id,
            "drm_render_minor": 127 + number,
            "max_engine_clk_fcompute": 1700,
            "capability": 0x2000,  # the doorbell type that ROCr wants
        }
        profile = identity | {
            "gpu_id": 40000 + number,
            "name": model.name,
            "target_id": model.arch + (":sramecc+:xnack-" if model.warp_size == 64 else ""),
            "memory": memory,
            "compute_units": compute_units,
            "warp_size": model.warp_size,
            "lds": 64 << 10,
            "integrated": int(model.integrated),
        }
        node = Node(number, pci, card, properties, profile)
        self.nodes.append(node)
        self._write_node(node.directory, node.gpu_id, properties, heap_type=1, size=memory)
        self.machine.node(node.render_node.removeprefix("dev/"))

    def change(self, node, **properties):
        """Rewrites some of a node's properties; None removes one."""
        changed = node.properties | properties
        node.properties = {key: value for key, value in changed.items() if value is not None}
        self.machine.write(f"{node.directory}/properties", lines(node.properties))

    def xgmi(self, nodes):
        """Links each of the nodes to the CPU over PCIe, and to all the others over xGMI."""
        for node in nodes:
            links = [(2, 0)] + [(11, peer.number) for peer in nodes if peer is not node]
            for number, (kind, peer) in enumerate(links):
                link = {"type": kind, "node_from": node.number, "node_to": peer}
                self.machine.write(f"{node.directory}/io_links/{number}/properties", lines(link))

    def remove_render_node(self, node):
        self.machine.path(node.render_node).unlink()
        self.unreachable.add(node.number)

    def deny(self, node):
        """Makes a node unreadable, as a device cgroup does. Only --root runs notice."""
        for name in ("gpu_id", "properties"):
            self.machine.path(f"{node.directory}/{name}").chmod(0)
        self.unreachable.add(node.number)

    def process(self, pid, vram, queues=()):
        """Adds a process that sees every GPU. vram and queues name nodes by number."""
        for node in self.nodes:
            self.machine.write(f"{KFD}/proc/{pid}/vram_{node.gpu_id}", vram.get(node.number, 0))
            if node.number in queues:
                self.machine.write(f"{KFD}/proc/{pid}/queues/{node.number}/gpuid", node.gpu_id)

    def _write_profile(self, *more):
        reachable = [node for node in self.nodes if node.number not in self.unreachable]
        sections = [("gpu", node.profile | {"hsa_node": n}) for n, node in enumerate(reachable, 1)]
        self.machine.profile("hip", [*sections, *more])

    def simulate(self, major=6):
        """Has live runs find the HIP simulator, with the GPUs added so far. Returns its file."""
        self._write_profile()
        self.machine.add_library_path(SIMULATORS / f"hip{major}")
        return SIMULATORS / f"hip{major}" / f"libamdhip64.so.{major}"

    def fake_kernel(self):
        """Lets AMD's real runtimes start in live runs, on the GPUs added so far."""
        self._write_profile()
        machine = self.machine
        machine.add_library_path(SIMULATORS / "kfd")
        machine.write("dev/kfd", bytes(1 << 16))  # ROCr maps its doorbells from there
        machine.env["LD_PRELOAD"] = "libfake-kfd.so"
        machine.env["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0"
        # HIP 5.2 finds no GPU unless the CPU and every GPU have a cache.
        cache = {"level": 1, "size": 16, "cache_line_size": 64, "type": 9, "processor_id_low": 0}
        for node in self.nodes:
            machine.write(f"{node.directory}/caches/0/properties", lines(cache))
        cpu = "sys/devices/system/cpu/cpu0"
        cpu_cache = {"level": 1, "type": "Data", "size": "32K", "coherency_line_size": 64}
        for name, value in (cpu_cache | {"shared_cpu_list": 0, "shared_cpu_map": 1}).items():
            machine.write(f"{cpu}/cache/index0/{name}", value)
        machine.link("sys/devices/system/node/node0/cpu0", cpu)

    def run_for_real(self, release, opened=None):
        """Has live runs open and drive GPUs, by default all, through a release of AMD's runtime."""
        library = find_real_hip(self.machine, release)
        self.fake_kernel()
        engines = {"num_sdma_engines": 2, "num_sdma_queues_per_engine": 6, "num_cp_queues": 8}
        firmware = {"fw_version": 2300, "sdma_fw_version": 20}
        for node in self.nodes:
            node.profile["may_be_opened"] = int(opened is None or node in opened)
            with_svm = node.properties["capability"] | 0x0800_0000
            self.change(node, **engines, **firmware, num_xcc=1, io_links_count=1)
            self.change(node, capability=with_svm)
            for ends, number in ((node.number, 0), 0), ((0, node.number), node.number - 1):
                link = dict(type=2, node_from=ends[0], node_to=ends[1], weight=20, flags=1)
                self.machine.write(f"{NODES}/{ends[0]}/io_links/{number}/properties", lines(link))
        self.machine.write(
            f"{NODES}/0/properties", lines(CPU | {"io_links_count": len(self.nodes)})
        )
        self._write_profile(("runtime", {"major": release[0]}))
        return library


def find_real_hip(machine, release):
    """A release's library, which live runs then find before any other."""
    found = glob.glob(REAL_LIBRARIES[release])
    require(found, f"HIP {release}")
    machine.add_library_path(os.path.dirname(found[0]))
    return found[0]


def build_mask_case(machine, case, **options):
    """The machine of a row of the mask table, in a KFD order that is not PCI order."""
    amd = AmdMachine(machine, **options)
    uuids = case.machine["uuids"].split(",")
    for bus, uuid in zip(("c3", "03", "83", "43"), uuids, strict=False):
        amd.gpu(f"0000:{bus}:00.0", unique_id=0 if uuid == "GPU-XX" else int(uuid[4:], 16))
    for position in filter(None, case.machine.get("denied", "").split(",")):
        amd.remove_render_node(amd.nodes[int(position)])
    return amd


def expected_addresses(amd, case):
    if case.expected in ("NONE", "ERROR"):
        return []
    return [amd.nodes[int(position)].pci for position in case.expected.split(",")]


def in_hip_order(devices, key="pci"):
    """One field of each device that has a device_index, in that order."""
    counted = {d["device_index"]: d[key] for d in devices if d["device_index"] is not None}
    assert len(counted) == sum(d["device_index"] is not None for d in devices)
    return [counted[index] for index in range(len(counted))]


def by_id(devices):
    """The devices by the end of their ids: "03:00.0", or "05:00.0/3" for a partition."""
    return {device["id"].removeprefix("pci:0000:"): device for device in devices}


def assert_fields(device, **expected):
    assert {name: device[name] for name in expected} == expected


def use_hip(machine, *arguments, **options):
    """Runs tests/programs/hip_user, and returns the "key=value" lines that it prints."""
    output = machine.run_live([BUILD / "tests" / "hip-user", *arguments], **options).stdout
    facts, failed, error = output.partition("error=")
    found = dict(line.split("=", 1) for line in facts.splitlines())
    return found | ({"error": error} if failed else {})
