"""An ordinary user installs each wheel into a clean virtual environment, and uses it."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, read_tree, write_tree
from http_mock import WebMock
from images import tiny

WORK = ROOT / "build/manylinux"
SYSROOT = WORK / "toolchain/x86_64-conda-linux-gnu/sysroot/lib64"
RUNTIME = ["libstdc++.so.6", "libgcc_s.so.1"]
NOBODY = 65534
# ctypes' find_library would also find the CUDA Toolkit's stub, which is only for linking.
HAS_DRIVER = "libcuda.so.1" in subprocess.getoutput("/sbin/ldconfig -p")
KINDS = {"jpg": "JPEG", "png": "PNG", "webp": "WEBP", "gif": "GIF", "tiff": "TIFF", "bmp": "BMP"}
LOAD = """
import shardpack
loader = shardpack.Loader("ds", 3, decode=shardpack.Resize(8))
assert [batch["image"].shape for batch in loader] == [(3, 8, 8, 3)] * 2
assert shardpack.check("ds")["ok"]
assert len(shardpack.Dataset("ds", where="cls < '[2]'->>0 and sqrt(width) > 0")) == 2
try:
    shardpack.Dataset("missing")
    raise AssertionError
except shardpack.Error:
    pass
assert "manylinux/toolchain/lib/" not in open("/proc/self/maps").read()
"""
PARQUET = """
import shardpack
samples = list(shardpack.Dataset("parquet"))
assert len(samples) == 6
assert samples == list(shardpack.Dataset("ds"))
"""
PYARROW = """
import glob, pyarrow.parquet
assert pyarrow.parquet.read_table(glob.glob("parquet/*.parquet")).num_rows == 6
"""
NVJPEG = """
import shardpack
shardpack._native.load_nvjpeg()
print(open("/proc/self/maps").read())
"""
TORCH = """
import torch
assert torch.nn.Conv2d(3, 4, 3)(torch.ones(1, 3, 8, 8)).shape == (1, 4, 6, 6)
try:
    torch.ones(2) @ torch.ones(3)
    raise AssertionError
except RuntimeError:
    pass
"""


class User:
    """Has a home folder outside the checkout. When the tests run as root, this is `nobody`."""

    def __init__(self, home):
        self.home = home
        is_root = os.geteuid() == 0
        self.ids = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if is_root else {}
        if is_root:
            os.chown(home, NOBODY, NOBODY)

    def run(self, *command, expect=0):
        result = subprocess.run(
            command,
            cwd=self.home,
            env={"HOME": str(self.home), "PATH": f"{self.home}/venv/bin:/usr/bin:/bin"},
            capture_output=True,
            text=True,
            check=False,
            **self.ids,
        )
        assert result.returncode == expect, result.stdout + result.stderr
        return result

    def report(self, *command, expect=0):
        return json.loads(self.run(*command, "--json", "--quiet", expect=expect).stdout)

    def install(self, requirement):
        """The caller downloads the files, because only the caller may have pip's settings."""
        download = [self.home / "python/bin/python", "-m", "pip", "download", "--quiet"]
        subprocess.run([*download, "--dest", "downloads", requirement], cwd=self.home, check=True)
        self.run("pip", "install", "--no-compile", "--no-index", "-f", "downloads", requirement)


@pytest.fixture(scope="session")
def user(version, wheel):
    with tempfile.TemporaryDirectory() as home:
        user = User(Path(home))
        # A copy, because other users may not be allowed into the checkout.
        subprocess.run(["cp", "-a", WORK / f"python{version}", user.home / "python"], check=True)
        shutil.copy(wheel, home)
        user.run("python/bin/python", "-m", "venv", "venv")
        user.install(wheel.name)
        photos = {f"{end[0]}/{end}.{end}": tiny(kind) for end, kind in KINDS.items()}
        write_tree(user.home / "photos", photos)
        user.run("shardpack", "pack", "photos", "-o", "ds", "--labels=dirs")
        yield user


@pytest.fixture
def with_parquet(user, wheel):
    if not list(user.home.glob("venv/lib/*/site-packages/pyarrow")):
        user.install(f"{wheel.name}[parquet]")
    user.run("shardpack", "convert", "ds", "-o", "parquet", "--to=parquet", "--overwrite")
    return user


def test_the_tools_and_the_loader_work_with_only_numpy(user):
    installed = json.loads(user.run("pip", "list", "--format=json").stdout)
    assert {it["name"] for it in installed} - {"pip", "setuptools"} == {"numpy", "shardpack"}
    if user.ids:
        user.run("ls", WORK / "toolchain/lib", expect=2)
    assert user.report("shardcheck", "ds")["samples"] == 6
    assert user.report("shardbench", "ds")["samples"] >= 6
    user.run("python", "-c", LOAD)


def test_the_wheel_has_the_version_of_its_tools(user, wheel):
    assert user.run("shardpack", "--version").stdout.split() == wheel.name.split("-")[:2]


def test_archives_are_read_and_images_are_resized(user):
    shutil.make_archive(user.home / "photos", "xztar", user.home / "photos")
    options = ["--labels=dirs", "--resize=4"]
    assert user.report("shardpack", "pack", "photos.tar.xz", "-o", "xz", *options)["samples"] == 6
    assert user.report("shardcheck", "xz")["ok"]


