#!/bin/sh
# Installs what is missing, builds fftd and runs its tests. See docs/testing.md.
set -eu

root=$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)
usage="usage: $0 [--sanitize address,undefined|thread] [PYTEST ARGUMENT]..."

fail() {
    echo "$*" >&2
    exit 2
}

find_python() {
    for python in /usr/bin/python3 python3; do
        if "$python" -c 'import msgpack, numpy, pytest, scipy' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    fail "found no python3 with msgpack, NumPy, pytest and SciPy"
}

sanitize=
case "${1-}" in
-h | --help) echo "$usage" && exit 0 ;;
--sanitize=*) sanitize=${1#*=} && shift ;;
--sanitize) [ $# -ge 2 ] || fail "$usage" && sanitize=$2 && shift 2 ;;
esac

if [ -z "${FFTD_PREFIX-}" ]; then
    "$root/packaging/install-dependencies.sh" test
    FFTD_PREFIX=$root/build
    cuda=
    if [ -n "$sanitize" ]; then
        FFTD_PREFIX=$root/build-$(echo "$sanitize" | tr , -)
        # The sanitizers and the CUDA driver want the same addresses.
        cuda=-DFFTD_CUDA=OFF
    fi
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$FFTD_PREFIX" --log-level=WARNING \
        -DFFTD_TESTS=ON -DFFTD_SANITIZE="$sanitize" ${cuda:+"$cuda"}
    cmake --build "$FFTD_PREFIX" --parallel "$(nproc)"
    export FFTD_PREFIX
elif [ -n "$sanitize" ]; then
    fail "--sanitize makes a build of its own: unset FFTD_PREFIX"
fi

suite=$root/tests
for argument; do
    case $argument in
    -*) ;;
    *.py | *.py::*) suite= ;;
    esac
done

python=$(find_python)
# Where pytest-xdist is installed, the cores share the tests. A later -n overrides this one.
if "$python" -c 'import xdist' 2>/dev/null; then
    set -- -n auto --maxprocesses 8 "$@"
fi
export UBSAN_OPTIONS="${UBSAN_OPTIONS-print_stacktrace=1}"
exec "$python" -m pytest ${suite:+"$suite"} "$@"
