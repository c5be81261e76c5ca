"""The files from `cmake --install` and from the Debian package work outside the checkout."""

import json
import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT, read_tree, write_tree
from http_mock import WebMock
from images import tiny

TOOLS = ["shardpack", "shardcheck", "shardbench"]
OUTSIDE_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(outside CXX)
find_package(shard 0.1 REQUIRED)
foreach(sample pack_folder check_dataset read_samples load_batches)
  add_executable(${sample} ${sample}.cpp)
  target_link_libraries(${sample} PRIVATE shard::shard)
endforeach()
"""


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


@pytest.fixture(scope="module", params=["install", "package"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    if request.param == "install":
        output_of("cmake", "--install", BUILD, "--prefix", folder / "usr")
    else:
        (package,) = (ROOT / "build/package").glob("*.deb")
        assert "libjpeg" in output_of("dpkg-deb", "--field", package, "Depends")
        output_of("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


@pytest.fixture
def photos(tmp_path):
    return write_tree(tmp_path / "photos", {"cat/a.jpg": tiny("JPEG"), "dog/b.jpg": tiny("JPEG")})


def test_the_tools_work(prefix, photos, tmp_path):
    output_of(prefix / "bin/shardpack", "pack", photos, "-o", tmp_path / "ds", "--quiet")
    for tool in TOOLS[1:]:
        found = output_of(prefix / "bin" / tool, "ds", "--json", "--quiet", cwd=tmp_path)
        assert json.loads(found)["samples"] >= 2


def test_the_tools_find_the_avif_component(prefix, tmp_path):
    source = write_tree(tmp_path / "avif", {"a.avif": tiny("AVIF")})
    found = output_of(prefix / "bin/shardcheck", source, "--json", "--quiet")
    assert json.loads(found)["findings"] == []


def test_the_tools_find_the_network_component(prefix, dataset):
    with WebMock(read_tree(dataset)) as web:
        found = output_of(prefix / "bin/shardcheck", web.address, "--json", "--quiet")
    assert json.loads(found)["samples"] == 24


def test_the_tools_and_the_package_say_how_to_get_parquet(prefix, photos, tmp_path):
    command = [prefix / "bin/shardpack", "pack", photos, "-o", tmp_path / "ds", "--to", "parquet"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    (package,) = (ROOT / "build/package").glob("*.deb")
    for text in (result.stderr, output_of("dpkg-deb", "--field", package, "Description")):
        assert re.search(r"pip install .WHEEL_FILE\[parquet\]", text)
    assert (prefix / "share/doc/shardpack/docs/guides/install.md").exists()


def test_an_outside_project_finds_the_library(prefix, photos, tmp_path):
    files = {path.name: path.read_bytes() for path in (ROOT / "samples").glob("*.cpp")}
    source = write_tree(tmp_path / "source", files | {"CMakeLists.txt": OUTSIDE_PROJECT.encode()})
    built = tmp_path / "built"
    output_of("cmake", "-S", source, "-B", built, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", built)
    output_of(built / "pack_folder", photos, tmp_path / "ds")
    output_of(built / "check_dataset", tmp_path / "ds")
    assert output_of(built / "read_samples", tmp_path / "ds").split()[::2] == ["cat", "dog"]
    for epochs in (1, 2):  # the second run resumes
        command = [built / "load_batches", tmp_path / "ds", tmp_path / "checkpoint", str(epochs)]
        (line,) = output_of(*command).splitlines()
        assert line.startswith(f"epoch {epochs - 1}: 2 images")


def test_the_library_exports_what_the_headers_declare_and_no_more(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include/shard").glob("*.h"))
    declaration = r"^ *(?:[\w:<>&*\[\] ]+ )?(\w+)\([^;{=]*(?:= \{\})?\)(?: const)?;"
    declared = set(re.findall(declaration, headers, re.MULTILINE))
    (library,) = prefix.rglob("libshard.so")
    symbols = output_of("nm", "-D", "-C", "--defined-only", "--format=just-symbols", library)
    functions = [name for name in symbols.splitlines() if not name.endswith(" for shard::Error")]
    assert {re.split(r"[(\[]", name)[0].split(":")[-1] for name in functions} == declared | {
        "~Error"
    }


@pytest.mark.parametrize("command", ["shardpack pack", "shardpack remove", *TOOLS])
def test_man_pages_have_every_flag(prefix, command):
    tool, *rest = command.split()
    page = prefix / f"share/man/man1/{tool}.1"
    text = output_of("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", page)
    flags = re.findall("--[a-z-]+", output_of(prefix / "bin" / tool, *rest, "--help"))
    assert set(flags) <= set(re.findall("--[a-z-]+", text))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("shardpack re", ["repair", "remove"]),
        ("shardpack pack x --ded", ["--dedup"]),
        ("shardcheck ds --duplicates ", ["exact", "near"]),
        ("shardbench d", []),
    ],
)
def test_completions(prefix, line, expected):
    words = line.split(" ")
    environment = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    bash = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
              _shard_complete "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    script = prefix / "share/bash-completion/completions" / words[0]
    assert output_of("bash", "-c", bash, script, *words, env=environment).split() == expected

    zsh = """compadd() { shift; print -- $@ }; _files() { }
             words=("$@") CURRENT=$# service=$1; source $0"""
    script = prefix / f"share/zsh/site-functions/_{words[0]}"
    offered = output_of("zsh", "-c", zsh, script, *words, env=environment).split()
    assert [word for word in offered if word.startswith(words[-1])] == expected
