"""The public headers, in the form that cffi parses."""

import re
import subprocess
from pathlib import Path


def includes(folder: str) -> str:
    """C source that includes them all."""
    names = sorted(path.name for path in Path(folder, "voxkern").glob("*.h"))
    return "".join(f"#include <voxkern/{name}>\n" for name in names)


def preprocess(folder: str, compiler: str, *flags: str) -> str:
    command = [compiler, "-E", *flags, f"-I{folder}", "-x", "c", "-"]
    return subprocess.check_output(command, input=includes(folder), text=True)


def declarations(folder: str, compiler: str) -> str:
    """Our own part of the preprocessor's output, which its line markers tell from the system's."""
    text = preprocess(folder, compiler, "-D__attribute__(x)=")
    parts = re.split(r'^# \d+ "(.*)".*$', text, flags=re.MULTILINE)
    ours = Path(folder, "voxkern").resolve()
    files = zip(parts[1::2], parts[2::2], strict=True)
    return "".join(body for path, body in files if Path(path).resolve().is_relative_to(ours))
