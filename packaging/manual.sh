#!/usr/bin/env bash
# manual.sh TUTTI prints the man page, with each command's own help.
set -euo pipefail

cat <<'END'
.TH TUTTI 1
.SH NAME
tutti \- exact keyword, vector and hybrid search
.SH SYNOPSIS
.B tutti
.I COMMAND DB
.RI [ ARGUMENTS ]
.SH DESCRIPTION
tutti gives the answer that one machine would give, to the bit, or an error that names the cause.
.I DB
is a directory, an object store's URL or a server's address.
The manual is in
.IR /usr/share/doc/tutti .
.SH COMMANDS
END
for command in $("$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
    printf '.SS %s\n.nf\n' "$command"
    "$1" "$command" --help | sed 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
    echo .fi
done
cat <<'END'
.SH EXIT STATUS
0 on success, 2 for a wrong call or bad input, and 1 for anything else.
.SH FILES
.TP
.I /var/lib/tutti/node
The folder of the node that tutti.service runs.
.TP
.I /etc/default/tutti
Its environment.
END
