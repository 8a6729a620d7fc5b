"""Makes `help()` show the docstrings below a class's fields, which Python itself discards."""

import ast
import dataclasses
import inspect
import itertools
import textwrap
from collections.abc import Iterable, Iterator


def _explained_fields(cls: type) -> Iterator[tuple[str, str]]:
    try:
        (definition,) = ast.parse(inspect.getsource(cls)).body
    except OSError:  # A frozen program has no source.
        return
    for statement, following in itertools.pairwise(ast.iter_child_nodes(definition)):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                yield name, " ".join(text.split())


class _DocWithFields:
    """Stands for a class's `__doc__`, so that an import need not parse any source."""

    def __init__(self, cls: type) -> None:
        self._cls, self._summary = cls, inspect.cleandoc(cls.__doc__ or "")

    def __get__(self, instance: object, owner: type | None = None) -> str:
        own = [c for c in reversed(self._cls.__mro__) if c.__module__.startswith("voxkern.")]
        lines = [
            textwrap.fill(f"{name}: {text}", 96, initial_indent="    ", subsequent_indent=" " * 8)
            for cls in own
            for name, text in _explained_fields(cls)
        ]
        return "\n".join([self._summary, "", "Attributes:", *lines])


def show_fields_in_help(objects: Iterable[object]) -> None:
    """For each of them that is a dataclass or a named tuple."""
    for cls in objects:
        if isinstance(cls, type) and (dataclasses.is_dataclass(cls) or issubclass(cls, tuple)):
            cls.__doc__ = _DocWithFields(cls)  # type: ignore[assignment]
