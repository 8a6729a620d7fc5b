"""help() explains every public name, and each field and member of a class."""

import dataclasses
import inspect
import pydoc
import re

import pytest

import voxkern
import voxkern.dask

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (voxkern, voxkern.stream, voxkern.interop, voxkern.dask)
    for name in module.__all__
}
CLASSES = [name for name, value in PUBLIC.items() if inspect.isclass(value)]


def field_names(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.name[0] != "_"]
    return list(getattr(cls, "_fields", ()))


def test_every_name_has_a_docstring():
    assert not [name for name, value in PUBLIC.items() if callable(value) and not value.__doc__]


@pytest.mark.parametrize("name", CLASSES)
def test_help_explains_each_field_and_member(name):
    cls = PUBLIC[name]
    shown = pydoc.plain(pydoc.render_doc(cls)).split("ethods defined here")[0]
    lacking = [f for f in field_names(cls) if not re.search(rf"^ \| +{f}: \S", shown, re.MULTILINE)]
    for member, value in inspect.getmembers(cls):
        is_code = (
            isinstance(value, property) or inspect.isfunction(value) or inspect.ismethod(value)
        )
        if is_code and member[0] != "_" and not inspect.getdoc(value):
            lacking.append(member)
    assert not lacking, f"put a docstring below each of these in {name}"


def test_help_on_a_result_gives_the_words_of_the_source():
    shown = pydoc.plain(pydoc.render_doc(voxkern.Repairs(1, 2, 3)))
    assert "How many pixels were replaced" in shown
    assert "zingers: Far too bright in one view." in shown
