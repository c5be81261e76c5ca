#!/bin/sh
# Usage: host.sh BUNDLE FOLDER... Describes the host. A command that is missing is no failure.
# shellcheck disable=SC2016 # for the inner shell

show() {
  printf '\n$ %s\n' "$1"
  sh -c "$1" sh "${2:-}" 2>&1
}

echo "figure: bundle = $(cat "$1/version")"
echo "figure: kernel = $(uname -srm)"
echo "figure: CPUs = $(nproc) of$(grep -m 1 '^model name' /proc/cpuinfo | cut -d : -f 2)"
shift
for folder in "$@"; do show 'df -hT "$1"' "$folder"; done
show 'grep PRETTY_NAME /etc/os-release; getconf GNU_LIBC_VERSION; id'
show 'cat /proc/version; dmesg | head -n 3'
show 'lscpu'
show 'grep . /sys/devices/system/node/node*/cpulist'
show 'grep _allowed_list /proc/self/status; grep . /sys/fs/cgroup/cpu.max /sys/fs/cgroup/memory.max'
show 'grep -E "^Mem|Huge" /proc/meminfo; grep . /sys/kernel/mm/transparent_hugepage/*enabled'
show 'cat /proc/self/limits'
show 'env | grep -E "^(CUDA|NVIDIA|NCCL)_|^(LD_LIBRARY_)?PATH="'
show 'cat /proc/driver/nvidia/version; grep -i nvidia /proc/modules; ls -d /dev/nvidia* /run/udev'
# The hardware JPEG decoder needs libnvcuvid.
show 'PATH=$PATH:/sbin ldconfig -p | grep -E "libcuda\.|nvcuvid|nvjpeg|cufile|libstdc"'
show 'ls -d /usr/local/nvidia/lib*/libnvcuvid* /usr/lib64/libnvcuvid* /usr/lib/*/libnvcuvid*'
show 'nvidia-smi -L' # with MIG devices
show 'nvidia-smi topo -m'
show 'nvidia-smi -q'
exit 0
