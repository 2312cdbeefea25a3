# shellcheck shell=bash
# An emulated machine is slow and uneven, so the checks poll and never rely on a pause.

readonly config=/etc/fftd/fftd.conf

eventually() {
    local deadline=$((SECONDS + 150))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || { echo "never true: $*" && return 1; }
        sleep 1
    done
}

quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" && return 1; }
}

# prints PATTERN COMMAND...
prints() {
    local output
    if ! output=$("${@:2}" 2>&1) || ! grep -qE -- "$1" <<<"$output"; then
        echo "expected success and \"$1\" from ${*:2}: $output" && return 1
    fi
}

# fails_with PATTERN COMMAND...
fails_with() {
    local output
    if output=$("${@:2}" 2>&1) || ! grep -qE -- "$1" <<<"$output"; then
        echo "expected failure and \"$1\" from ${*:2}: $output" && return 1
    fi
}

as() {
    setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

# The command checks each result against a direct sum.
run_job() {
    quietly as member fftctl bench "rfft f32 4x256" --seconds 0.05 "$@"
}

property() {
    systemctl show --value --property "$1" fftd.service
}

# logged PATTERN [JOURNALCTL OPTION]...
logged() {
    journalctl --quiet --unit fftd.service --grep "$@" >/dev/null
}

restarted() {
    [ "$(property NRestarts)" -ge "$1" ]
}

# Stops the daemon, and replaces its config.
configure() {
    quietly systemctl stop fftd.service
    echo "$1" >"$config"
}
