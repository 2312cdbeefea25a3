#!/bin/sh
# Unpacks promtool from the distribution's package into DIR, for the tests. Installing Debian 12's
# package instead would start a Prometheus server.
set -eu

[ $# -eq 1 ] || { echo "usage: $0 DIR" >&2 && exit 2; }
[ ! -x "$1/promtool" ] || exit 0

package=prometheus
if apt-cache show promtool 2>/dev/null | grep -qx 'Package: promtool'; then
    package=promtool
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(cd "$scratch" && apt-get download -q "$package" && dpkg-deb --extract ./*.deb .)
install -D "$scratch/usr/bin/promtool" "$1/promtool"
