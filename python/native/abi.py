"""Prints the C ABI, one fact on each line, so that an addition changes no existing line.

Usage: abi.py INCLUDE_FOLDER LIBRARY...

It reads the headers, because debug information would miss the enums that fields hold as int32_t.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cffi

from headers import declarations, preprocess


def exports(library: str) -> tuple[str, list[str]]:
    """The soname, and the symbols."""
    header = subprocess.check_output(["objdump", "-p", library], text=True)
    symbols = subprocess.check_output(["nm", "-DP", "--defined-only", library], text=True)
    (soname,) = re.findall(r"SONAME\s+(\S+)", header)
    return soname, sorted(line.split()[0] for line in symbols.splitlines())


def functions(ffi: Any, libraries: list[str]) -> Iterator[str]:
    missing = {name for name in dir(ffi.dlopen(None)) if name.startswith("vxk_")}
    for library in libraries:
        opened, (soname, names) = ffi.dlopen(library), exports(library)
        for name in names:
            if name not in missing:
                sys.exit(f"{soname} exports {name}, which is in no header or in another library")
            missing.remove(name)
            yield f"{soname} {name}: {ffi.typeof(getattr(opened, name)).cname}"
    if missing:
        sys.exit(f"declared, but not exported: {', '.join(sorted(missing))}")


def types(ffi: Any) -> Iterator[str]:
    for name in ffi.list_types()[0]:
        ctype = ffi.typeof(name)
        if ctype.kind == "enum":
            yield from (f"{name} {key} = {value}" for key, value in ctype.relements.items())
        elif ctype.kind in ("struct", "union") and ctype.fields:
            if ctype.fields[0][0] != "struct_size":  # Those that state their size may grow.
                yield f"{name} has {ffi.sizeof(ctype)} bytes"
            yield from (f"{name}.{key} at {f.offset}: {f.type.cname}" for key, f in ctype.fields)


def kernel_types() -> Iterator[str]:
    """Users' kernels take a vxk_layout, and may read its fields."""
    header = Path(__file__).resolve().parents[2] / "kernels_cl/dialect/layout.h"
    ffi = cffi.FFI()
    ffi.cdef(subprocess.check_output(["cc", "-E", "-P", header], text=True))
    return types(ffi)


def main(folder: str, *libraries: str) -> None:
    ffi = cffi.FFI()
    ffi.cdef(declarations(folder, "cc"))
    limits = re.findall(r"^#define (VXK_\w+ [(\d].*)", preprocess(folder, "cc", "-dM"), re.M)
    print("# The ABI on 64-bit Linux. Written by `scripts/abi update`.")
    print(*functions(ffi, list(libraries)), *types(ffi), *kernel_types(), *sorted(limits), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
