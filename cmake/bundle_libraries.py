"""Copies into an installation the conda libraries that it needs, with their licences.

Usage: bundle_libraries.py PREFIX, with the Python of the conda environment that built it.

auditwheel checks and tags the wheel afterwards. It cannot do this step, because it always takes
libstdc++, libgcc and zlib from the system, and it assumes that programs are in a Python package.
Each copy gets a private name, so that a third party's plugin or program can load the system's
version of the same library.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = Path(sys.prefix)
# These packages are compiled into the programs, so no shared library points to them.
LINKED_STATICALLY = re.compile(r"libarchive|libboost-headers|rapidjson|sysroot_.*")
# These symbol versions of libstdc++ are newer than those of manylinux_2_28.
NEWER_VERSIONS = re.compile(rb"(GLIBCXX_3\.4\.(2[5-9]|[3-9]\d)|CXXABI_1\.3\.(1[2-9]|[2-9]\d))\0")


def run(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_dynamic_elf(file: Path) -> bool:
    if not file.is_file() or file.is_symlink() or not file.read_bytes().startswith(b"\x7fELF"):
        return False
    return "(NEEDED)" in run("readelf", "--dynamic", file)


def conda_libraries(file: Path) -> dict[str, Path]:
    """Returns the environment's libraries that the file loads, by the name that it asks for."""
    listing = run("env", f"LD_LIBRARY_PATH={ENVIRONMENT}/lib", "ldd", file)
    found = {name: Path(path) for name, path in re.findall(r"(\S+) => (.*) \(0x", listing)}
    return {name: path for name, path in found.items() if path.is_relative_to(ENVIRONMENT)}


def private_name(name: str) -> str:
    return name.replace(".so", "-runbench.so", 1)


def link_to_copies(file: Path, names: list[str], search_path: list[Path]) -> None:
    # Only the bundled libstdc++ can supply these versions, so they get private names like the
    # library itself. auditwheel would take them for demands on the system's libstdc++.
    file.write_bytes(NEWER_VERSIONS.sub(lambda found: found[0].lower(), file.read_bytes()))
    renames = [word for name in names for word in ("--replace-needed", name, private_name(name))]
    run("patchelf", *renames, file)
    rpath = ":".join(f"$ORIGIN/{os.path.relpath(folder, file.parent)}" for folder in search_path)
    run("patchelf", "--force-rpath", "--set-rpath", rpath, file)


def copy_licences(libraries: list[Path], destination: Path) -> None:
    bundled = {str(path.resolve().relative_to(ENVIRONMENT.resolve())) for path in libraries}
    summary = []
    for record in sorted((ENVIRONMENT / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if bundled.isdisjoint(package["files"]) and not LINKED_STATICALLY.fullmatch(name):
            continue
        summary.append(f"{name} {package['version']}: {package['license']}\n")
        texts = [ENVIRONMENT / file for file in package["files"] if "share/licenses/" in file]
        unpacked = Path(package["extracted_package_dir"])
        if not unpacked.is_dir():
            sys.exit(
                f"The licence of {name} was in {unpacked}, which is gone. "
                f"Remove {ENVIRONMENT}, so that the next build installs it again."
            )
        texts += (unpacked / "info/licenses").rglob("*")
        for text in filter(Path.is_file, texts):
            (destination / name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, destination / name / text.name)
    (destination / "README.txt").write_text(
        "runbench includes these packages from conda-forge, which also publishes their sources.\n\n"
        + "".join(summary)
    )


def bundle(prefix: Path) -> None:
    programs = list(filter(is_dynamic_elf, prefix.rglob("*")))
    libraries = {name: path for file in programs for name, path in conda_libraries(file).items()}
    folder = prefix / "lib/runbench/libraries"
    folder.mkdir()
    for name, path in libraries.items():
        copy = folder / private_name(name)
        run("strip", "--strip-unneeded", "-o", copy, path)
        run("patchelf", "--set-soname", copy.name, copy)
        link_to_copies(copy, list(libraries), [folder])
    for file in programs:
        link_to_copies(file, list(libraries), [folder, prefix / "lib"])
    copy_licences(list(libraries.values()), prefix / "share/doc/runbench/licenses")


if __name__ == "__main__":
    bundle(Path(sys.argv[1]))
