"""Cards of the imaginary vendors of tests/plugins/acme."""

from support.paths import BUILD

PLUGINS = BUILD / "tests" / "plugins"
VENDORS = {"acme": 0xAC3E, "bolt": 0xB017}
GIB = 1 << 30
NPU = 2


def add_card(machine, bus, backend="acme", domain=0, numa=-1, parent=None, bound=True, **facts):
    """Adds a card with the facts that acme.c reads, and returns its directory."""
    machine.env["ACCEL_PLUGIN_PATH"] = PLUGINS / "acme"
    lines = "\n".join(f"{key}={value}" for key, value in facts.items())
    return machine.pci(
        f"{domain:04x}:{bus:02x}:00.0",
        VENDORS[backend],
        0x0001,
        0x030200,
        backend if bound else None,
        parent,
        numa_node=numa,
        facts=lines.encode(errors="surrogateescape"),
    )


def buses(ids):
    """The bus number of each id, or the id itself off PCI."""
    return [int(name.split(":")[2], 16) if name.startswith("pci:") else name for name in ids]
