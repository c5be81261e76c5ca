"""What each wheel contains, and what it expects of the system."""

import email
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

# The libraries and the newest symbol versions that manylinux_2_28 promises.
SYSTEM = r"(ld-linux-x86-64|lib(c|m|dl|pthread|resolv|rt|stdc\+\+|gcc_s|z))\.so\.\d"
NEWEST = {
    "GLIBC": (2, 28),
    "GLIBCXX": (3, 4, 24),
    "CXXABI": (1, 3, 11),
    "GCC": (7, 0, 0),
    "ZLIB": (1, 2, 9),
}
# The packages whose names do not contain the name of their library.
PACKAGES = {
    "bz2": "bzip2",
    "com_err": "krb5",
    "crypto": "openssl",
    "gssapi_krb5": "krb5",
    "isal": "isa-l",
    "k5crypto": "krb5",
    "krb5support": "krb5",
    "png16": "libpng",
    "sharpyuv": "libwebp",
    "sqlite3": "libsqlite",
    "webpdemux": "libwebp",
    "webpmux": "libwebp",
}


@pytest.fixture(scope="session")
def unpacked(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="session")
def binaries(unpacked):
    """What readelf prints about each program and library."""
    files = [path for path in unpacked.rglob("*") if path.is_file()]
    command = ["readelf", "--wide", "--dynamic", "--version-info"]
    found = {
        path: subprocess.check_output([*command, path], text=True)
        for path in files
        if path.read_bytes().startswith(b"\x7fELF")
    }
    assert {"shardpack", "shardcheck", "shardbench"} < {path.name for path in found}
    return found


def test_the_wheel_is_under_40_mb(wheel):
    assert wheel.stat().st_size < 40_000_000


def test_no_symbol_is_newer_than_the_policy_allows(binaries):
    seen = set()
    for path, text in binaries.items():
        needs = text.partition("Version needs section")[2]
        for family, number in re.findall(rf"Name: ({'|'.join(NEWEST)})_(\S+)", needs):
            assert tuple(map(int, number.split("."))) <= NEWEST[family], (path.name, family)
            seen.add(family)
    assert {"GLIBC", "GLIBCXX", "CXXABI"} <= seen


def test_every_library_is_in_the_wheel_or_in_every_system(binaries):
    bundled = {path.name for path in binaries}
    for path, text in binaries.items():
        for needed in set(re.findall(r"Shared library: \[(.*)\]", text)) - bundled:
            is_arrow = re.fullmatch(rf"lib(arrow|parquet)\.so{path.suffix}", needed)
            assert is_arrow or re.fullmatch(SYSTEM, needed), (path.name, needed)
        for search_path in re.findall(r"Library r\w*path: \[(.*)\]", text):
            assert all(folder.startswith("$ORIGIN") for folder in search_path.split(":")), path
    assert not [name for name in bundled if name.startswith(("libstdc++", "libgcc_s"))]


def test_every_library_has_its_licence_and_none_is_only_under_the_gpl(unpacked):
    (licences,) = unpacked.glob("*.dist-info/licenses")
    assert "MIT" in (licences / "LICENSE").read_text()
    listing = (licences / "third-party/README.txt").read_text()
    listed = dict(re.findall(r"^(\S+) \(.*?\): (.*)", listing, re.MULTILINE))
    libraries = [re.match(r"lib(\w+)", path.name)[1].lower() for path in unpacked.glob("*.libs/*")]
    assert {"archive", "jpeg", "tbb"} < set(libraries)
    libraries.remove("shard_no_encoders")  # our own
    for name in [*libraries, "boost", "cli11", "nanobind", "nlohmann", "pugixml", "yaml-cpp"]:
        assert any(PACKAGES.get(name, name) in package for package in listed), name
    assert "cuda-runtime" in listed
    for package, licence in listed.items():
        files = filter(Path.is_file, (licences / "third-party" / package).rglob("*"))
        texts = [path for path in files if "recipe" not in path.parts]
        assert sum(path.stat().st_size for path in texts) > 500, package
        assert "GPL" not in licence or re.search("LGPL|exception", licence), package


def test_the_parquet_extra_allows_exactly_the_versions_that_have_a_component(unpacked):
    (metadata,) = unpacked.glob("*.dist-info/METADATA")
    requirements = email.message_from_bytes(metadata.read_bytes()).get_all("Requires-Dist")
    (pyarrow,) = (it for it in map(Requirement, requirements) if it.name == "pyarrow")
    assert pyarrow.marker.evaluate({"extra": "parquet"})
    assert not pyarrow.marker.evaluate({"extra": ""})
    allowed = {100 * major for major in range(1, 100) if f"{major}.0.0" in pyarrow.specifier}
    assert {int(path.suffix[1:]) for path in unpacked.glob("shardpack/lib/*arrow*")} == allowed


def test_the_module_and_shardbench_have_the_gpu_path(unpacked):
    (module,) = unpacked.glob("shardpack/_native.*.so")
    for path in (module, unpacked / "shardpack/bin/shardbench"):
        content = path.read_bytes()
        assert b".nv_fatbin" in content  # the kernels
        assert b"nvjpegDecodeBatched" in content


def test_avif_has_its_decoder_and_no_encoder(binaries):
    names = {re.split(r"[-.]", path.name)[0] for path in binaries}
    assert {"libshard_avif", "libavif", "libdav1d"} < names
    assert names.isdisjoint({"libaom", "librav1e", "libSvtAv1Enc"})
