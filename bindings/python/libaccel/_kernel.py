"""Kernel images, and the modules and kernels that they become on a device."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from . import _native
from ._calls import interruptible
from ._device import Device, handle_of
from ._errors import InvalidArgumentError
from ._resource import Resource

ImageSource: TypeAlias = "str | os.PathLike[str] | bytes | Mapping[str, str | bytes]"
Images: TypeAlias = "ImageSet | ImageSource | Iterable[ImageSource]"


def _pairs(source: ImageSource) -> Iterator[tuple[bytes | None, bytes | None]]:
    if isinstance(source, Mapping):
        for name, data in source.items():
            if not isinstance(data, str | bytes):
                raise InvalidArgumentError(f"the image {name!r} must be text or bytes")
            yield os.fsencode(name), data.encode() if isinstance(data, str) else data
    elif isinstance(source, bytes | bytearray | memoryview):
        yield None, bytes(source)
    elif isinstance(source, os.PathLike) or (isinstance(source, str) and "\n" not in source):
        yield os.fsencode(source), None
    else:
        raise InvalidArgumentError(
            f"an image must be a path, bytes or a dict, not this {type(source).__name__}",
            'Give source a name whose ending tells its language, as in {"kernel.cl": text}.',
        )


class ImageSet(Resource):
    """The same kernels in as many formats as you have, for acquire(images=) and Module.

    Each source is a file, a folder, an image's bytes, or a dict from names to text or bytes.
    options are for the vendor's compiler. cache=False leaves the cache of compiled code alone.
    """

    def __init__(
        self, *sources: ImageSource, options: str | None = None, cache: bool = True
    ) -> None:
        images = tuple(pair for source in sources for pair in _pairs(source))
        if not images:
            raise InvalidArgumentError("a set of images needs at least one")
        flags = 0 if cache else _native.MODULE_NO_CACHE
        super().__init__(interruptible(_native.image_set_create, images, options, flags))


def as_image_set(images: Images) -> ImageSet:
    if isinstance(images, ImageSet):
        return images
    is_one = isinstance(images, str | bytes | bytearray | memoryview | Mapping)
    return ImageSet(*([images] if is_one or not isinstance(images, Iterable) else images))


class Module(Resource):
    """The best of the images that the device can load; by default, those it was acquired for."""

    def __init__(self, device: Device, images: Images | None = None) -> None:
        on = handle_of(device, "a module")
        chosen = device._images if images is None else as_image_set(images)
        if chosen is None:
            raise InvalidArgumentError("a module needs images, here or in acquire(images=)")
        loaded = interruptible(_native.module_load, on, chosen._handle)
        handle, self.name, self.format, from_cache, self.explanation, self.log = loaded
        super().__init__(handle, device)
        self.device = device
        self.from_cache = bool(from_cache)

    def __repr__(self) -> str:
        return f"<Module {self.name!r} on {self.device.info.id}>"

    def kernel(self, name: str) -> Kernel:
        return Kernel(self, name)


class Kernel(Resource):
    """One function of a module. argument_count is None if the image does not tell."""

    def __init__(self, module: Module, name: str) -> None:
        found = interruptible(_native.kernel_create, module._handle, name)
        handle, count, self.max_block_threads, self.max_shared_bytes = found
        super().__init__(handle, module)
        self.device = module.device
        self.name = name
        self.argument_count = count if count >= 0 else None

    def __repr__(self) -> str:
        return f"<Kernel {self.name} on {self.device.info.id}>"
