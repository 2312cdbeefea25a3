#!/bin/sh
# Installs the Debian 12 or Ubuntu 24.04 packages that are missing for one purpose.
set -eu

usage="usage: $0 [build|test|lint|fuzz|package|system|all]   (default: build)"
build="build-essential cmake ninja-build pkg-config libuv1-dev libmsgpack-dev libinih-dev
    libfftw3-dev libsystemd-dev libjansson-dev libmicrohttpd-dev libbsd-dev
    libcairo2-dev libsndfile1-dev libarchive-dev libexpat1-dev fonts-dejavu-core python3-dev"
test="$build libcmocka-dev python3-numpy python3-scipy python3-msgpack python3-pytest
    haproxy openssl python3-pytest-xdist python3-distributed python3-joblib abigail-tools octave"
lint="$test clang-format clang-tidy shellcheck python3-venv"
fuzz="$build clang libclang-rt-dev llvm python3-msgpack"
package="$build debhelper lowdown python3-venv"
system="$package e2fsprogs lintian mmdebstrap qemu-system-x86"

fail() {
    echo "install-dependencies: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

is_installed() {
    # The tests need only HAProxy's program, even if its service cannot start.
    [ "$1" = haproxy ] && /usr/sbin/haproxy -v >/dev/null 2>&1 && return
    dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    else
        sudo "$@"
    fi
}

case "$#:${1-}" in
0: | 1:build) wanted=$build ;;
1:test) wanted=$test ;;
1:lint) wanted=$lint ;;
1:fuzz) wanted=$fuzz ;;
1:package) wanted=$package ;;
1:system) wanted=$system ;;
1:all) wanted="$lint $fuzz $system" ;;
1:-h | 1:--help) echo "$usage" && exit 0 ;;
*) echo "$usage" >&2 && exit 2 ;;
esac

if ! has apt-get || ! has dpkg-query; then
    fail "this is not Debian or Ubuntu. Install your system's equivalents of these, then use" \
        "cmake directly: $(echo "$wanted" | xargs)"
fi

set --
for package in $wanted; do
    is_installed "$package" || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

[ "$(id -u)" -eq 0 ] || has sudo || fail "sudo is missing. As root, run: apt-get install $*"

echo "Installing: $*"
# One broken third-party source fails the update, though the packages may still be at hand.
as_root apt-get update -q || echo "install-dependencies: apt-get update failed; going on" >&2
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -q -y --no-install-recommends -o DPkg::Lock::Timeout=120 "$@" ||
    for package; do
        is_installed "$package" || fail "apt-get could not install: $*"
    done
