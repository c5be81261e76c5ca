#!/bin/sh
# Usage: datasets.sh FOLDER TEST_IMAGES [PHOTOS]. Makes the steps' inputs in FOLDER:
#   files    up to 512 JPEGs, each linked into eight or more class folders
#   photos   those files as a dataset
#   copies   16 hard-linked copies of it, so that an epoch lasts seconds on a GPU
#   kinds    a dataset with every kind of JPEG, and other formats under that name
set -eu
mkdir -p "$1/files/0" "$1/copies"
shardpack pack "$2" -o "$1/kinds" --include '*.jpg' --exclude 'bad_*' --shards 1
if [ -z "${3:-}" ]; then
  make_demo_images "$1/files/0" 512
  echo "figure: images = generated"
else
  number=0
  find -L "$3/" -type f \( -iname '*.jpg' -o -iname '*.jpeg' \) -size -2000 | head -n 512 |
    while IFS= read -r photo; do
      number=$((number + 1))
      cp -- "$photo" "$1/files/0/$number.jpg"
    done
  if [ ! -e "$1/files/0/1.jpg" ]; then echo "$3 has no JPEG under 1 MB" && exit 1; fi
  echo "figure: images = from $3"
fi
# A replay reads each shard on one thread, so there is a shard for each core.
cores=$(nproc)
shards=$((cores < 16 ? 16 : cores > 64 ? 64 : cores))
for class in $(seq $((shards / 2 - 1))); do cp -al "$1/files/0" "$1/files/$class"; done
shardpack pack "$1/files" -o "$1/photos" --labels dirs --shards $shards --max-skipped 90%
for copy in $(seq 16); do cp -al "$1/photos" "$1/copies/$copy"; done
