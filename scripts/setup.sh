# shellcheck shell=bash disable=SC2034,SC2154
# What ./dev installs, and how. Sourced by it, with $root and $build set.

build_packages=(g++ cmake ninja-build ccache pkg-config libtbb-dev liburing-dev libisal-dev
  libcli11-dev libfmt-dev nlohmann-json3-dev libutf8proc-dev libxxhash-dev libjpeg-dev libpng-dev
  libwebp-dev libgif-dev libtiff-dev liblcms2-dev libarchive-dev zlib1g-dev libzstd-dev liblzma-dev
  libbz2-dev libprotozero-dev libboost-math-dev libyaml-cpp-dev nettle-dev)
test_packages=(catch2 libarchive-tools libfuse3-dev libseccomp-dev python3-dev python3-venv
  strace bzip2 xz-utils zstd)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)
fuzz_packages=(clang-19 libclang-rt-19-dev)
package_packages=(dpkg-dev file groff-base zsh)
browser_packages=(chromium fonts-dejavu-core)
slurm_packages=(slurm-wlm munge iproute2)
bench_packages=(fio fuse3 time jpeginfo libvips-tools)

venv=$build/venv
readers=$build/readers
peers=$build/peers
nvidia=$build/nvidia
arrow=$build/arrow
newest=$build/newest-libraries

fail() {
  echo "dev: $*" >&2
  exit 2
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: this is not Debian; assuming that the equivalents of these are installed: $*" >&2
    return
  fi
  local missing=() package sudo=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then return; fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "ask an administrator to run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The tests' and linters' Python packages, in a virtual environment of their own.
need_python() {
  local wanted=$root/tests/requirements.txt
  if cmp -s "$wanted" "$venv/requirements.txt"; then return; fi
  echo "Installing the Python packages of tests/requirements.txt into $venv"
  python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --requirement "$wanted"
  cp "$wanted" "$venv/requirements.txt"
}

# nvJPEG and cuFile, which a CUDA Toolkit may lack. CMake looks for their headers there.
need_nvidia() {
  local wanted=$root/scripts/nvidia.txt
  if ! command -v nvcc >/dev/null || cmp -s "$wanted" "$nvidia/nvidia.txt"; then return; fi
  need_python
  echo "Installing NVIDIA's wheels of scripts/nvidia.txt into $nvidia"
  "$venv/bin/python" -m pip install --quiet --upgrade --no-deps --target "$nvidia" \
    --requirement "$wanted"
  cp "$wanted" "$nvidia/nvidia.txt"
}

# Apache Arrow's C++ libraries and headers, from its own wheel. CMake looks for them there.
need_arrow() {
  local wanted=$root/scripts/arrow.txt
  if cmp -s "$wanted" "$arrow/arrow.txt"; then return; fi
  need_packages python3-venv
  echo "Installing the wheel of scripts/arrow.txt into $arrow"
  rm -rf "$arrow"
  python3 -m venv "$arrow/installer"
  "$arrow/installer/bin/python" -m pip install --quiet --no-deps --only-binary :all: \
    --target "$arrow" --requirement "$wanted"
  cp "$wanted" "$arrow/arrow.txt"
}

# TensorFlow, litdata and MosaicML's streaming, which want other versions of much that the readers have.
need_peers() {
  local wanted=$root/tests/interop/peers.txt
  if cmp -s "$wanted" "$peers/peers.txt"; then return; fi
  need_readers
  echo "Installing the packages of tests/interop/peers.txt into $peers"
  "$readers/bin/python" -m venv --system-site-packages "$peers"
  "$peers/bin/python" -m pip install --quiet --requirement "$wanted"
  cp "$wanted" "$peers/peers.txt"
}

need_micromamba() {
  command -v micromamba >/dev/null || fail "this needs micromamba: https://mamba.readthedocs.io"
}

# The current versions of the libraries whose Debian 12 versions are a major one behind, or old.
need_newest() {
  need_micromamba
  echo "Installing the packages of scripts/newest.txt into $newest"
  micromamba create --yes --prefix "$newest" --channel conda-forge \
    --file "$root/scripts/newest.txt" >/dev/null
}

# DALI's own wheels are not on PyPI, so the real readers come from conda-forge.
need_readers() {
  local wanted=$root/tests/interop/packages.txt
  if cmp -s "$wanted" "$readers/packages.txt"; then return; fi
  need_micromamba
  echo "Installing the packages of tests/interop/packages.txt into $readers"
  micromamba create --yes --prefix "$readers" --channel conda-forge --file "$wanted" >/dev/null
  "$readers/bin/python" -m pip install --quiet --no-deps wids==0.1.11 # conda-forge lacks it
  cp "$wanted" "$readers/packages.txt"
}
