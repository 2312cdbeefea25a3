# shellcheck shell=bash disable=SC2154
# The service, as an operator and its users meet it.

check_units() {
    # Without --recursive-errors, a misspelt key passes.
    systemd-analyze verify --recursive-errors=no --man=no fftd.socket fftd.service \
        fftd-nvidia.service
    systemd-analyze security --no-pager --threshold=25 fftd.service | tail -n 1
}

check_sandbox() {
    local daemon inside
    daemon=$(property MainPID)
    prints '^fftd$' stat --format %U "/proc/$daemon/"
    prints '^CapBnd:\s0+$' cat "/proc/$daemon/status"
    prints '^Seccomp:\s2$' cat "/proc/$daemon/status"
    prints '^Max core file size +0 +0 ' cat "/proc/$daemon/limits"

    inside=(nsenter --target "$daemon" --mount setpriv --reuid fftd --regid fftd --clear-groups)
    prints '^fftd ' "${inside[@]}" sh -c 'exec /proc/self/exe -c "fftd --version"'
    fails_with "Read-only" "${inside[@]}" touch /run/lock/fftd
    "${inside[@]}" touch /var/cache/fftd/kept
    configure ""
    [ -f /var/cache/fftd/kept ]
}

check_activation() {
    [ "$(property ActiveState)" = inactive ]
    run_job
    [ "$(property ActiveState)" = active ]
    [ -n "$(property StatusText)" ]
}

check_access() {
    prints '^root fftd 660$' stat --format '%U %G %a' /run/fftd/fftd.sock
    run_job --inline
    fails_with "Permission denied" as outsider fftctl status
}

has_limit() {
    [[ $(fftctl status --json) == *"$1"* ]]
}

check_reload() {
    local before
    before=$(property MainPID)
    echo "max_jobs = 54321" >"$config"
    systemctl reload fftd.service
    eventually has_limit 54321

    printf 'max_jobs = 12345\nslot_sise = 1M\n' >"$config"
    fails_with failed systemctl reload fftd.service
    eventually logged "did you mean slot_size"
    has_limit 54321
    run_job
    [ "$(property MainPID)" = "$before" ]
}

fetch() {
    exec 3<>/dev/tcp/127.0.0.1/9400
    printf 'GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n' "$1" >&3
    timeout 60 cat <&3
}

check_http_listener() {
    configure "http = 127.0.0.1:9400"
    systemctl start fftd.service
    prints '^HTTP/1.1 200' fetch /ready
}

check_tcp_listener() {
    local drop_in=/etc/systemd/system/fftd.service.d/tokens.conf
    configure "tcp = 127.0.0.1:9401"
    (umask 077 && echo "only-root-reads-this-token" >/etc/fftd/tokens)
    mkdir -p "${drop_in%/*}"
    printf '[Service]\nLoadCredential=tokens:/etc/fftd/tokens\n' >"$drop_in"
    systemctl daemon-reload
    systemctl start fftd.service
    systemctl reload fftd.service
    eventually logged 'reloaded the settings' "_PID=$(property MainPID)"
    FFTD_ADDRESS=tcp://127.0.0.1:9401 FFTD_TOKEN_FILE=/etc/fftd/tokens prints token:1 fftctl status
    configure ""
    rm "$drop_in" /etc/fftd/tokens
    systemctl daemon-reload
    systemctl start fftd.service
}

# A client that has the socket's directory only through a mount, and keeps it over a restart.
in_container() {
    set -e
    [ $$ -eq 1 ]
    mount --bind /run/fftd /mnt
    mount -t tmpfs none /run
    export FFTD_ADDRESS=/mnt/fftd.sock
    run_job
    touch /tmp/served
    eventually test -e /tmp/restarted
    run_job
}

check_container() {
    unshare --mount --pid --net --ipc --fork --mount-proc \
        bash -c '. ./support.sh && . ./service.sh && in_container' &
    eventually test -e /tmp/served
    systemctl stop fftd.service fftd.socket
    systemctl start fftd.service
    touch /tmp/restarted
    wait $!
}

fed_since() {
    [ "$(property WatchdogTimestampMonotonic)" -gt "$1" ]
}

check_watchdog() {
    eventually fed_since "$(property WatchdogTimestampMonotonic)"
    [ "$(property NRestarts)" -eq 0 ]
    kill -STOP "$(property MainPID)"
    eventually restarted 1
    logged "Watchdog timeout"
    run_job
}

check_lost_device() {
    systemctl set-environment FFTD_FAULTY=lose_length=100
    configure "backend = /payload/faulty.so"
    run_job
    fails_with . as member fftctl bench "fft cf32 1x100" --seconds 0.05 --depth 1
    eventually restarted 1
    run_job
}

# A slow guest cannot fail fast enough to reach systemd's default limits, so ask for them too.
check_endless_retries() {
    [ "$(property StartLimitIntervalUSec)" = 0 ]
    prints '=0$' systemctl show --property TriggerLimitIntervalUSec fftd.socket
    configure "backend = /var/cache/fftd/late.so"
    fails_with failed systemctl start fftd.service
    eventually restarted 2
    logged late.so --priority err
    ln -s /usr/lib/fftd/cpu.so /var/cache/fftd/late.so
    eventually systemctl --quiet is-active fftd.service
    run_job
}
