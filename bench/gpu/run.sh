#!/bin/sh
# Usage: run [FOLDER [PHOTOS]]
#
# Tests and times the GPU path on this host, in at most 8 minutes, and saves the logs in FOLDER
# (default: gpu-results). The benchmarks use JPEGs from the folder PHOTOS, or generated ones.
# Set PYTHON to choose the interpreter, and TMPDIR to the disk on which cuFile should be tried.
# Exits with 1 if a step failed, with 77 if there is no GPU, and otherwise with 0.
# shellcheck disable=SC2034 # runner.sh reads them
case $#:${1:-} in
  [12]:[!-]* | 0:) ;;
  *) sed -n '2,7s/^# \{0,1\}//p' "$0" >&2 && exit 2 ;;
esac
if [ $# = 2 ] && [ ! -d "$2" ]; then echo "run: $2: no such folder" >&2 && exit 2; fi

bundle=$(CDPATH='' cd "$(dirname "$0")" && pwd)
scripts=$bundle/scripts results=${1:-gpu-results} photos=${2:-}
# shellcheck source=bench/gpu/runner.sh
. "$scripts/runner.sh"
begin_run
export PATH="$bundle/bin:$PATH" PYTHONPATH="$bundle/python${PYTHONPATH:+:$PYTHONPATH}"
export PYTHONUNBUFFERED=1 PYTHONFAULTHANDLER=1 PYTHONDONTWRITEBYTECODE=1
export SHARD_TEST_IMAGES="$bundle/images" CUFILE_LOGFILE_PATH="$disk/cufile.log"

# in_python LOG SHARE NAME SCRIPT FUNCTION
in_python() {
  step "$1" "$2" "$3" sh "$scripts/python.sh" "$scripts/$4" "$memory" "$5"
}

start_monitor
step host 15 'host' sh "$scripts/host.sh" "$bundle" "$disk" "$memory"
in_python host 6 'Python packages' host.py ''
step host 4 'loading nvJPEG and cuFile' gpu_tests --load-libraries
step host 10 'GPU and nvJPEG back end' gpu_speed loader
no_gpu=$why_skipped

step tests 20 'pack' sh "$scripts/datasets.sh" "$memory" "$bundle/images" "$photos"
step tests 5 'shardcheck' shardcheck "$memory/photos"
step speed 6 'shardbench on the CPU' shardbench "$memory/photos" --device host --crop 224 --duration 1s
in_python tests 6 'Python: CPU Loader' host_checks.py cpu_loader
in_python tests 20 'Python: beside PyTorch' host_checks.py beside_pytorch
if [ -n "$no_gpu" ]; then
  in_python tests 6 'Python: UsageError without a GPU' host_checks.py usage_error
fi

unavailable=$no_gpu
step tests 20 'C++ tests of shardbench' gpu_tests -d yes -# '[#bench_device_test]~[cufile]'
step tests 20 'C++ tests of the loader and kernels' gpu_tests -d yes -# '~[#bench_device_test]~[cufile]'
for check in pixels types streams no_device_wait graph_capture nccl forks pinned_batches; do
  in_python tests 12 "Python: $check" gpu_checks.py $check
done

step speed 20 'replay against a bare copy' gpu_speed link "$memory/photos"
step speed 14 'replay by block size' gpu_speed link "$memory/photos" 256 1024 2048 4096 16384
in_python speed 12 'speed of the Loader' speed.py loader
in_python speed 18 'speed of torchvision' speed.py torchvision
in_python speed 18 'speed of DALI' speed.py dali
for settings in '' gpu_share=0 gpu_share=1 'gpu_share=1 allows_hardware=0' is_strict=1 \
  preallocated_side=0 preallocated_side=1024 batch_images=14 batch_images=28 \
  'batch_images=126 scratch_mib=96' jpeg_decoders=1 jpeg_decoders=2 jpeg_decoders=7 \
  'jpeg_decoders=14 batch_images=14 scratch_mib=16' 'gpu_share=1 jpeg_decoders=7 batch_images=28' \
  prefetch=6 threads=4; do
  # shellcheck disable=SC2086 # several settings
  step speed 5 "C++ loader: ${settings:-defaults}" gpu_speed loader $settings "$memory"/copies/*
done
for mode in none cpu gpu 'cpu --crop 224' 'gpu --crop 224'; do
  # shellcheck disable=SC2086 # several options
  step speed 8 "shardbench --decode $mode" \
    shardbench "$memory/photos" --device cuda --decode $mode --stages --warm-up 2s --duration 2s
done

# cuFile comes last, since it may crash or hang where its kernel module is missing.
step cufile 14 'shardbench --gds' sh "$scripts/gds.sh" "$memory/photos" "$disk"
unavailable=$why_skipped
step cufile 12 'C++ tests of cuFile' gpu_tests -d yes '[cufile]'
if [ -s "$CUFILE_LOGFILE_PATH" ]; then
  { echo "=== cuFile's own log" && tail -c 100000 "$CUFILE_LOGFILE_PATH"; } >>"$results/cufile.log"
fi
if [ -n "$no_gpu" ]; then end_run 77; else end_run 0; fi
