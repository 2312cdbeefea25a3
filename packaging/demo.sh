#!/bin/sh
# Builds fftd, starts a private daemon, and transforms a signal through the C example.
# Arguments go to the daemon, as in: packaging/demo.sh --backend cpu
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "$0")")/.." && pwd)
build=$root/build
# Not in TMPDIR, whose name can be too long for a socket.
scratch=$(mktemp -d /tmp/fftd-demo.XXXXXX)
log=$scratch/log
daemon=

clean_up() {
    if [ -n "$daemon" ]; then
        kill "$daemon" 2>/dev/null || true
        wait "$daemon" || true
    fi
    rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM

fail() {
    cat "$log" >&2
    echo "demo: $1" >&2
    exit 1
}

"$root/packaging/install-dependencies.sh" build

echo "== Building in $build"
if [ ! -e "$build/build.ninja" ] && [ ! -e "$build/Makefile" ]; then
    cmake -S "$root" -B "$build" -G Ninja >"$log" 2>&1 || fail "cmake failed"
fi
cmake --build "$build" >"$log" 2>&1 || fail "the build failed"

echo "== Starting a private daemon"
export FFTD_ADDRESS="$scratch/fftd.sock"
"$build/bin/fftd" --config /dev/null "$@" --socket "$FFTD_ADDRESS" >"$log" 2>&1 &
daemon=$!
until "$build/bin/fftctl" status >/dev/null 2>&1; do
    kill -0 "$daemon" 2>/dev/null || fail "the daemon did not start"
    [ $((tries = ${tries:-0} + 1)) -le 600 ] || fail "the daemon does not answer"
    sleep 0.1
done
cat "$log"

echo "== The spectrum of three tones (client/examples/one_call.c)"
"$build/libexec/fftd/example_one_call" || fail "the example failed"

echo "== fftctl status"
"$build/bin/fftctl" status || fail "fftctl failed"

echo "== Stopping the daemon"
kill "$daemon"
status=0
wait "$daemon" || status=$?
daemon=
[ "$status" -eq 0 ] || fail "the daemon ended with status $status"
