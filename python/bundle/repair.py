"""Makes a wheel that needs nothing of the system but an OpenCL driver, from one that pip built.

Usage: repair.py WHEEL OUTPUT_FOLDER

auditwheel copies in the libraries that the wheel links. This adds their licences, and fails if one
is not listed in licences.txt.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMON_LICENCES = Path("/usr/share/common-licenses")
# What stand_ins.c replaces, with the versions of their symbols.
STAND_INS = {
    "libjbig.so.0": "",
    "libcurl.so.4": "CURL_OPENSSL_4",
    "libcurl-gnutls.so.4": "CURL_GNUTLS_3",
}
COMPILED_IN = ("libdlpack-dev", "libvkfft-dev", "libxxhash-dev")  # They are only headers.
PREFACE = """\
This wheel holds the libraries below, as the Debian or Ubuntu release that built it has them.
Only their file names and search paths were changed. Each folder here has a package's copyright
notice, and common-licenses/ has the texts that the notices refer to. A notice covers the whole
source package, and so may name the GPL for tools that are not in this wheel.

`apt-get source NAME=VERSION` gives a library's source. To use another build of one, replace its
file in voxkern.libs/. The files named libjbig and libcurl there are voxkern's own, and hold no code
of those libraries.

This software is based in part on the work of the Independent JPEG Group.
"""


def run(*command: str | Path, **variables: str) -> str:
    # auditwheel runs patchelf, which pip put beside this Python.
    variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return subprocess.check_output(command, text=True, env=os.environ | variables)


def package_of(library: str) -> str:
    """The installed package that has a library of this file name."""
    owners = run("dpkg-query", "--search", f"*/lib*/{library}")
    return owners.split(": ")[0]


def allowed_licences() -> dict[str, str]:
    lines = (HERE / "licences.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if not line.startswith("#"))


def copy_notice(package: str, source: str, folder: Path) -> None:
    notice = Path("/usr/share/doc", package.partition(":")[0], "copyright")
    (folder / source).mkdir(exist_ok=True)
    shutil.copy(notice, folder / source)
    cited = set(re.findall(r"common-licenses/([\w.-]*\w)", notice.read_text(errors="replace")))
    for text in COMMON_LICENCES.iterdir():
        if text.name in cited:
            shutil.copy(text, folder / COMMON_LICENCES.name)


def add_notices(tree: Path) -> None:
    files = defaultdict(list, {package: ["compiled in"] for package in COMPILED_IN})
    for library in sorted((tree / "voxkern.libs").iterdir()):
        original = re.sub(r"-[0-9a-f]{8}\.", ".", library.name, count=1)
        if original not in STAND_INS:
            files[package_of(original)].append(library.name)

    (metadata,) = tree.glob("*.dist-info")
    folder, licences, entries = metadata / "licenses", allowed_licences(), []
    (folder / COMMON_LICENCES.name).mkdir(parents=True)
    for package, names in files.items():
        fields = "${source:Package} ${source:Version}"
        source, version = run("dpkg-query", "--show", "--showformat", fields, package).split()
        if source not in licences:
            sys.exit(
                f"{names[0]} is from the source package {source}, which licences.txt does not "
                "list; read its copyright file, and list it unless the library is under the GPL"
            )
        copy_notice(package, source, folder)
        entries.append(f"\n{source}={version}: {licences[source]}\n    {', '.join(names)}\n")
    (folder / "NOTICE").write_text(PREFACE + "".join(sorted(entries)))


def build_stand_ins(folder: Path) -> None:
    for soname, version in STAND_INS.items():
        script = folder / f"{soname}.map"
        script.write_text(f"{version} {{ global: *; }};")
        flags = "-shared", "-fPIC", "-s", f"-Wl,-soname,{soname},--version-script,{script}"
        run("cc", *flags, HERE / "stand_ins.c", "-o", folder / soname)


def check_links(tree: Path) -> None:
    """Another release's libraries may want more of a stand-in than it has."""
    for module in (tree / "voxkern/voxkern-modules").iterdir():
        if missing := re.findall(r".*(?:undefined symbol|not found).*", run("ldd", "-r", module)):
            sys.exit("\n".join([f"{module.name} would not load:", *missing]))


def main(wheel: str, output: str) -> None:
    python = sys.executable, "-m"
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        build_stand_ins(work)
        repair = "auditwheel", "repair", "--zip-compression-level=0", "--wheel-dir", work, wheel
        run(*python, *repair, LD_LIBRARY_PATH=name)
        run(*python, "wheel", "unpack", "--dest", work / "tree", *work.glob("*.whl"))
        (tree,) = (work / "tree").iterdir()
        check_links(tree)
        add_notices(tree)
        run(*python, "wheel", "pack", "--dest-dir", output, tree)


if __name__ == "__main__":
    main(*sys.argv[1:])
