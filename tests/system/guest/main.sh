#!/bin/bash
# Runs in the guest. Each check starts from the state that the one before it left.
set -Eeuo pipefail
cd /payload
for file in support.sh packages.sh service.sh; do
    # shellcheck disable=SC1090
    . "./$file"
done

report_failure() {
    echo "FAILED: $check, at ${BASH_SOURCE[1]}:$1: $2"
    journalctl --no-pager --lines 40 --unit 'fftd*'
}
trap '[ "$BASH_SUBSHELL" -gt 0 ] || report_failure "$LINENO" "$BASH_COMMAND"' ERR

for check in client_alone installation units sandbox completion activation access reload \
    tcp_listener http_listener container watchdog lost_device endless_retries missing_cuda \
    upgrade purge; do
    "check_$check"
    echo "ok: $check (at $SECONDS s)"
done
