#!/bin/sh
# Builds the Python package's manylinux wheel. It runs where glibc is as new as this machine's.
set -eu

usage="usage: $0 [OUTPUT FOLDER]   (default: build/wheel)"
root=$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)
case "$#:${1-}" in
1:-h | 1:--help) echo "$usage" && exit 0 ;;
1:-*) echo "$usage" >&2 && exit 2 ;;
0: | 1:?*) output=${1-$root/build/wheel} ;;
*) echo "$usage" >&2 && exit 2 ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

if ! python3 -m venv "$work/tools"; then
    echo "build-wheel: needs python3 with venv: sudo apt-get install python3-venv" >&2
    exit 1
fi
export PATH="$work/tools/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --quiet 'auditwheel>=6,<7' patchelf
pip wheel --no-deps --wheel-dir "$work/plain" "$root"
auditwheel repair --strip --wheel-dir "$output" "$work"/plain/*.whl
