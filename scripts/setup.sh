# shellcheck shell=bash disable=SC2034,SC2154
# What ./dev installs, and how. Sourced by it, with $root and $build set.

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

lint_packages=(clang-format-19 clang-tidy-19 shellcheck)
fuzz_packages=(clang-19 libclang-rt-19-dev)
package_packages=(dpkg-dev file groff-base zsh)
browser_packages=(chromium fonts-dejavu-core)
slurm_packages=(slurm-wlm munge iproute2)
bench_packages=(fio fuse3 time jpeginfo libvips-tools openssl)
arm64_packages=(g++-aarch64-linux-gnu qemu-user)

export PIP_DISABLE_PIP_VERSION_CHECK=1
venv=$build/venv
readers=$build/readers
peers=$build/peers
trainers=$build/trainers
nvidia=$build/nvidia
arrow=$build/arrow
newest=$build/newest-libraries
s3_servers=$build/s3-servers

# The tests' and linters' Python packages, in a virtual environment of their own.
need_python() {
  local wanted=$root/tests/requirements.txt
  need_dependencies python
  if cmp -s "$wanted" "$venv/requirements.txt"; then return; fi
  echo "Installing the Python packages of tests/requirements.txt into $venv"
  python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --requirement "$wanted"
  cp "$wanted" "$venv/requirements.txt"
}

# nvJPEG and cuFile, which a CUDA Toolkit may not include. CMake looks for their headers in $nvidia.
need_nvidia() {
  local wanted=$root/scripts/nvidia.txt
  if ! has nvcc || cmp -s "$wanted" "$nvidia/nvidia.txt"; then return; fi
  need_python
  echo "Installing NVIDIA's wheels of scripts/nvidia.txt into $nvidia"
  "$venv/bin/python" -m pip install --quiet --upgrade --no-deps --target "$nvidia" \
    --requirement "$wanted"
  cp "$wanted" "$nvidia/nvidia.txt"
}

# Sets $bundle_python_headers to the headers of Python 3.12: the system's, pyenv's or conda-forge's.
need_bundle_python() {
  local script='import sysconfig; print(sysconfig.get_path("include"))'
  bundle_python_headers=$(PYENV_VERSION=3.12 python3.12 -c "$script" 2>/dev/null) || true
  if [[ -e $bundle_python_headers/Python.h ]]; then return; fi
  conda_create "$build/bundle-python" "$root/scripts/gpu_bundle_python.yml"
  bundle_python_headers=$("$build/bundle-python/bin/python" -c "$script")
}

# Apache Arrow's C++ libraries and headers, from its own wheel. CMake looks for them in $arrow.
need_arrow() {
  local wanted=$root/scripts/arrow.txt
  if cmp -s "$wanted" "$arrow/arrow.txt"; then return; fi
  need_dependencies python
  echo "Installing the wheel of scripts/arrow.txt into $arrow"
  rm -rf "$arrow"
  python3 -m venv "$arrow/installer"
  "$arrow/installer/bin/python" -m pip install --quiet --no-deps --only-binary :all: \
    --target "$arrow" --requirement "$wanted"
  cp "$wanted" "$arrow/arrow.txt"
}

# need_beside_readers NAME: the packages of tests/interop/NAME.txt, in build/NAME. Their dependencies
# conflict with each other's, and with those in $readers.
need_beside_readers() {
  local wanted=$root/tests/interop/$1.txt folder=$build/$1
  if cmp -s "$wanted" "$folder/$1.txt"; then return; fi
  need_readers
  echo "Installing the packages of tests/interop/$1.txt into $folder"
  "$readers/bin/python" -m venv --system-site-packages "$folder"
  "$folder/bin/python" -m pip install --quiet --requirement "$wanted"
  cp "$wanted" "$folder/$1.txt"
}

# TensorFlow, litdata and MosaicML's streaming, and then Megatron-Energon and NeMo.
need_peers() {
  need_beside_readers peers
  need_beside_readers trainers
}

# MinIO, Garage and s5cmd.
need_s3_servers() {
  conda_create "$s3_servers" "$root/scripts/s3_servers.yml"
}

need_micromamba() {
  has micromamba || fail "this command needs micromamba on the PATH: https://mamba.readthedocs.io"
}

# The current versions of the libraries that have changed most since Debian 12.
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
  "$readers/bin/python" -m pip install --quiet --no-deps wids==0.1.11 # not on conda-forge
  cp "$wanted" "$readers/packages.txt"
}
