#!/bin/bash
# Builds and runs the fuzz targets, after replaying the inputs in regressions/.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=${FFTD_FUZZ_BUILD-$here/../../build/fuzz}
usage="usage: $0 [--seconds N] [TARGET]...   (default: a short seeded run of every target)"

# The executions of the seeded run.
declare -A runs=([frame]=10000 [conversation]=300 [ring]=120 [replies]=600 [npy]=5000
    [sigmf]=3000 [wav]=1000 [recording]=300 [config]=400 [tokens]=400 [expression]=10000)

seconds=
if [ "${1-}" = --seconds ]; then
    [[ ${2-} =~ ^[1-9][0-9]*$ ]] || { echo "$usage" >&2 && exit 2; }
    seconds=$2
    shift 2
fi
[ $# -gt 0 ] || set -- "${!runs[@]}"
for target; do
    [ -n "${runs[$target]-}" ] || { echo "$usage; targets: ${!runs[*]}" >&2 && exit 2; }
done

"$here/../../packaging/install-dependencies.sh" fuzz
# The seeded run is so short that optimising would cost far more than it saves.
level=0
[ -z "$seconds" ] || level=1
mkdir -p "$build"/{logs,findings}
{
    cmake -S "$here/../.." -B "$build" -G Ninja -DCMAKE_C_COMPILER=clang -DFFTD_FUZZ=ON \
        -DFFTD_CUDA=OFF -DCMAKE_BUILD_TYPE=Fuzz \
        -DCMAKE_C_FLAGS="-O$level -gline-tables-only" &&
        cmake --build "$build" --parallel "$(nproc)" --target "${@/#/fuzz_}"
} >"$build/logs/build" 2>&1 || { cat "$build/logs/build" && exit 1; }
/usr/bin/python3 "$here/seeds.py" "$build/seeds"

fuzz() {
    local target=$1 log=$build/logs/$1 corpus=$build/corpus/$1 outcome=passed
    local options=(-dict="$build/seeds/$target.dict" -artifact_prefix="$build/findings/$target-"
        -max_len=2048 -timeout=300 -close_fd_mask=2 -print_final_stats=1 -print_funcs=0)
    if [ -n "$seconds" ]; then
        options+=(-max_total_time="$seconds")
    else
        corpus=$build/corpus/seeded-$target
        rm -rf "$corpus"
        options+=(-seed=1 -runs="${runs[$target]}")
    fi
    # The daemon keeps caches between inputs, so its leaks are sought once, after it has stopped.
    [[ ! $target =~ ^(conversation|ring)$ ]] || options+=(-detect_leaks=0 -max_len=512)
    [ ! -d "$here/regressions/$target" ] || options+=("$here/regressions/$target")
    mkdir -p "$corpus"
    local TIMEFORMAT='time: %0R s, of CPU %1U + %1S s'
    { time "$build/bin/fuzz_$target" "$corpus" "$build/seeds/$target" "${options[@]}"; } \
        >"$log" 2>&1 || { outcome=FAILED && tail -n 60 "$log"; }
    echo "$target: $outcome;" "$(sed -En 's/^#([0-9]+)\sDONE +cov: ([0-9]+).*/\1 runs, \2 edges/p
        /^(jobs|time): /p' "$log" | paste -sd ';' | sed 's/;/; /g')"
    [ $outcome = FAILED ] || touch "$log.passed"
}

export UBSAN_OPTIONS=print_stacktrace=1
for target; do
    rm -f "$build/logs/$target.passed"
    [ "$(jobs -pr | wc -l)" -lt 4 ] || wait -n || true
    fuzz "$target" &
done
wait
for target; do
    [ -f "$build/logs/$target.passed" ]
done
