#!/bin/sh
# Installs the wheels in a folder, with only what they depend on, outside the checkout and with no
# other fftd in sight, and runs jobs. See docs/testing.md.
set -eu

usage="usage: $0 [--cuda] [--offline] FOLDER
--cuda     also install fftd-cuda, and serve from it with the CUDA Toolkit hidden
--offline  take NumPy and NVIDIA's wheels from those that python3 has"
cuda=
offline=
while [ $# -gt 1 ]; do
    case $1 in
    --cuda) cuda=yes ;;
    --offline) offline=yes ;;
    *) break ;;
    esac
    shift
done
if [ $# -ne 1 ] || [ ! -d "$1" ]; then
    echo "$usage" >&2
    exit 2
fi
here=$(dirname "$(readlink -f "$0")")
wheels=$(readlink -f "$1")
set -- "$wheels"/fftd-*-cp310-abi3-manylinux*.whl
[ -f "$1" ] || { echo "$wheels has no manylinux wheel on the stable ABI" >&2 && exit 1; }
[ -z "$cuda" ] || set -- "$1[cuda]" "$wheels"/fftd_cuda-*.whl

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$here/wheel_check.py" .
unset PYTHONPATH FFTD_LIBRARY FFTD_PROGRAM FFTD_ADDRESS
python3 -m venv ${offline:+--without-pip} venv
if [ -n "$offline" ]; then
    python3 -c 'import sys; print(*sys.path[1:], sep="\n")' >"$(echo venv/lib/*/site-packages)/host.pth"
fi
venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
    ${offline:+--no-index} "$@"

# In a mount namespace of the check's own, an empty folder covers each that holds a cuFFT.
# shellcheck disable=SC2016
hide='for library in /usr/local/cuda*/lib64/libcufft.so.*; do
    [ ! -e "$library" ] || mount -t tmpfs none "$(dirname "$library")" || exit
done
exec "$@"'
set -- venv/bin/python -W error wheel_check.py "$wheels" ${cuda:+--cuda}
if [ -n "$cuda" ] && unshare --map-root-user --mount sh -c "$hide" sh true; then
    set -- unshare --map-root-user --mount sh -c "$hide" sh "$@"
elif [ -n "$cuda" ]; then
    echo "cannot hide the toolkit here, so only the loader's log shows that it is unused" >&2
fi
"$@"
