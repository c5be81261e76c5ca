#!/bin/sh
# Starts the host's Python with these arguments. That is $PYTHON, or else the first on the PATH that
# the bundled module was compiled for. A virtual environment often has only the shorter names.
if [ -n "${PYTHON:-}" ]; then exec "$PYTHON" "$@"; fi
found=
for name in python3 python python3.12; do
  version=$($name -V 2>&1) || continue
  case $version in 'Python 3.12.'*) exec $name "$@" ;; esac
  found=${found:-$name is $version}
done
echo "SKIPPED: no Python 3.12 on the PATH${found:+ ($found)}. Set PYTHON to one"
exit 77
