#!/usr/bin/env bash
# Usage: wheel.sh [PYTHON_VERSION...]. Builds manylinux_2_28 wheels into build/dist.
#
# All versions share one CMake build folder, so only the Python module is compiled for each of them.
# Everything stays in build/manylinux, and the next run compiles only what has changed.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

pythons=(3.10 3.11 3.12 3.13)
if (($#)); then pythons=("$@"); fi
# One version for each Arrow ABI that the parquet extra in pyproject.toml allows.
pyarrows=(25.0.0 26.0.0 27.0.0)

work=$build/manylinux
toolchain=$work/toolchain
compiler=$toolchain/bin/x86_64-conda-linux-gnu-g++

# conda_install NAME PACKAGE...: creates the environment $work/NAME.
conda_install() {
  local IFS=,
  echo "{channels: [conda-forge], dependencies: [${*:2}]}" >"$work/$1.yml"
  conda_create "$work/$1" "$work/$1.yml"
}

install_toolchain() {
  conda_create "$toolchain" "$root/scripts/wheel_toolchain.yml"
  # The tests run as another user when they can. That user must not be able to use these libraries.
  chmod go-rwx "$toolchain"

  # PyTorch, pyarrow and shardpack must share one C++ runtime, so the wheels cannot bring their own.
  # As manylinux's compilers do, link to the oldest libstdc++ that the policy allows, and link
  # statically only the functions that were added later, such as those of std::filesystem.
  conda_install old-runtime libstdcxx-ng=7.5.0 libgcc-ng=7.5.0
  mkdir -p "$work/link"
  echo "INPUT(\"$work/old-runtime/lib/libstdc++.so.6\" libstdc++.a)" >"$work/link/libstdc++.so"
}

# libavif16 has no headers. Those of any version 1 fit it, but their package would replace it.
install_avif_headers() {
  conda_install avif-headers 'libavif=1'
  cp -r "$work/avif-headers/include/avif" "$toolchain/include"
  ln -sf libavif.so.16 "$toolchain/lib/libavif.so"
  printf '%s\n' 'Name: libavif' 'Description: AVIF' 'Version: 1' "Cflags: -I$toolchain/include" \
    "Libs: -L$toolchain/lib -lavif" >"$toolchain/lib/pkgconfig/libavif.pc"
}

# conda-forge's libavif links three AV1 encoders, which would add 14 MB to a wheel. shardpack only
# decodes, with dav1d. So the toolchain's copy links, in their place, functions that abort.
# drop_avif_encoders PYTHON
drop_avif_encoders() {
  local patchelf=${1%/*}/patchelf copy=$work/libavif.so stand_in=libshard_no_encoders.so encoders
  cp "$toolchain/lib/libavif.so" "$copy" # the file itself is a hard link into conda's cache
  mapfile -t encoders < <("$patchelf" --print-needed "$copy" | grep -E '^lib(aom|rav1e|SvtAv1Enc)')
  if ((${#encoders[@]} == 0)); then return; fi
  "${compiler%g++}nm" --dynamic --undefined-only --format=just-symbols "$copy" |
    sed -nE 's/^((aom|rav1e|svt)_\w+).*/extern "C" void \1() { __builtin_abort(); }/p' |
    "$compiler" -x c++ -shared -fPIC "-Wl,--as-needed,-soname,$stand_in" \
      -o "$toolchain/lib/$stand_in" -
  for encoder in "${encoders[@]}"; do "$patchelf" --remove-needed "$encoder" "$copy"; done
  "$patchelf" --add-needed "$stand_in" "$copy"
  mv "$copy" "$(realpath "$toolchain/lib/libavif.so")"
}

install_python() {
  conda_install "python$1" "python=$1" pip
  "$work/python$1/bin/python" -m pip install --quiet --requirement "$root/scripts/wheel.txt"
}

# install_pyarrow PYTHON VERSION. Only its C++ files are used, and they are the same for all Pythons.
install_pyarrow() {
  if [[ -e $work/pyarrow-$2/pyarrow ]]; then return; fi
  "$1" -m pip install --quiet --no-deps --only-binary :all: --python-version 3.13 \
    --target "$work/pyarrow-$2" "pyarrow==$2"
}

# install_nvidia_headers PYTHON: those of nvJPEG and cuFile, which a CUDA Toolkit may not include.
install_nvidia_headers() {
  local wanted=$root/scripts/nvidia.txt
  if ! has nvcc || cmp -s "$wanted" "$work/nvidia/nvidia.txt"; then return; fi
  "$1" -m pip install --quiet --upgrade --no-deps --target "$work/nvidia" --requirement "$wanted"
  cp "$wanted" "$work/nvidia/nvidia.txt"
}

# compile PYTHON: leaves a wheel without its libraries in $work/plain.
compile() {
  local folders
  printf -v folders "$work/pyarrow-%s/pyarrow;" "${pyarrows[@]}"
  rm -rf "$work/plain"
  PATH=$toolchain/bin:$PATH CXX=$compiler CUDAHOSTCXX=$compiler \
    LDFLAGS="-L$work/link -L$toolchain/lib -Wl,--as-needed,--exclude-libs,ALL" \
    CMAKE_PREFIX_PATH=$toolchain:$toolchain/x86_64-conda-linux-gnu/sysroot/usr \
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig \
    "$1" -m pip wheel --verbose --no-deps --no-build-isolation --wheel-dir "$work/plain" "$root" \
    --config-settings "build-dir=$work/cmake" \
    --config-settings "cmake.define.SHARD_NVIDIA_WHEELS=$work/nvidia" \
    --config-settings "cmake.define.SHARD_PYARROW_FOLDERS=${folders%;}" \
    --config-settings "cmake.define.pkgcfg_lib_expat_expat=$toolchain/lib/libexpat.a" \
    --config-settings "cmake.define.pkgcfg_lib_yaml_yaml-cpp=$toolchain/lib/libyaml-cpp.a"
}

# bundle PYTHON: adds the libraries and their licences, and moves the wheel to build/dist.
bundle() {
  rm -rf "$work/bundled"
  drop_avif_encoders "$1"
  PATH=${1%/*}:$PATH LD_LIBRARY_PATH=$toolchain/lib "$1" -m auditwheel repair \
    --plat manylinux_2_28_x86_64 --only-plat --exclude 'libarrow.so.*' --exclude 'libparquet.so.*' \
    --wheel-dir "$work/bundled" "$work"/plain/*.whl
  "$1" "$root/scripts/wheel_notices.py" "$work"/bundled/*.whl "$work"
  mv "$work"/bundled/*.whl "$build/dist"
}

# logged COMMAND...: shows the command's output only if it fails.
logged() {
  set +e
  (set -e && "$@") >>"$work/log" 2>&1
  local status=$?
  set -e
  if ((status == 0)); then return; fi
  tail -n 40 "$work/log" >&2
  fail "building the wheel failed. The full output is in $work/log"
}

[[ $(uname -m) == x86_64 ]] ||
  fail "these wheels can be built only on x86-64. On this machine, run: pip install ."
has nvcc || echo "There is no nvcc on the PATH, so these wheels may have no GPU support" >&2
export CONDA_OVERRIDE_GLIBC=2.28 PIP_ROOT_USER_ACTION=ignore
if (($# == 0)); then rm -rf "$build/dist"; fi
mkdir -p "$work" "$build/dist"
: >"$work/log"
install_toolchain
install_avif_headers
for version in "${pythons[@]}"; do
  python=$work/python$version/bin/python
  install_python "$version"
  for pyarrow in "${pyarrows[@]}"; do install_pyarrow "$python" "$pyarrow"; done
  install_nvidia_headers "$python"
  echo "Building the wheel for Python $version (output: $work/log)"
  logged compile "$python"
  logged bundle "$python"
done
du -h "$build"/dist/*.whl
