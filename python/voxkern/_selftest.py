"""Checking a device against known answers."""

from dataclasses import dataclass
from typing import Any

from ._calls import check, text
from ._context import Context
from ._native import ffi, lib
from ._operation import Operation


@dataclass(frozen=True)
class Check:
    """One check of `selftest`."""

    family: str
    """Such as "resample"."""
    name: str
    """Such as "nearest"."""
    passed: bool
    """Whether it ran, and `error` is within `tolerance`."""
    error: float
    """The largest difference from the known answer; infinite for a NaN."""
    tolerance: float
    """The largest error that passes."""
    failure: str | None
    """Why it could not run, such as a build log; or None."""


def on_check(user: Any, c: Any) -> None:
    failure = text(c.failure) if c.failure else None
    outcome = Check(text(c.family), text(c.name), bool(c.passed), c.error, c.tolerance, failure)
    ffi.from_handle(user).append(outcome)


ffi.def_extern()(on_check)


def selftest(*, context: Context | None = None) -> list[Check]:
    """Runs each family of operations, and raises DeviceError, naming them, if any check fails."""
    checks: list[Check] = []
    user = ffi.new_handle(checks)
    with Operation(context) as op:
        check(lib.vxk_selftest(op.ctx, lib.on_check, user))
    return checks
