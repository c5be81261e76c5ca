#!/usr/bin/env bash
# Packs a dataset on a Slurm cluster: one job plans, an array writes, and one job publishes.
#
#   samples/slurm/submit.sh PARTS OUT SRC... [OPTIONS OF shardpack pack]
#
# After any failure, run it again: finished shards are kept. It prints the three jobs' numbers.
# sbatch takes the partition and the account from SBATCH_PARTITION and SBATCH_ACCOUNT.
set -euo pipefail

if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 PARTS OUT SRC... [OPTIONS]" >&2
  exit 2
fi
parts=$1
output=$2
shift 2
step=$(dirname "$0")/step.sbatch

# submit NAME SBATCH_ARGUMENT...
submit() {
  sbatch --parsable --job-name="shardpack-$1" --kill-on-invalid-dep=yes "${@:2}" | cut -d';' -f1
}

plan=$(submit plan "$step" plan --parts "$parts" --resume -o "$output" "$@")
# Each task takes its part from SLURM_ARRAY_TASK_ID.
run=$(submit run --dependency="afterok:$plan" --array="0-$((parts - 1))" "$step" run "$output")
# It runs however the tasks end, so that its log names the parts that are missing.
finish=$(submit finish --dependency="afterok:$plan,afterany:$run" "$step" finish "$output")
echo "$plan $run $finish"
