#!/usr/bin/env bash
# root.sh FOLDER PACKAGE makes the Debian system that the test hosts start from. They have no way
# out to a mirror, so it has the package's dependencies already, for both architectures.
set -euo pipefail
root=$1
[[ ! -d $root ]] || exit 0
packages=(systemd dbus openssh-server python3 python3-apt adduser ca-certificates)
for library in $(dpkg-deb --field "$2" Depends | tr , '\n' | awk '/^ *lib/ {print $1}'); do
    packages+=("$library" "$library:arm64")
done
rm -rf "$root.draft"
# shellcheck disable=SC2016 # the hook gets the root as its argument
mmdebstrap --quiet --variant=apt --architectures=amd64,arm64 --skip=check/qemu,cleanup/apt/lists \
    --include="${packages[*]} libbz2-1.0:arm64 liblzma5:arm64 libmd0:arm64 libselinux1:arm64" \
    --customize-hook='chroot "$1" sh -c "cd /opt && apt-get -qq download dpkg:arm64"' \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$root.draft"
mv "$root.draft" "$root"
