"""The exceptions: one for each status of the C library, and a few of the binding's own."""

from __future__ import annotations


class Error(Exception):
    """message is the library's, and says what to do wherever that is known.

    remedy is that advice alone, where it can be told apart; else None.
    """

    code = "error"
    remedy: str | None = None

    def __init__(self, message: str, remedy: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy or self.remedy

    def __str__(self) -> str:
        if self.remedy and not all(line in self.message for line in self.remedy.splitlines()):
            return f"{self.message}\n{self.remedy}"
        return self.message


class InvalidArgumentError(Error, ValueError):
    code = "invalid-argument"


class ArrayTypeError(Error, TypeError):
    code = "array-type"


class ArrayShapeError(InvalidArgumentError):
    code = "array-shape"


class ClosedError(Error, ValueError):
    code = "closed"
    remedy = "Use it before it, or its device, is closed or leaves its `with` block."


class ExchangeError(Error, BufferError):
    """DLPack cannot carry this memory."""

    code = "exchange"


class TooLateError(Error, RuntimeError):
    """A runtime may have read the masks already."""

    code = "too-late"


class OutOfMemoryError(Error, MemoryError):
    code = "out-of-memory"


class UnsupportedError(Error):
    code = "unsupported"


class FileError(Error, OSError):
    code = "io"


class BadFormatError(Error, ValueError):
    code = "bad-format"


class SelectorError(Error, ValueError):
    code = "bad-selector"


class NoMatchError(Error):
    """Too few devices match, and waiting would not help."""

    code = "no-match"


class BusyError(Error):
    """Not at this moment."""

    code = "busy"


class DeviceError(Error):
    """A driver or a vendor's runtime refused. tag is set for a frame of a stream."""

    code = "device"
    tag: int | None = None


class DeviceLostError(DeviceError):
    code = "device-lost"


class NotFoundError(Error, LookupError):
    """A module has no kernel of that name."""

    code = "not-found"


class TimedOutError(Error, TimeoutError):
    code = "timeout"


class IncompatibleError(Error):
    """A model or a kernel was compiled for another device."""

    code = "incompatible"


class ForkedError(Error):
    """The handle belongs to a parent process."""

    code = "forked"


class FinishedError(Error):
    """A stream has come to its end."""

    code = "finished"


def for_code(code: str, message: str) -> Error:
    kinds = (k for k in globals().values() if isinstance(k, type) and issubclass(k, Error))
    return next((kind for kind in kinds if kind.code == code), Error)(message)