def test_a_dataset_is_read_from_a_web_server(user):
    user.run("shardpack", "pack", "photos", "-o", "served")
    with WebMock(read_tree(user.home / "served")) as web:
        assert user.report("shardcheck", web.address)["samples"] == 6
        user.run("python", "-c", f"import shardpack; shardpack.Dataset({web.address!r})[5]")


def test_avif_is_decoded(user):
    write_tree(user.home / "avif", {"a.avif": tiny("AVIF")})
    result = user.report("shardpack", "pack", "avif", "-o", "from-avif", "--resize=4")
    assert result["images"]["rewritten"] == 1


def test_the_types_are_installed(user):
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", "venv/bin/python"]
    subprocess.run([*mypy, "-c", LOAD], cwd=user.home, check=True)


def test_the_cuda_extra_brings_an_nvjpeg_that_the_module_finds(user, wheel):
    user.install(f"{wheel.name}[cuda]")
    (library,) = user.home.glob("venv/lib/python3.??/site-packages/nvidia/**/libnvjpeg.so.*")
    assert str(library.resolve()) in user.run("python", "-c", NVJPEG).stdout
    user.run("pip", "uninstall", "--yes", "nvidia-nvjpeg")


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has NVIDIA's driver")
def test_without_a_driver_the_loader_says_so(user):
    load = 'import shardpack as s; s.Loader("ds", 3, decode=s.Resize(8), device="cuda")'
    assert re.search(
        "UsageError.*no NVIDIA driver", user.run("python", "-c", load, expect=1).stderr
    )


def test_without_pyarrow_the_error_gives_a_command_that_works(user):
    user.run("pip", "uninstall", "--yes", "pyarrow")
    convert = ["shardpack", "convert", "ds", "-o", "advised", "--to=parquet"]
    user.install(re.search('Run: pip install "(.*)"', user.report(*convert, expect=2)["error"])[1])
    assert user.report(*convert)["samples"] == 6
    user.run("pip", "uninstall", "--yes", "pyarrow")


def test_the_tools_read_parquet(with_parquet):
    assert with_parquet.report("shardcheck", "parquet")["samples"] == 6
    assert with_parquet.report("shardbench", "parquet")["samples"] >= 6
    # Arrow throws an exception here, which our component must catch.
    write_tree(with_parquet.home, {"damaged.parquet": b"PAR1 not a footer \4\0\0\0PAR1"})
    assert with_parquet.report("shardcheck", "damaged.parquet", expect=1)["ok"] is False


@pytest.mark.parametrize("parts", [(PARQUET, PYARROW), (PYARROW, PARQUET)], ids=["first", "last"])
def test_the_module_shares_a_process_with_pyarrow(with_parquet, parts):
    with_parquet.run("python", "-c", "".join(parts) + LOAD)


def test_the_wheel_runs_on_glibc_2_28_with_the_oldest_libstdcxx(with_parquet):
    """Loads the module and starts the tools with the dynamic linker and libraries of 2018."""
    home = with_parquet.home
    subprocess.run(["cp", "-a", SYSROOT, home / "old"], check=True)
    runtime = [shutil.copy(WORK / "old-runtime/lib" / name, home / "old") for name in RUNTIME]
    old = ["env", f"LD_PRELOAD={' '.join(runtime)}", "old/ld-2.28.so", "--library-path", "old"]
    (tools,) = home.glob("venv/lib/python3.??/site-packages/shardpack/bin")
    with_parquet.run(*old, tools / "shardpack", "pack", "photos", "-o", "on-old", "--resize=4")
    for tool in ("shardcheck", "shardbench"):
        assert with_parquet.report(*old, tools / tool, "on-old")["samples"] >= 6
    check = "import os; assert os.confstr('CS_GNU_LIBC_VERSION') == 'glibc 2.28'\n"
    unset = "del os.environ['LD_PRELOAD']\n"  # the tools that Python starts use this system
    with_parquet.run(*old, "venv/bin/python", "-c", check + unset + LOAD + PARQUET + PYARROW)


@pytest.mark.parametrize("version", ["3.13"], indirect=True)
def test_each_supported_pyarrow_works_and_an_older_one_is_explained(user):
    convert = ["shardpack", "convert", "ds", "-o", "parquet", "--to=parquet", "--overwrite"]
    components = user.home.glob("venv/lib/python3.??/site-packages/shardpack/lib/*arrow*")
    majors = sorted(int(path.suffix[1:]) // 100 for path in components)
    user.install(f"pyarrow=={majors[0] - 1}.*")
    assert f"does not support version {majors[0] - 1}.0" in user.report(*convert, expect=2)["error"]
    for major in majors:
        user.install(f"pyarrow=={major}.*")
        user.run(*convert)
        user.run("python", "-c", PARQUET + PYARROW)


@pytest.mark.parametrize("version", ["3.11"], indirect=True)
@pytest.mark.parametrize("parts", [(LOAD, TORCH), (TORCH, LOAD)], ids=["first", "last"])
def test_the_module_shares_a_process_with_pytorch(with_parquet, parts):
    python = ROOT / "build/readers/bin/python"
    if not python.exists():
        pytest.skip("PyTorch is not installed. Run ./dev interop first")
    environment = {"PYTHONPATH": f"{with_parquet.home}/venv/lib/python3.11/site-packages"}
    command = [python, "-B", "-c", "".join(parts) + PARQUET + PYARROW]
    subprocess.run(command, cwd=with_parquet.home, env=environment, check=True)
