"""Writes the C source of voxkern._native from the public headers.

Usage: generate.py OUTPUT INCLUDE_FOLDER COMPILER

cffi reads the preprocessed headers, and the compiler then checks its view of every struct.
"""

import sys
from pathlib import Path

import cffi

from headers import declarations, includes

GLUE = """
#define VXK_MAX_BINS ...
#define VXK_MAX_DEPTH ...
#define VXK_SHEPP_LOGAN_COUNT ...
extern void *const capsule_make_address;
extern void *const capsule_take_address;
extern "Python" int on_progress(void *, double);
extern "Python" int on_sart_progress(void *, const vxk_sart_state *);
extern "Python" int on_solver_progress(void *, const vxk_solver_state *);
extern "Python" void on_check(void *, const vxk_selftest_check *);
extern "Python" void on_release(void *);
extern "Python" void on_warning(void *, vxk_log_topic, const char *);
"""


def main(output: str, folder: str, compiler: str) -> None:
    ffi = cffi.FFI()
    ffi.cdef(declarations(folder, compiler) + GLUE)
    ffi.set_source("voxkern._native", includes(folder) + '#include "capsule.h"\n')
    ffi.emit_c_code(output)
    Path(output).touch()  # cffi leaves an unchanged file alone, which would then stay out of date.


if __name__ == "__main__":
    main(*sys.argv[1:])
