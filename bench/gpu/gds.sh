#!/bin/sh
# Usage: gds.sh DATASET FOLDER. Runs `shardbench --gds` on a copy of the dataset in FOLDER.
# Many hosts cannot run cuFile at all, so its refusal skips the step.
cp -r "$1" "$2/on-disk" || exit
errors=$2/gds-errors
trap 'cat "$errors"; exit 1' ABRT # the time limit
shardbench "$2/on-disk" --device cuda --gds --stages --duration 2s 2>"$errors"
code=$?
cat "$errors"
if [ $code = 2 ] && sed -n 's/.*--gds could not be measured: /SKIPPED: /p' "$errors" | grep .; then
  exit 77
fi
exit $code
