# shellcheck shell=sh disable=SC2154
# Runs steps under time limits and keeps their logs. Sourced with $scripts and $results set.
#
# A step passes with exit code 0, and is skipped with 77 and a line "SKIPPED: WHY". Its lines
# "figure: NAME = VALUE" go into results.json.

tab=$(printf '\t')
log_names='host tests speed cufile'
max_log_bytes=200000 # for one step
grace_seconds=2      # for a step to print its stacks before it is killed

begin_run() {
  for tool in timeout awk; do
    command -v $tool >/dev/null || { echo "run: this host has no $tool. Install it" >&2 && exit 1; }
  done
  mkdir -p "$results" && disk=$(mktemp -d) || exit 1
  for log in $log_names; do : >"$results/$log.log" || exit 1; done
  rm -f "$results/gpu.csv" "$results/summary.txt" "$results/results.json"
  # A container's /dev/shm is often too small.
  memory=$disk
  if [ "$(df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 { print ($4 > 8e6) }')" = 1 ]; then
    memory=$(mktemp -d -p /dev/shm) || memory=$disk
  fi
  # shellcheck disable=SC3045 # dash, bash and BusyBox have it
  ulimit -c 0
  preload=$scripts/stack_traces.so
  if [ -n "$(LD_PRELOAD=$preload env true 2>&1)" ]; then preload=; fi
  started=$(date +%s)
  due=$started has_failed='' unavailable='' group='' monitor=''
  : >"$disk/rows"
  trap interrupt HUP INT TERM
}

interrupt() {
  if [ -n "$group" ]; then
    stop_step
    code=none seconds=$(($(date +%s) - began))
    keep_output
    record "$name" failed $seconds interrupted
  fi
  end_run 1
}

# Logs the GPU's load. This also keeps the driver started, which can save seconds in each step.
start_monitor() {
  command -v nvidia-smi >/dev/null || return 0
  fields=timestamp,index,utilization.gpu,utilization.jpeg,memory.used,clocks.sm
  timeout -k 1 480 env LD_PRELOAD="$preload" nvidia-smi --format=csv --loop=1 \
    --query-gpu=$fields,pcie.link.gen.current,pcie.link.width.current \
    </dev/null >"$results/gpu.csv" 2>&1 &
  monitor=$!
}

# record NAME STATUS SECONDS NOTE
record() {
  printf 'step\t%s\t%s\t%s\t%s\n' "$@" >>"$disk/rows"
  if [ "$2" = failed ]; then has_failed=1; fi
  if [ -z "$unavailable" ]; then printf '%-7s %3s s  %s%s\n' "$2" "$3" "$1" "${4:+: $4}"; fi
}

# timeout(1) leads a process group, so this also ends whatever the step has left behind.
stop_step() {
  if [ -n "$group" ]; then kill -s KILL -- "-$group" 2>/dev/null; fi
  group=
}

# step LOG SHARE NAME COMMAND...
#
# The step gets SHARE seconds, and up to three times that again from what earlier steps have saved. So
# a run takes at most the sum of the shares, and steps that hang cannot starve the later ones.
# While $unavailable is set, steps are skipped for that reason. Sets $why_skipped.
step() {
  log=$results/$1.log share=$2 name=$3 why_skipped=$unavailable
  shift 3
  if [ -n "$unavailable" ]; then
    record "$name" skipped 0 "$unavailable"
    return
  fi
  began=$(date +%s)
  due=$((due + share))
  limit=$((due - began - grace_seconds))
  limit=$((limit > 4 * share ? 4 * share : limit < 1 ? 1 : limit))
  printf '\n=== %s (at %s, limit %s s)\n$ %s\n' "$name" "$(date +%T)" $limit "$*" >>"$log"
  output=$disk/output
  rm -f "$output" # a process that cannot be killed may still write to it
  timeout -s ABRT -k $grace_seconds $limit env LD_PRELOAD="$preload" "$@" </dev/null >"$output" 2>&1 &
  group=$!
  wait $group 2>/dev/null
  code=$?
  stop_step
  seconds=$(($(date +%s) - began))
  keep_output
  case $code in
    0) record "$name" passed $seconds '' ;;
    77)
      why_skipped=$(sed -n 's/^SKIPPED: //p' "$output" | tail -n 1 | tr "$tab" ' ')
      record "$name" skipped $seconds "${why_skipped:=no reason was given}"
      ;;
    *) record "$name" failed $seconds "$(describe_failure), see ${log##*/}" ;;
  esac
}

keep_output() {
  if [ "$(wc -c <"$output")" -le $max_log_bytes ]; then
    cat "$output"
  else
    head -c $((max_log_bytes / 2)) "$output"
    printf '\n[output was left out here]\n'
    tail -c $((max_log_bytes / 2)) "$output"
  fi >>"$log"
  printf '=== exit code %s after %s s\n' "$code" "$seconds" >>"$log"
  sed -n "/^figure: /{ s/$tab/ /g; s/^figure: /figure$tab/; s/ = /$tab/p; }" "$output" >>"$disk/rows"
}

describe_failure() {
  if [ "$code" = 124 ] || { [ "$code" = 137 ] && [ "$seconds" -ge "$limit" ]; }; then
    echo "stopped at its limit of $limit s"
  elif [ "$code" -gt 128 ]; then
    echo "ended by signal $((code - 128))"
  else
    echo "exit code $code"
  fi
}

# end_run CODE: prints the table, and exits with CODE unless a step has failed.
end_run() {
  trap '' HUP INT TERM
  if [ -n "$monitor" ]; then kill "$monitor" 2>/dev/null; fi
  code=$1
  if [ -n "$has_failed" ]; then code=1; fi
  JSON=$results/results.json LC_ALL=C awk -v code="$code" -v seconds=$(($(date +%s) - started)) \
    -f "$scripts/report.awk" "$disk/rows" >"$results/summary.txt" || code=1
  rm -rf "$disk" "$memory"
  printf '\n%s\nThe logs are in %s\n' "$(cat "$results/summary.txt")" "$results"
  exit "$code"
}
