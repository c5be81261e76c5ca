#!/usr/bin/env bash
# bare_root.sh CHECKOUT ROOT: makes a minimal Debian 12 in ROOT, and runs the README's two commands
# there on the committed files. It needs root, and a mount namespace of its own.
set -euo pipefail
checkout=$1 bare=$2

# The host's mirror, and its ways of reaching that and PyPI.
# shellcheck disable=SC2016 # apt's own variable
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
debootstrap --variant=minbase --include=ca-certificates bookworm "$bare" "$mirror" >/dev/null
for setting in /etc/{hosts,resolv.conf,pip.conf} /etc/apt/apt.conf.d/*proxy* \
  /usr/local/share/ca-certificates; do
  if [[ -e $setting ]]; then cp --parents --recursive --dereference "$setting" "$bare"; fi
done
mapfile -t variables < <(env | grep -iE '^(pip_index_url|https?_proxy|no_proxy)=')

mkdir "$bare/shardpack"
git -C "$checkout" archive HEAD | tar -x -C "$bare/shardpack"
mount --bind "$bare" "$bare"
for folder in dev proc sys; do mount --rbind "/$folder" "$bare/$folder"; done
# Not chroot, in which the kernel refuses the user namespaces that some tests make.
cd "$bare"
mkdir host
pivot_root . host
umount --lazy /host
cd /shardpack
env -i HOME=/root PATH=/usr/sbin:/usr/bin "${variables[@]}" \
  sh -c 'update-ca-certificates >/dev/null && ./dev demo && ./dev test'
