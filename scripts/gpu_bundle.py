"""Gathers the tools, the Python package, the GPU tests and their libraries for any GPU host.

Usage: gpu_bundle.py BUILD_FOLDER NVIDIA_WHEELS_FOLDER OUTPUT_FOLDER
"""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAX_BYTES = 60_000_000
PROGRAMS = [
    "bin/shardpack",
    "bin/shardcheck",
    "bin/shardbench",
    "samples/make_demo_images",
    "tests/gpu/gpu_tests",
    "bench/gpu/gpu_speed",
]
TOOLS = ["shardpack", "shardcheck", "shardbench"]
SCRIPTS = ROOT / "bench/gpu"
MODULE = "_native.cpython-312-{}-linux-gnu.so"
# Apart from the others, since a Python process must share the host's with PyTorch.
CXX_RUNTIME = ["libstdc++.so.6", "libgcc_s.so.1"]
# These must match their dynamic loader. Our programs need only some, but the driver needs the rest.
GLIBC = ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def libraries_of(files: list[Path]) -> dict[str, Path]:
    paths = map(Path, re.findall(r"(/\S+) \(0x", output_of("ldd", *files)))
    return {path.name: path for path in paths}


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def write_fake_libxml2(libarchive: Path, target: Path) -> None:
    """Replaces libxml2, which is 35 MB with ICU and is used only for libarchive's xar format.

    We never enable xar. The dynamic loader still needs every function that libarchive imports, with
    its symbol version, so each one is defined here and aborts if called.
    """
    imports = defaultdict(list)
    for name, version in re.findall(r"(\w+)@(LIBXML2\S+)", output_of("nm", "-Du", libarchive)):
        imports[version].append(name)
    code = [f"void {name}() {{ __builtin_abort(); }}" for name in chain(*imports.values())]
    script = [f"{version} {{ {'; '.join(names)}; }};" for version, names in imports.items()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "xml.c").write_text("\n".join(code))
        Path(folder, "xml.map").write_text("\n".join(script))
        options = ["-shared", "-fPIC", f"-Wl,--version-script={folder}/xml.map"]
        output_of("cc", *options, f"{folder}/xml.c", "-o", target)


def add_libraries(users: list[Path], wheels: Path, bundle: Path) -> None:
    loaded = [*wheels.rglob("libnvjpeg.so.*"), *wheels.rglob("libcufile.so.*")]
    libraries = libraries_of(users + loaded)
    libraries |= {name: libraries["libc.so.6"].with_name(name) for name in GLIBC}
    folders = dict.fromkeys(GLIBC, "glibc") | dict.fromkeys(CXX_RUNTIME, "libstdc++")
    for name, path in libraries.items():
        if name.startswith("ld-linux"):
            copy(path, bundle / "glibc/ld.so")
        elif not name.startswith("libicu"):
            copy(path, bundle / folders.get(name, "lib") / name)
    for libxml2 in (bundle / "lib").glob("libxml2.so.*"):
        write_fake_libxml2(next((bundle / "lib").glob("libarchive.so.*")), libxml2)
    # nvJPEG lies where its wheel would put it, so that the package finds it as it does for users.
    for path in loaded:
        folder = "python/nvidia/cu13/lib" if "nvjpeg" in path.name else "lib"
        copy(path, bundle / folder / path.name)


def add_package(module: Path, package: Path) -> None:
    for source in (ROOT / "python/shardpack").glob("*.py"):
        copy(source, package / source.name)
    copy(module, package / MODULE.format(platform.machine()))
    (package / "bin").mkdir()
    for tool in TOOLS:  # not links, which scp would replace with copies
        script = package / "bin" / tool
        script.write_text(f'#!/bin/sh\nexec "${{0%/*}}/../../../bin/{tool}" "$@"\n')
        script.chmod(0o755)


def add_scripts(build: Path, bundle: Path) -> None:
    for script in SCRIPTS.iterdir():
        if script.suffix in (".awk", ".py", ".sh") and script.stem not in ("launch", "run"):
            copy(script, bundle / "scripts" / script.name)
    copy(SCRIPTS / "run.sh", bundle / "run")
    copy(build / "bench/gpu/libstack_traces.so", bundle / "scripts/stack_traces.so")
    version = output_of(build / "bin/shardpack", "--version").strip()
    if shutil.which("git") and (ROOT / ".git").exists():
        version += ", " + output_of("git", "-C", ROOT, "describe", "--always", "--dirty").strip()
    (bundle / "version").write_text(version + "\n")


def main() -> int:
    build, wheels, bundle = map(Path, sys.argv[1:])
    shutil.rmtree(bundle, ignore_errors=True)
    programs = [build / name for name in PROGRAMS]
    for program in programs:
        copy(program, bundle / "libexec" / program.name)
        copy(SCRIPTS / "launch.sh", bundle / "bin" / program.name)
    module = build / "bench/gpu/libbundle_native.so"
    add_package(module, bundle / "python/shardpack")
    output_of("strip", *(bundle / "libexec").iterdir(), *bundle.glob("python/shardpack/*.so"))
    add_libraries(programs, wheels, bundle)  # the module needs no others
    add_scripts(build, bundle)
    copy(ROOT / "LICENSE", bundle / "licences/shardpack.txt")
    copy(next(wheels.rglob("License.txt")), bundle / "licences/nvidia.txt")
    shutil.copytree(ROOT / "tests/data/images", bundle / "images")

    size = sum(path.stat().st_size for path in bundle.rglob("*") if path.is_file())
    if size >= MAX_BYTES:
        print(f"{bundle} has {size:,} bytes, but the limit is {MAX_BYTES:,}", file=sys.stderr)
        return 1
    print(f"{bundle}: {size / 1e6:.1f} MB. Copy this folder to a GPU host and start ./run in it")
    return 0


if __name__ == "__main__":
    sys.exit(main())
