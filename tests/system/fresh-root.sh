#!/bin/bash
# Follows the README and the tutorial word for word, as a new user of a fresh system, on a clone of
# this checkout's HEAD. See docs/contributing.md.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
cd "$here/../.."

if [ $# -ne 2 ] || [ ! -x "$1/usr/bin/sudo" ] || [[ ! $2 =~ ^(clone|packages|pip)$ ]] ||
    [ "$EUID" -ne 0 ] || [ "$1" -ef / ]; then
    echo "usage, as root: $0 /ROOT clone|packages|pip" >&2
    echo "ROOT is a new system with sudo and git, as from debootstrap. The check changes it." >&2
    exit 2
fi
root=$1

readme() { "$here/page_script.py" README.md "$@"; }
tutorial() { "$here/page_script.py" docs/tutorial.md "$@"; }

from_clone() {
    readme "## Get running" "Now run your own"
}

# There is no systemd here, so the daemon is started by hand. run.sh checks the service.
from_packages() {
    "$here/page_script.py" docs/service.md "## Install" "| Package |" |
        sed 's/fftd-backend-cuda/fftd-backend-cpu,libfftd-dev/; /^fftctl status/d'
    readme "Start the daemon" "Now run your own"
}

from_pip() {
    tutorial "**pip alone**" "Whichever way"
    readme "Start the daemon" "For Python"
    without=(--without '<fftd.h>')
}

without=()
{
    "from_$2"
    readme "## Recordings" "## Manual"
    echo "mkdir ~/tutorial; cd ~/tutorial"
    tutorial "Whichever way" "## Where to go next" "${without[@]}"
    echo "cp hum.py your_script.py; cp plain_fftw your_program"
    readme "Now run your own" "## Limits"
} >"$root/follow.sh"

chroot "$root" useradd --create-home --shell /bin/bash reader
echo "reader ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/reader"
echo 'APT::Get::Assume-Yes "true";' >"$root/etc/apt/apt.conf.d/90yes"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
cp /etc/resolv.conf "$root/etc/resolv.conf"
echo "127.0.0.1 localhost $(hostname)" >"$root/etc/hosts"
git clone --quiet --no-local . "$root/home/reader/fftd"
chroot "$root" chown -R reader: /home/reader

# The namespaces take the mounts and the daemon with them when the script ends.
# shellcheck disable=SC2016
unshare --pid --fork --kill-child --mount-proc="$root/proc" sh -ec '
    mount -t tmpfs none "$0/dev/shm"
    mount -t devpts -o newinstance,ptmxmode=666 none "$0/dev/pts"
    exec env -i /usr/sbin/chroot "$0" /bin/su --login reader -c "cd fftd && bash -v /follow.sh"
' "$root" </dev/null
echo "ok: the README and the tutorial, from $2"
