#!/bin/bash
# Checks Debian packages with lintian, then under a real systemd in a virtual machine.
# See docs/service.md.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

if [ $# -ne 2 ] || [ ! -d "$1" ] || [ ! -d "$2" ]; then
    echo "usage: $0 PACKAGES BUILD   (what build-deb.sh made, and a build with FFTD_TESTS=ON)" >&2
    exit 2
fi
"$here/../../packaging/install-dependencies.sh" system

payload=$(mktemp -d /tmp/fftd-system.XXXXXX)
trap 'rm -rf "$payload"' EXIT
chmod 755 "$payload"
mkdir "$payload/old" "$payload/new"
cp "$here"/guest/* "$2/lib/fftd/faulty.so" "$payload"
find "$1" -maxdepth 1 -name '*.deb' ! -name '*-dbgsym_*' -exec cp -t "$payload/old" {} +

# The same package as the next release would be: a later version, and a changed fftd.conf.
make_upgrade() {
    local tree=$payload/tree version
    version=$(dpkg-deb --field "$1" Version)
    dpkg-deb --raw-extract "$1" "$tree"
    sed -i -E "s/^(Version: .*)/\1+1/; s/(fftd[a-z0-9-]* \([<=>]+ $version)\)/\1+1)/g" \
        "$tree/DEBIAN/control"
    [ ! -f "$tree/etc/fftd/fftd.conf" ] || echo "# A new key" >>"$tree/etc/fftd/fftd.conf"
    dpkg-deb --root-owner-group -Znone --build "$tree" "$payload/new/${1##*/}" >/dev/null
    rm -r "$tree"
}

# What the packages need from the distribution. The guest has no CUDA.
needed_packages() {
    for package in "$payload"/old/*.deb; do
        [[ $package == */fftd-backend-cuda_* ]] || dpkg-deb --field "$package" Depends
    done | tr , '\n' | awk 'NF && $1 !~ /fftd/ { print $1 }' | sort -u
}

for package in "$payload"/old/*.deb; do
    make_upgrade "$package"
done

lintian --fail-on error,warning --tag-display-limit 0 "$payload"/old/*.deb &
lintian=$!
status=0
mapfile -t needed < <(needed_packages)
"$here/vm.sh" "$payload" "${needed[@]}" || status=$?
if wait "$lintian"; then
    echo "ok: lintian"
else
    echo "FAILED: lintian" >&2
    status=1
fi
exit "$status"
