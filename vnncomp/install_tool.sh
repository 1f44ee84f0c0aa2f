#!/usr/bin/env bash
# VNN-COMP: install_tool.sh v1
# Builds vnncomp/holdfast. Any Go from 1.21 on fetches the release that go.mod names.
set -euo pipefail
[ "${1:-}" = v1 ] || { echo "usage: $0 v1" >&2; exit 1; }
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if ! command -v go >/dev/null; then
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update
	$sudo apt-get install -y golang-go ca-certificates
fi
GOTOOLCHAIN=auto CGO_ENABLED=0 go build -o vnncomp/holdfast ./cmd/holdfast
vnncomp/holdfast --version
