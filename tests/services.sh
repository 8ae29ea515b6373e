#!/usr/bin/env bash
# Installs the servers that the system tests start and stop: MinIO for S3, Azurite for Azure Blob
# Storage, fake-gcs-server for Google Cloud Storage, and llama.cpp for embeddings.
# It also installs Go, unless the one on the PATH is recent enough.
set -euo pipefail

services=${XDG_CACHE_HOME:-$HOME/.cache}/tutti/services
go_version=1.26 # what fake-gcs-server and oapi-codegen need

has_recent_go() {
    local found
    found=$(go env GOVERSION 2>/dev/null) &&
        printf '%s\n' "go$go_version" "$found" | sort --version-sort --check=quiet
}

from_conda_forge() {
    micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2"
}

# Each of these takes a folder and a version, and leaves its program in the folder's bin.

install_go() {
    from_conda_forge "$1" "go-nocgo=$2"
}

install_minio() {
    from_conda_forge "$1" "minio-server=$2"
}

install_llama.cpp() {
    from_conda_forge "$1" "llama.cpp=$2=cpu*"
}

install_azurite() {
    npm install --global --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error \
        "azurite@$2"
}

install_fake-gcs-server() {
    # Unoptimised, it compiles sooner.
    GOBIN=$1/bin go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
        "github.com/fsouza/fake-gcs-server@v$2"
}

# ensure NAME VERSION CLIENT. The version is recorded last, so a broken-off install starts again.
ensure() {
    local name=$1 version=$2 client=$3 folder=$services/$1
    [[ $(cat "$folder/installed" 2>/dev/null) != "$version" ]] || return 0
    if ! command -v "$client" >/dev/null; then
        echo "$0: installing $name needs $client on the PATH" >&2
        exit 1
    fi
    printf '\n== Installing %s %s into %s\n' "$name" "$version" "$folder" >&2
    rm -rf "$folder"
    mkdir -p "$services"
    "install_$name" "$folder" "$version"
    echo "$version" >"$folder/installed"
}

if [[ $* != install ]]; then
    echo "usage: $0 install" >&2
    exit 2
fi
has_recent_go || ensure go "$go_version" micromamba
PATH=$services/go/bin:$PATH
ensure minio 2025.01.20.14.49.07 micromamba
ensure llama.cpp 9222 micromamba
ensure azurite 3.35.0 npm # 3.37 needs Node.js 22
ensure fake-gcs-server 1.56.1 go
