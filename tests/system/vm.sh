#!/bin/bash
# Boots this host's Debian release with no network, and runs FOLDER/main.sh in it as root.
# Usage: vm.sh FOLDER [GUEST PACKAGE]...   The guest sees FOLDER as /payload.
# Exits with 0 if main.sh does, with 77 if this host cannot make the guest, else with 1.
set -euo pipefail
PATH=$PATH:/usr/sbin

# shellcheck disable=SC1091
read -r distribution release < <(. /etc/os-release && echo "$ID $VERSION_CODENAME")
if [ "$distribution $(dpkg --print-architecture)" != "debian amd64" ]; then
    echo "SKIPPED: the virtual machine needs a Debian host on amd64" >&2
    exit 77
fi
[ "$(id -u)" -eq 0 ] || exec sudo "$0" "$@"

payload=$1
shift
packages=$(printf '%s\n' systemd systemd-sysv dbus "$@" | sort -u | paste -sd,)
scratch=$(mktemp -d /tmp/fftd-vm.XXXXXX)
trap 'rm -rf --one-file-system "$scratch"' EXIT

make_root() {
    local sources=/etc/apt/sources.list.d/debian.sources
    [ -f "$sources" ] || sources=/etc/apt/sources.list
    # The namespace keeps the bootstrap's mounts from the host.
    unshare --mount mmdebstrap --quiet --variant=essential --include="$packages" \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' \
        "$release" "$scratch/root" "$sources"
    mkdir "$scratch/root/payload"
    cat >"$scratch/root/etc/systemd/system/check.service" <<'EOF'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
ExecStart=mount -o ro /dev/nvme0n2 /payload
ExecStart=bash -c 'stty -F /dev/ttyS1 -opost; { bash /payload/main.sh; echo "exit $$?"; } 2>&1 | cat >/dev/ttyS1'
EOF
}

# The cloud kernel boots from NVMe and ext4 with no initial RAM disk.
fetch_kernel() {
    local kernel
    kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2 }')
    (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User=root "$kernel")
    dpkg-deb --fsys-tarfile "$scratch"/linux-image-*.deb |
        tar -xO --wildcards './boot/vmlinuz-*' >"$image/kernel"
}

recipe=$({ echo "$packages" && declare -f make_root; } | md5sum | cut -c-12)
image=/var/cache/fftd-system-test/$release-$recipe
if [ ! -f "$image/root.img" ]; then
    rm -rf "${image%/*}"
    mkdir -p "$image"
    fetch_kernel
    make_root
    mke2fs -q -t ext4 -d "$scratch/root" "$image/partial" 1G >/dev/null
    mv "$image/partial" "$image/root.img"
fi
mke2fs -q -t ext4 -d "$payload" "$scratch/payload.img" 512M >/dev/null

timeout --foreground -k 5 900 qemu-system-x86_64 -accel tcg -smp 1 -m 1G \
    -nodefaults -nic none -display none -no-reboot -device nvme,serial=fftd \
    -drive "if=none,id=root,format=raw,snapshot=on,file=$image/root.img" \
    -drive "if=none,id=payload,format=raw,file=$scratch/payload.img" \
    -device nvme-ns,drive=root,nsid=1 -device nvme-ns,drive=payload,nsid=2 \
    -serial "file:$scratch/console" -serial stdio -kernel "$image/kernel" \
    -append "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off \
        systemd.unit=check.service systemd.mask=getty.target" </dev/null |
    tee "$scratch/output" || echo "qemu failed, or ran out of time" >&2

# qemu's own status says nothing about the guest's.
if [ "$(tail -n 1 "$scratch/output")" != "exit 0" ]; then
    tail -n 20 "$scratch/console" >&2
    exit 1
fi
