#!/bin/sh
# Builds the Debian packages into DIR. See docs/service.md.
set -eu

usage="usage: $0 DIR [BUILD]   (BUILD: a finished CMake build to package instead of compiling)"
case "$#:${1-}" in
1:-h | 1:--help) echo "$usage" && exit 0 ;;
[12]:[!-]*) ;;
*) echo "$usage" >&2 && exit 2 ;;
esac

fail() {
    echo "build-deb: $*" >&2
    exit 1
}

[ $# -eq 1 ] || [ -f "$2/CMakeCache.txt" ] || fail "$2 is not a CMake build folder"
root=$(dirname "$(dirname "$(readlink -f "$0")")")
mkdir -p "$1"
out=$(readlink -f "$1")
"$root/packaging/install-dependencies.sh" package

# debhelper wants debian/ at the top of a tree, and writes both there and above it.
scratch=$(mktemp -d /tmp/fftd-deb.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
umask 022
mkdir "$scratch/fftd"
cp -R "$root/packaging/debian" "$scratch/fftd/"
ln -s "$root" "$scratch/fftd/source"

if [ $# -eq 2 ]; then
    ln -s "$(readlink -f "$2")" "$scratch/fftd/build"
else
    (
        eval "$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)"
        CFLAGS="$CFLAGS $CPPFLAGS -ffile-prefix-map=$root=." \
            cmake -S "$root" -B "$scratch/fftd/build" -G Ninja -DFFTD_CUDA="${FFTD_CUDA:-AUTO}"
    )
    cmake --build "$scratch/fftd/build"
fi
cd "$scratch/fftd"

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' build/CMakeCache.txt)
changed=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || date +%s)}
cat >debian/changelog <<EOF
fftd ($version) unstable; urgency=medium

  * Version $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -u -d "@$changed")
EOF

profiles=
if [ ! -e build/lib/fftd/cuda.so ]; then
    echo "build-deb: the build has no CUDA backend, so fftd-backend-cuda is left out" >&2
    profiles=pkg.fftd.nocuda
fi
DEB_BUILD_PROFILES=$profiles dpkg-buildpackage --build=binary --no-sign --no-pre-clean \
    --no-check-builddeps
cp ../*.deb "$out"
echo "The packages are in $out"
