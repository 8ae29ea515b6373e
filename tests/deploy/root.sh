#!/usr/bin/env bash
# root.sh FOLDER PACKAGE makes the Debian system that the test hosts start from. They have no way
# out to a mirror, so it has the package's dependencies already, for both architectures.
set -euo pipefail
root=$1
packages=(systemd dbus openssh-server python3 python3-apt adduser ca-certificates)
packages+=(libevent-extra-2.1-7 libjansson4) # for release 0.1.0
for library in $(dpkg-deb --field "$2" Depends | tr , '\n' | awk '/^ *lib/ {print $1}'); do
    packages+=("$library" "$library:arm64")
done
[[ $(cat "$root/opt/packages" 2>/dev/null) != "${packages[*]}" ]] || exit 0
rm -rf "$root" "$root.draft"
# shellcheck disable=SC2016 # the hook gets the root as its argument
mmdebstrap --quiet --variant=apt --architectures=amd64,arm64 --skip=check/qemu,cleanup/apt/lists \
    --include="${packages[*]} libbz2-1.0:arm64 liblzma5:arm64 libmd0:arm64 libselinux1:arm64" \
    --customize-hook='chroot "$1" sh -c "cd /opt && apt-get -qq download dpkg:arm64"' \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$root.draft"
echo "${packages[*]}" >"$root.draft/opt/packages"
mv "$root.draft" "$root"
