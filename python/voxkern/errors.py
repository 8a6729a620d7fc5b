"""One exception for each status of the C library, whose message it carries."""


class VoxkernError(Exception):
    """Any failure that the C library reports."""


class ArgumentError(VoxkernError, ValueError):
    """An argument or option is invalid."""


class DataError(VoxkernError, ValueError):
    """The pixels cannot be used: NaN, a flat image, an empty mask or no overlap."""


class NoDeviceError(VoxkernError, RuntimeError):
    """No device matches the request."""


class OutOfMemoryError(VoxkernError, MemoryError):
    """Out of host or device memory, or over the budget."""


class DeviceError(VoxkernError, RuntimeError):
    """The driver reported a failure."""


class CompileError(VoxkernError, ValueError):
    """A kernel did not compile. The message holds the build log."""


class BusyError(VoxkernError, BufferError):
    """The access conflicts with an array or tensor that shares the pixels."""


class UnwrittenError(VoxkernError, ValueError):
    """The call would read pixels that were never written."""


class UnsupportedError(VoxkernError, NotImplementedError):
    """The device or this build lacks a feature."""


class FileError(VoxkernError, OSError):
    """A file cannot be opened, read or written."""


class FormatError(VoxkernError, ValueError):
    """A file's contents are invalid or truncated."""


class ForkedError(VoxkernError, RuntimeError):
    """Called in a child forked after a device was used. Start workers with "spawn"."""


class VoxkernWarning(UserWarning):
    """A call succeeded, but lost or guessed something."""
