"""Which devices the installed PyTorch can reach."""

from __future__ import annotations

from importlib import import_module

from ._errors import UnsupportedError

# By backend: PyTorch's type of device, the field of torch.version that such a build sets, and the
# build's name. A ROCm build calls AMD's GPUs "cuda".
BUILDS = {
    "cuda": ("cuda", "cuda", "CUDA"),
    "hip": ("cuda", "hip", "ROCm"),
    "level_zero": ("xpu", "xpu", "XPU"),
}


def device_type(backend: str, device_id: str) -> str:
    """Raises unless PyTorch is built for that backend, or is not installed."""
    name, field, wanted = BUILDS[backend]
    try:
        version = getattr(import_module("torch"), "version", None)
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        return name
    # Any folder called torch can be imported, and has no version.
    if version is None or getattr(version, field, None):
        return name
    builds = [build for _, field, build in BUILDS.values() if getattr(version, field, None)]
    raise UnsupportedError(
        f"the installed PyTorch is built for {builds[0] if builds else 'the CPU alone'}, and "
        f"cannot reach {device_id}, which needs {wanted}",
        f"Install PyTorch's {wanted} build, or select a device that this one can use.",
    )
