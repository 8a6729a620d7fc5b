"""Runs the fenced blocks of a page of the manual, in order, as its reader would.

    sh, python        are run
    c, cpp, cmake     are saved under the name in their first line, which is a comment
    text              is what the block before it prints, but for the numbers and their units

Indented blocks are not run.
"""

import os
import re
import subprocess
import sys

RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def without_numbers(line):
    return " ".join(re.sub(r"-?\d[\d.e+-]*( [mun]m\b)?", "#", line).split())


def run_page(page, folder, home):
    """Returns all that the blocks printed. `home` has voxkern installed in its .local."""
    path = os.pathsep.join([str(home / ".local/bin"), os.environ["PATH"]])
    environment = os.environ | {"HOME": str(home), "PATH": path}
    printed = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S):
        if language in RUNNERS:
            done = subprocess.run(
                [*RUNNERS[language], block],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert done.returncode == 0, f"{block}\n{done.stdout}"
            assert "warning" not in done.stdout.lower(), f"{block}\n{done.stdout}"
            printed.append(done.stdout)
        elif language == "text":
            lines = [without_numbers(line) for line in printed[-1].splitlines()]
            for line in block.splitlines():
                assert without_numbers(line) in lines, printed[-1]
        else:
            assert language in ("c", "cpp", "cmake"), f"{page.name} has a block of '{language}'"
            (folder / block.split()[1]).write_text(block)
    return "".join(printed)
