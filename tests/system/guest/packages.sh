# shellcheck shell=bash disable=SC2154
# The packages, from installation to purge.

check_client_alone() {
    quietly dpkg --install old/libfftd*.deb old/fftctl_*.deb
    fails_with "cannot reach a daemon" fftctl status
    prints libfftd-fftw fftctl exec -- cat /proc/self/maps
}

check_installation() {
    quietly dpkg --install old/fftd_*.deb old/fftd-backend-cpu_*.deb
    systemctl --quiet is-enabled fftd.socket
    systemctl --quiet is-enabled fftd.service
    systemctl --quiet is-active fftd.service
    ls /usr/share/man/man{1/fftctl.1,3/libfftd.3,5/fftd.conf.5,7/fftd-protocol.7,8/fftd.8}.gz \
        >/dev/null
    useradd --groups fftd member
    useradd outsider
}

# completes EXPECTED WORD...
completes() {
    local COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2)) COMPREPLY=()
    _fftd_complete "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    [ "${COMPREPLY[*]}" = "$1" ]
}

check_completion() {
    # shellcheck disable=SC1091
    . /usr/share/bash-completion/completions/fftctl
    completes status fftctl sta
    completes --depth fftctl bench --de
    completes dpkg-divert fftctl exec -- dpkg-diver
    completes --slot-size fftd --slot-s
    completes warning fftd --log-level w
}

# The guest has no CUDA, which is how a broken installation of it looks.
check_missing_cuda() {
    local package=(old/fftd-backend-cuda_*.deb)
    if [ ! -f "${package[0]}" ]; then
        echo "SKIPPED: the next check, for want of fftd-backend-cuda"
        return
    fi
    prints ' libcufft-[0-9-]+ [|] libcufft[0-9]+, cuda-nvrtc-[^,]+, libnvjitlink-[^,]+, libc6' \
        dpkg-deb --field "${package[0]}" Depends
    if dpkg-deb --field "${package[0]}" Depends Recommends Conflicts Breaks Replaces |
        grep -E 'nvidia|driver|libcuda[0-9]'; then
        return 1
    fi
    configure "backend = cuda"
    quietly dpkg --install --force-depends "${package[0]}"
    fails_with failed systemctl start fftd.service
    eventually restarted 1
    logged libcufft --priority err
    quietly dpkg --purge fftd-backend-cuda
}

check_upgrade() {
    local before inode
    configure "max_jobs = 4321"
    run_job
    before=$(property MainPID)
    inode=$(stat --format '%i %z' /run/fftd/fftd.sock)
    quietly dpkg --install --force-confdef new/{fftd,fftd-backend-cpu,fftctl,libfftd*}_*.deb
    prints '\+1$' dpkg-query --show fftd
    [ "$(cat "$config")" = "max_jobs = 4321" ]
    [ "$(property MainPID)" != "$before" ]
    [ "$(stat --format '%i %z' /run/fftd/fftd.sock)" = "$inode" ]
    prints 4321 fftctl status --json
    run_job
}

check_purge() {
    local daemon left
    daemon=$(property MainPID)
    quietly dpkg --purge fftd fftd-backend-cpu fftctl libfftd-dev libfftd-fftw0 libfftd0
    [ ! -e "/proc/$daemon" ]
    [ -z "$(systemctl list-units --no-legend --state active,activating,failed 'fftd*')" ]
    left=$(find /etc /run /usr/{bin,include,lib,share/{doc,man}} /var/cache /var/lib/systemd \
        -name '*fft[dc]*')
    [ -z "$left" ] || { echo "$left" && return 1; }
}
