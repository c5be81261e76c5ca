# shellcheck shell=bash disable=SC2034,SC2154
# Finds or installs the compiler and the libraries: from the system, from apt or from conda-forge.
# Sourced by setup.sh, with $root and $build set.

# Debian's names, which Ubuntu shares. environment.yml has conda-forge's.
build_packages=(g++ cmake ninja-build ccache pkg-config libtbb-dev liburing-dev libisal-dev
  libcli11-dev libfmt-dev nlohmann-json3-dev libutf8proc-dev libxxhash-dev libjpeg-dev libpng-dev
  libwebp-dev libgif-dev libtiff-dev liblcms2-dev libarchive-dev zlib1g-dev libzstd-dev liblzma-dev
  libbz2-dev libboost-math-dev libyaml-cpp-dev nettle-dev libavif-dev libcurl4-openssl-dev
  libexpat1-dev libpugixml-dev libsqlite3-dev)
python_packages=(python3-dev python3-venv)
test_packages=("${python_packages[@]}" catch2 libarchive-tools libfuse3-dev libseccomp-dev strace
  bzip2 xz-utils zstd openssl)

rhel_build_packages=(gcc-c++ cmake ninja-build pkgconf-pkg-config tbb-devel liburing-devel
  isa-l-devel cli11-devel fmt-devel json-devel utf8proc-devel xxhash-devel libjpeg-turbo-devel
  libpng-devel libwebp-devel giflib-devel libtiff-devel lcms2-devel libarchive-devel zlib-devel
  libzstd-devel xz-devel bzip2-devel boost-devel yaml-cpp-devel nettle-devel libavif-devel
  libcurl-devel expat-devel pugixml-devel sqlite-devel)
rhel_python_packages=(python3-devel)
rhel_test_packages=("${rhel_python_packages[@]}" catch-devel bsdtar fuse3-devel libseccomp-devel
  strace bzip2 xz zstd openssl)

conda=$build/conda
uses_conda=false

fail() {
  echo "dev: $*" >&2
  exit 2
}

has() { command -v "$1" >/dev/null; }

# Sets the array `missing` to those of the given Debian packages that are not installed.
find_missing() {
  local package
  missing=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
}

# Debian 11 and Ubuntu 22.04 have apt, but their libtiff, liburing and nlohmann-json are too old.
# The version of the C library dates a release, whatever the distribution calls itself.
is_recent_debian() {
  has dpkg-query && has apt-get &&
    dpkg --compare-versions "$(dpkg-query -W -f '${Version}\n' libc6 | head -n 1)" ge 2.36
}

# Clusters often have sudo but do not let users run it, and report each attempt. So ask first.
can_be_root() {
  ((EUID == 0)) ||
    { has sudo && [[ $(LC_ALL=C sudo -nv 2>&1) != *"may not run sudo"* ]] && sudo true; }
}

apt_install() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then as_root=(sudo "${as_root[@]}"); fi
  echo "Installing with apt-get: $*"
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -y -qq -o DPkg::Lock::Timeout=300 \
      --no-install-recommends --no-remove "$@" >/dev/null
}

