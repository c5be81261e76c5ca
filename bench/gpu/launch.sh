#!/bin/sh
# Starts the GPU bundle's program of this name, with the bundle's libraries.
case $0 in
  */*) bundle=${0%/*}/.. ;;
  *) bundle=.. ;;
esac
program=$bundle/libexec/${0##*/}
libraries=$bundle/lib:$bundle/python/nvidia/cu13/lib:$bundle/libstdc++
libraries=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# Try the host's C library first, because the host's driver was tested with it.
if LD_LIBRARY_PATH=$libraries "$bundle/libexec/shardbench" --version >/dev/null 2>&1; then
  LD_LIBRARY_PATH=$libraries exec "$program" "$@"
fi
# The bundled loader searches Debian's folders. Other systems keep the driver in /usr/lib64.
exec "$bundle/glibc/ld.so" --library-path "$bundle/glibc:$libraries:/usr/lib64" "$program" "$@"
