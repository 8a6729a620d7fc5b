"""Python reaches everything that C does: each function, and each field of the options."""

import ast
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import voxkern
from voxkern._native import ffi, lib

NO_MEANING_IN_PYTHON = {
    "NumPy does this to a 4x4 matrix": [
        "vxk_transform_identity",
        "vxk_transform_compose",
        "vxk_transform_invert",
        "vxk_transform_point",
    ],
    "a dtype knows this": ["vxk_type_size", "vxk_type_name"],
    "Python's enums are their names": ["vxk_backend_name"],
    "np.array(image) copies from a map": ["vxk_image_get_pixels"],
    "Scan takes np.linspace's angles": ["vxk_scan_create_orbit"],
    "describe_transform_file gives the format too": ["vxk_identify_transform"],
    "Python's callbacks raise and warn": ["vxk_set_error", "vxk_log"],
    "a ThreadPoolExecutor makes Kernels side by side": ["vxk_compile_ahead"],
    "Python counts the references to the one handle": ["vxk_field_retain", "vxk_series_retain"],
    "Python rebinds a name to another Image; these serve C++ objects whose identity must last": [
        "vxk_image_graft",
        "vxk_image_replace_memory",
    ],
    "the garbage collector decides when an Image goes; a Fence tells that its work has ended": [
        "vxk_image_release_async"
    ],
    "write_file takes what Python has formatted": [
        "vxk_output_create",
        "vxk_output_write",
        "vxk_output_printf",
        "vxk_output_commit",
        "vxk_output_release",
    ],
}
FIELDS_WITH_NO_MEANING = {
    "a closure carries a callback's state": r"\w+\.user",
    "counters() reads every field, by the names that cffi lists": r"vxk_counters\..*",
}


@cache
def modules():
    paths = Path(voxkern.__file__).parent.rglob("*.py")
    return [list(ast.walk(ast.parse(path.read_text()))) for path in paths]


def words_of(nodes):
    """What a module names in its code, which leaves out comments and prose."""
    return (
        {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        | {node.arg for node in nodes if isinstance(node, ast.keyword)}
        | {node.value for node in nodes if isinstance(node, ast.Constant)}
    )


def test_every_function_is_used_or_has_no_meaning():
    exported = {name for name in dir(lib) if name.startswith("vxk_")}
    used = exported & set().union(*map(words_of, modules()))
    excused = {name for names in NO_MEANING_IN_PYTHON.values() for name in names}
    assert len(exported) > 200
    assert sorted(exported - used - excused) == [], "bind these, or list them with the reason"
    assert sorted(excused - (exported - used)) == [], "these need no excuse any more"


def sized_structs():
    """Those of options and results. cffi aborts if it is asked for the fields of an opaque one."""
    for name in ffi.list_types()[0]:
        with suppress(ffi.error, TypeError):
            ffi.sizeof(name)
            if ffi.typeof(name).kind == "struct":
                fields = [field for field, _ in ffi.typeof(name).fields]
                if fields[0] == "struct_size":
                    yield name, [field for field in fields[1:] if not field.startswith("reserved")]


def test_every_field_of_an_option_or_a_result_is_named():
    named = set().union(*map(words_of, modules()))
    fields = [(name, field) for name, fields in sized_structs() for field in fields]
    unused = [f"{name}.{field}" for name, field in fields if field not in named]
    assert len(fields) > 200
    excused = "|".join(FIELDS_WITH_NO_MEANING.values())
    assert [field for field in unused if not re.fullmatch(excused, field)] == []