# need_packages PACKAGE...: for the commands whose tools come only from Debian's packages.
need_packages() {
  if ! has dpkg-query; then
    echo "dev: this system does not have apt. Assuming that it has the equivalents of: $*" >&2
    return
  fi
  local missing
  find_missing "$@"
  if ((${#missing[@]} == 0)); then return; fi
  can_be_root || fail "this command needs packages that only root can install." \
    "Ask an administrator to run: apt-get install ${missing[*]}"
  apt_install "${missing[@]}" || fail "apt-get could not install: ${missing[*]}." \
    "This command is tested on Debian 12, and other releases may not have these packages"
}

# Prints the name of the first conda-like program on the PATH, or fails.
conda_program() {
  local program
  for program in micromamba mamba conda; do
    if has "$program"; then echo "$program" && return; fi
  done
  return 1
}

# conda_create PREFIX FILE: makes the environment that FILE describes, unless PREFIX already is it.
conda_create() {
  local prefix=$1 file=$2 program
  if cmp -s "$file" "$prefix/environment.yml"; then return; fi
  program=$(conda_program) ||
    fail "this command needs conda, mamba or micromamba on the PATH. See docs/guides/install.md"
  echo "Installing the packages of ${file#"$root"/} into $prefix with $program"
  rm -rf "$prefix"
  mkdir -p "${prefix%/*}"
  # Variables, because only recent versions of `env create` accept --yes. Strict priority prefers
  # conda-forge to any channel that the user has configured.
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true CONDA_CHANNEL_PRIORITY=strict \
    "$program" env create --prefix "$prefix" --file "$file" >"$prefix.log" 2>&1 || {
    tail -n 20 "$prefix.log" >&2
    fail "$program could not install the packages. Its full output is in $prefix.log"
  }
  cp "$file" "$prefix/environment.yml"
}

# conda_activate PREFIX: what `conda activate` does, without needing conda's shell function.
conda_activate() {
  local script
  export CONDA_PREFIX=$1 PATH=$1/bin:$PATH
  set +eu # the packages' scripts are written for interactive shells
  for script in "$1"/etc/conda/activate.d/*.sh; do
    # shellcheck source=/dev/null
    if [[ -e $script ]]; then source "$script" >/dev/null; fi
  done
  set -eu
}

use_conda() {
  if ! cmp -s "$root/environment.yml" "$conda/environment.yml"; then
    conda_create "$conda" "$root/environment.yml"
    # These remember the compiler, the libraries and the Python that were used before.
    rm -rf "$build"/*/CMakeCache.txt "$build/venv"
  fi
  conda_activate "$conda"
  uses_conda=true
}

# is_installed LEVEL: whether CMake finds everything, wherever it came from.
is_installed() {
  local level=$1 program tests=OFF trial status=0
  if [[ $level == tests ]]; then
    tests=ON
    for program in bsdtar bzip2 openssl strace xz zstd; do has "$program" || return 1; done
  fi
  if [[ $level != build ]]; then
    python3 -c 'import ensurepip, sys, sysconfig
open(sysconfig.get_path("include") + "/Python.h")
sys.exit(sys.version_info < (3, 11))' 2>/dev/null || return 1
  fi
  trial=$(mktemp -d)
  cmake -S "$root" -B "$trial" -G Ninja -DSHARD_CUDA=OFF -DSHARD_TESTS=$tests &>/dev/null || status=1
  rm -rf "$trial"
  return $status
}

# explain_choices DEBIAN_PACKAGES RHEL_PACKAGES
explain_choices() {
  cat >&2 <<END
dev: some of the tools and libraries that shardpack needs are missing or too old.
There are two ways to get them.

1. Without root, on any Linux: put conda, mamba or micromamba on the PATH, and run this command
   again. It then installs everything into build/conda.

2. With root, or through your administrator:

   Debian 12 or later, Ubuntu 24.04 or later:
     sudo apt-get install $1

   RHEL 10 or later, with the CRB and EPEL repositories:
     sudo dnf install $2

   The libraries of older releases, such as Ubuntu 22.04 and RHEL 9, are too old. Use conda there.

See docs/guides/install.md for details.
END
  exit 2
}

# need_dependencies build|python|tests: each level includes the one before it.
need_dependencies() {
  local level=$1 missing debian=("${build_packages[@]}") rhel=("${rhel_build_packages[@]}")
  if $uses_conda; then return; fi
  if [[ ${SHARD_CONDA:-} == 1 || -e $conda/environment.yml ]]; then
    use_conda
    return
  fi
  case $level in
    python) debian+=("${python_packages[@]}") rhel+=("${rhel_python_packages[@]}") ;;
    tests) debian+=("${test_packages[@]}") rhel+=("${rhel_test_packages[@]}") ;;
  esac
  missing=("${debian[@]}")
  if is_recent_debian; then find_missing "${debian[@]}"; fi

  if ((${#missing[@]} == 0)) || is_installed "$level"; then
    return
  elif is_recent_debian && can_be_root; then
    apt_install "${missing[@]}" || fail "apt-get could not install the packages." \
      "To take them from conda-forge instead, set SHARD_CONDA=1 and run this command again"
  elif conda_program >/dev/null; then
    use_conda
  else
    explain_choices "${missing[*]}" "${rhel[*]}"
  fi
}
