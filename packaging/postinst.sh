#!/bin/sh
# A running node is left running: an upgrade restarts the nodes one at a time.
set -e
if [ "$1" = configure ]; then
    adduser --quiet --system --group --home /var/lib/tutti --no-create-home tutti
    install -d -m 700 -o tutti -g tutti /var/lib/tutti
    [ ! -d /run/systemd/system ] || systemctl daemon-reload
fi
