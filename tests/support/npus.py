"""M.2 and USB NPUs for a Machine, laid out as their vendors' kernel drivers lay them out."""

MEMRYX_DRIVER = "memx_pcie_ai_chip"


def _usb_node(machine, port, number, mode):
    machine.node(f"bus/usb/{int(port.split('-')[0]):03}/{number:03}", mode)


def memryx_module(machine, address, node, celsius=(41, 44, 43, 42), mode=0o666, sys_number=None):
    """An MX3 module with a chip for each temperature. With mode=None it has no nodes in dev/."""
    directory = machine.pci(address, 0x1FE9, 0x0100, 0x120000, MEMRYX_DRIVER)
    hwmon = f"{directory}/hwmon/hwmon{node + 3}"
    machine.write(f"{hwmon}/name", f"memx{node}")
    # Driver 1.2 has four sensors, whatever the module has.
    for chip, degrees in enumerate([*celsius, -273, -273, -273][:4]):
        machine.write(f"{hwmon}/temp{chip + 1}_input", degrees * 1000)
    own = f"sys/memx{node if sys_number is None else sys_number}"
    lines = [
        f"CHIP({chip}) PVT0 Temperature: Temperature: {degrees} C ({degrees + 273} Kelvin) "
        "(ThermalThrottlingState: 0)"
        for chip, degrees in enumerate(celsius)
    ]
    machine.write(f"{own}/temperature", "\n".join(lines))
    machine.write(f"{own}/verinfo", "pcie intf device:\nManufacturerID=0x1122334455667788")
    machine.write(f"{own}/update_flash", "flashed")
    machine.write(f"{own}/throughput", "counters reset")
    machine.write("sys/module/memx_cascade_plus_pcie/version", "1.2.26")
    if mode is not None:
        machine.node(f"memx{node}", mode)
        machine.node(f"memx{node}_feature", mode)
    return directory


def memryx_usb(machine, port, name, minor, product=0x4006):
    """A USB part whose data node is called name."""
    directory = machine.usb(port, 0x0559, product, minor % 100 + 2, "memx_ai_chip")
    machine.write(f"{directory}/{port}:1.0/usbmisc/{name}/dev", f"180:{minor}")
    machine.node(name)
    machine.node(f"memxchip{minor}_feature")


def memryx_library(machine):
    machine.library("libmemx.so", directory="usr/lib")


def two_memryx_modules(machine):
    """Two healthy four-chip modules: group 0 at 0000:5e:00.0 and group 1 at 0000:5f:00.0."""
    memryx_module(machine, "0000:5e:00.0", 0)
    memryx_module(machine, "0000:5f:00.0", 1)
    memryx_library(machine)
    return machine


def hailo_module(machine, address, node, version="4.23.0", device=0x2864, mode=0o666):
    """A module under the driver of that version. With mode=None it has no node in dev/."""
    release = tuple(int(part) for part in version.split("."))
    driver, module = ("hailo", "hailo_pci") if release < (5, 1) else ("hailo1x", "hailo1x_pci")
    directory = machine.pci(address, 0x1E60, device, 0x0B4000, driver)
    machine.write(f"sys/module/{module}/version", version)
    if release < (5, 3):
        name, class_name = f"hailo{node}", "hailo_chardev"
        files = {"board_location": address, "device_id": f"1e60:{device:x}"}
    else:
        name, class_name, files = f"h1x-{node}", "hailo1x", {"device_id": address}
    # Older drivers give the class device no parent.
    own = f"{directory if release >= (4, 23) else 'sys/devices/virtual'}/{class_name}/{name}"
    for file, text in files.items():
        machine.write(f"{own}/{file}", text.encode())
    machine.link(f"sys/class/{class_name}/{name}", own)
    if mode is not None:
        machine.node(name, mode)
    return directory


def hailo_usb(machine, port, product="UGen300 USB AI Accelerator (Hailo-10H)", mode=0o666):
    machine.write(f"{machine.usb(port, 0x0B05, 0x1D6F, 4)}/product", product)
    _usb_node(machine, port, 4, mode)


def hailo_library(machine, version="4.23.0"):
    machine.library(f"libhailort.so.{version}", directory="usr/lib")


def coral_module(machine, address, node, mode=0o666, **files):
    """A PCIe Edge TPU; files override its attributes. With mode=None it has no node in dev/."""
    directory = machine.pci(address, 0x1AC1, 0x089A, 0x0880FF, "apex")
    own = f"{directory}/apex/apex_{node}"
    attributes = {
        "pci_address": address,
        "driver_version": "1.2",
        "status": "ALIVE",
        "is_device_owned": 0,
        "device_owner": 0,
        "temp": 48300,
        "unique_id": "00c0ffee" * 4,
    }
    for name, value in (attributes | files).items():
        machine.write(f"{own}/{name}", value)
    machine.link(f"{own}/device", directory)
    machine.link(f"sys/class/apex/apex_{node}", own)
    if mode is not None:
        machine.node(f"apex_{node}", mode)
    return own


def coral_usb(machine, port, number, firmware_loaded, mode=0o666):
    machine.usb(port, *((0x18D1, 0x9302) if firmware_loaded else (0x1A6E, 0x089A)), number)
    _usb_node(machine, port, number, mode)


def coral_library(machine):
    machine.library("libedgetpu.so.1", "libedgetpu.so.1.0")


def accel_class_node(machine, directory, number, mode=0o666):
    """Registers the device at directory with the kernel's accel class."""
    own = f"{directory}/accel/accel{number}"
    machine.write(f"{own}/dev", f"261:{number}")
    machine.link(f"{own}/device", directory)
    machine.link(f"sys/class/accel/accel{number}", own)
    machine.node(f"accel/accel{number}", mode)


def files_in(snapshot):
    """The names and contents of all that a snapshot holds, as one text."""
    files = [path for path in snapshot.rglob("*") if path.is_file() and not path.is_symlink()]
    names = [str(path.relative_to(snapshot)) for path in snapshot.rglob("*")]
    return "\n".join(names + [path.read_text(errors="replace") for path in files])
