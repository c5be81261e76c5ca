# shellcheck shell=bash disable=SC2034,SC2154
# Cross-compiles for arm64, and runs tests under qemu-user. Sourced by `./dev arm64`.
#
# The machine needs no multiarch setup and no binfmt handler. The arm64 packages are only unpacked,
# and each arm64 program is started by a script that calls qemu.

system=$build/arm64-system
sysroot=$system/root
wheels=$system/wheels
# Laid out like a build folder, so that the tests run the scripts in place of the programs.
emulated=$build/arm64-emulated

# Emulation is slow, so these are the tests that are most likely to depend on the CPU.
arm64_tests=(
  dataset
  release/{test_dataset_bytes,test_interrupted_work}.py
  jobs/audit/test_{duplicates,image_quality}.py
  jobs/pack/test_pack.py
  media/image/test_image_{contents,validation}.py
  media/image/test_avif.py
  source/archive/test_zips.py
)
# These import our Python module, so pytest itself runs under qemu.
arm64_python_tests=(release/python python/test_{dataset,decoding}.py)

# Downloads from the machine's own apt sources, with package lists of its own.
unpack_arm64_packages() {
  local package packages=(libstdc++6 python3 libpython3-dev catch2)
  for package in "${build_packages[@]}" "${test_packages[@]}"; do
    if [[ $package == *-dev && $package != python3-dev ]]; then packages+=("$package"); fi
  done
  if [[ $(cat "$system/packages" 2>/dev/null) == "${packages[*]}" ]]; then return; fi
  echo "Unpacking Debian's arm64 packages into $sysroot"
  rm -rf "$system"
  mkdir -p "$system"/apt/{lists,archives}/partial "$sysroot"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$system/apt" -o "Dir::Cache=$system/apt" -o Dir::State::status=/dev/null)
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends "${packages[@]}" >/dev/null
  # The cross compiler has its own C headers and start files, which must not be mixed with these.
  rm -f "$system"/apt/archives/{libc6-dev,libstdc++-*-dev,libgcc-*-dev}_*.deb
  for package in "$system"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
  rm -r "$system/apt"
  # Absolute links would lead to this machine's own files.
  find "$sysroot" -lname '/*' -print0 | while read -rd '' link; do
    ln -sfnr "$sysroot$(readlink "$link")" "$link"
  done
  echo "${packages[*]}" >"$system/packages"
}

# pyarrow, nanobind and the tests' packages, for the arm64 Python.
unpack_arm64_wheels() {
  local wanted version
  wanted=$(grep -hvE '^(mypy|ruff)=' "$root/tests/requirements.txt" "$root/scripts/arrow.txt")
  if [[ $(cat "$wheels/wanted.txt" 2>/dev/null) == "$wanted" ]]; then return; fi
  echo "Installing arm64 wheels into $wheels"
  rm -rf "$wheels"
  version=$(readlink "$sysroot/usr/bin/python3")
  "$venv/bin/python" -m pip install --quiet --target "$wheels" --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --python-version "${version#python}" --requirement <(echo "$wanted")
  echo "$wanted" >"$wheels/wanted.txt"
}

# emulate PROGRAM SCRIPT [QEMU OPTION...]: writes a script that runs an arm64 program.
emulate() {
  local words=(qemu-aarch64 -L "$sysroot" "${@:3}" "$1")
  mkdir -p "${2%/*}"
  printf '#!/bin/bash\nexec %s "$@"\n' "${words[*]@Q}" >"$2"
  chmod +x "$2"
}

# test_arm64 [PYTEST OPTION...]
test_arm64() {
  local python=$system/python tool
  unpack_arm64_packages
  unpack_arm64_wheels
  emulate "$sysroot/usr/bin/python3" "$python" -0 "$python" -E "PYTHONHOME=$sysroot/usr" \
    -E "PYTHONPATH=$wheels"

  local targets=(shardpack shardcheck shardbench shard_arrow _native cpp_tests)
  compile arm64 -DSHARD_TESTS=ON -DSHARD_PYTHON=ON "-DPython_EXECUTABLE=$python" \
    "-DPython_INCLUDE_DIR=$sysroot/usr/include/$(readlink "$sysroot/usr/bin/python3")"
  # The crash tests repeat a job for each of its system calls, which is too slow to emulate.
  # The fake CUDA driver of the pinning tests maps pages twice with mremap, which qemu-user refuses.
  ctest --test-dir "$build/arm64" --output-on-failure --no-tests=error --parallel "$(nproc)" \
    --label-exclude 'crash|pinning'

  rm -rf "$emulated"
  for tool in shardpack shardcheck shardbench; do
    emulate "$build/arm64/bin/$tool" "$emulated/bin/$tool"
  done
  ln -s "$build/arm64/lib" "$emulated/lib"
  cp -a "$build/arm64/python" "$emulated/python"
  ln -sfn "$emulated/bin" "$emulated/python/shardpack/bin"

  cd "$root/tests" || exit
  export SHARD_BUILD=$emulated
  "$venv/bin/python" -m pytest -q -rs -n "$(nproc)" "${arm64_tests[@]}" "$@"
  "$python" -m pytest -q -rs -o "pythonpath=tests/support $emulated/python" \
    "${arm64_python_tests[@]}" "$@"
}
