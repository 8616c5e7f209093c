"""Accelerators of the generic plugin, laid out as their vendors' drivers do."""

from support.npus import accel_class_node


def address(position):
    return f"0000:{0x10 + position:02x}:00.0"


def class_device(machine, class_name, name, parent=None, node=None, **files):
    directory = f"{parent or 'sys/devices/virtual'}/{class_name}/{name}"
    for file, text in ({"dev": "240:0"} | files).items():
        machine.write(f"{directory}/{file}", text)
    if parent:
        machine.link(f"{directory}/device", parent)
    machine.link(f"sys/class/{class_name}/{name}", directory)
    machine.node(node or name)
    return directory


def render_node(machine, parent, minor):
    class_device(machine, "drm", f"renderD{minor}", parent, f"dri/renderD{minor}")


def tenstorrent(machine, numbers):
    for position, number in enumerate(numbers):
        card = machine.pci(address(position), 0x1E52, 0x401E, 0x120000, "tenstorrent")
        files = {"tt_card_type": "n150", "tt_fw_bundle_ver": "18.4.0.0"}
        name = f"tenstorrent!{number}"
        class_device(machine, "tenstorrent", name, card, f"tenstorrent/{number}", **files)


def neuron(machine, numbers, device=0x7264):
    for position, number in enumerate(numbers):
        machine.pci(address(position), 0x1D0F, device, 0x088000, "neuron-driver")
        class_device(machine, "neuron_device", f"neuron{number}")


def tpu(machine, numbers, device=0x0063, functions=1):
    machine.node("vfio/vfio")
    for position, number in enumerate(numbers):
        slot = address(position // functions).removesuffix("0")
        chip = machine.pci(f"{slot}{position % functions}", 0x1AE0, device, 0xFF0000, "vfio-pci")
        machine.link(f"{chip}/iommu_group", f"sys/kernel/iommu_groups/{number}")
        machine.node(f"vfio/{number}")


def old_tpu(machine, numbers):
    for position, number in enumerate(numbers):
        chip = machine.pci(
            address(position), 0x1AE0, 0x0027, 0xFF0000, "accel", subsystem_device="0x004f"
        )
        class_device(machine, "accel", f"accel{number}", chip)


def gaudi(machine, modules):
    for position, module in enumerate(modules):
        files = {"module_id": module, "status": "operational"}
        card = machine.pci(address(position), 0x1DA3, 0x1020, 0x120000, "habanalabs", **files)
        accel_class_node(machine, card, position)
        accel_class_node(machine, card, f"_controlD{position}")


def ascend(machine, numbers):
    for name in ("davinci_manager", "devmm_svm", "hisi_hdc"):
        machine.node(name)
    for position, number in enumerate(numbers):
        machine.pci(address(position), 0x19E5, 0xD802, 0x120000, "devdrv_device_driver")
        class_device(machine, "devdrv-class", f"davinci{number}")


def nec(machine, slots):
    for position, slot in enumerate(slots):
        card = machine.pci(address(position), 0x1BCF, 0x001C, 0x0B4000, "ve_drv")
        files = {"memory_size": 48, "num_of_core": 8, "os_state": 0, "fw_version": 5141}
        class_device(machine, "ve", f"ve{position}", card, **files)
        machine.link(f"dev/veslot{slot}", f"dev/ve{position}")


def deepx(machine, numbers):
    for position, number in enumerate(numbers):
        machine.pci(address(position), 0x1FF4, 0x0100, 0x120000, "dx_dma_pcie")
        class_device(machine, "dxrt", f"dxrt{number}")


def axelera(machine, numbers):
    for position in numbers:
        card = machine.pci(address(position), 0x1F9D, 0x1100, 0x120000, "axl")
        class_device(machine, "metis", f"metis-0-{0x10 + position:x}-0", card)


def axera(machine, numbers):
    for name in ("axcl_host", "ax_mmb_dev", "msg_userdev"):
        machine.node(name)
    for position in numbers:
        machine.pci(address(position), 0x1F4B, 0x0650, 0x040000, "ax_pcie_dev_host")


def xdna(machine, numbers):
    for n in numbers:
        accel_class_node(machine, machine.pci(address(n), 0x1022, 0x17F0, 0x118000, "amdxdna"), n)


def cloud_ai(machine, numbers):
    for n in numbers:
        accel_class_node(machine, machine.pci(address(n), 0x17CB, 0xA100, 0x120000, "qaic"), n)
