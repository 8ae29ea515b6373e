#!/bin/sh
# The user and /var/lib/tutti stay, even on a purge: the database may be there.
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    systemctl disable --now tutti.service
fi
