#!/bin/sh
# For a build without root: unpacks into DIR those of the Debian or Ubuntu packages that are not
# installed, with all that they need. apt checks their signatures as usual.
set -eu

[ $# -ge 2 ] || { echo "usage: $0 DIR PACKAGE..." >&2 && exit 2; }
mkdir -p "$1"
root=$(readlink -f "$1")
shift
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial"

# With lists of its own, since the system's may be stale, and none of the system's hooks.
cat >"$state/apt.conf" <<EOF
Dir::State::Lists "$state/lists";
Dir::Cache "$state";
Dir::Log "$state";
Debug::NoLocking "true";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
EOF
apt-get -qq -c "$state/apt.conf" update || echo "apt-get update failed; going on" >&2
apt-get -qq -c "$state/apt.conf" install --download-only --no-install-recommends --no-upgrade "$@"

for package in "$state"/archives/*.deb; do
    case ${package##*/} in
    libc6[-_]* | '*.deb') ;; # the system's loader works only with its own C library
    *) dpkg-deb --extract "$package" "$root" ;;
    esac
done

find "$root" -name '*.pc' -type f -exec sed -i "s|^\([a-z_]*\)=/usr|\1=$root/usr|" {} +
# A library's link points at the unpacked file if there is one, and otherwise at the system's.
find "$root" -name 'lib*.so' -type l | while read -r link; do
    target=$(readlink "$link")
    case $target in
    /*) ;;
    *) target=$(dirname "${link#"$root"}")/$target ;;
    esac
    [ ! -e "$root$target" ] || target=$root$target
    ln -sfn "$target" "$link"
done
