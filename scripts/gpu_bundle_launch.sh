#!/bin/sh
# Starts the GPU bundle's program of this name, with the bundle's libraries.
case $0 in
  */*) bundle=${0%/*}/.. ;;
  *) bundle=.. ;;
esac
program=$bundle/libexec/${0##*/}
libraries=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# The host's own C library is the one that its driver was tested with, so it has the first chance.
if LD_LIBRARY_PATH=$libraries "$bundle/libexec/shardbench" --version >/dev/null 2>&1; then
  LD_LIBRARY_PATH=$libraries exec "$program" "$@"
fi
# Our loader knows Debian's folders, and other systems keep the driver in this one.
exec "$bundle/glibc/ld.so" --library-path "$bundle/glibc:$libraries:/usr/lib64" "$program" "$@"
