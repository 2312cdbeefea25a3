#!/bin/sh
# Builds the manylinux wheels, which run where glibc is as new as this machine's: fftd, and on
# request fftd-cuda. See docs/python.md.
set -eu

usage="usage: $0 [--cuda[=BUILD]] [OUTPUT FOLDER]   (default: build/wheel)
BUILD is a finished CMake build, whose CUDA backend is packaged instead of compiling one."
root=$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)
cuda=
module=
case "${1-}" in
--cuda) cuda=yes && shift ;;
--cuda=?*) cuda=yes module=${1#*=}/lib/fftd/cuda.so && shift ;;
esac
case "$#:${1-}" in
1:-h | 1:--help) echo "$usage" && exit 0 ;;
1:-*) echo "$usage" >&2 && exit 2 ;;
0: | 1:?*) output=${1-$root/build/wheel} ;;
*) echo "$usage" >&2 && exit 2 ;;
esac

fail() {
    echo "build-wheel: $*" >&2
    exit 1
}

[ -z "$module" ] || [ -f "$module" ] || fail "there is no $module"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

python3 -m venv "$work/tools" || fail "needs python3 with venv: sudo apt-get install python3-venv"
export PATH="$work/tools/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --quiet 'auditwheel>=6,<7' patchelf 'scikit-build-core>=0.10'
# auditwheel takes Cairo's X11 and XML libraries for granted, but a server may have none of them.
sed -i -E 's/"lib(X[^"]*|expat[^"]*)", //g' \
    "$work"/tools/lib/*/site-packages/auditwheel/policy/manylinux-policy.json

# build SOURCE [AUDITWHEEL FLAG]...
build() {
    pip wheel --no-deps --no-build-isolation --wheel-dir "$work/plain" "$1"
    shift
    auditwheel repair "$@" --wheel-dir "$output" "$work"/plain/*.whl
    rm -r "$work/plain"
}

build "$root"
[ -n "$cuda" ] || exit 0
if [ -n "$module" ]; then
    SKBUILD_CMAKE_DEFINE=FFTD_CUDA_MODULE=$(readlink -f "$module")
    export SKBUILD_CMAKE_DEFINE
fi
build "$root/packaging/cuda-wheel" --exclude 'libcufft.so.*'
