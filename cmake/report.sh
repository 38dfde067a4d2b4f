#!/usr/bin/env bash
# Runs the tests and the benchmark on this machine's GPU, and writes one file that tells how it went.
set -uo pipefail

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    cat <<END
Usage: cmake/report.sh [CMake options]

Builds as 'cmake/quickstart.sh test' does, runs the tests and the benchmark, and writes
oriel-report.txt, or \$ORIEL_REPORT. A step that fails is recorded, and the others still run.
\$ORIEL_BENCH_OPTIONS goes to oriel_bench.
END
    exit 0
fi

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${ORIEL_BUILD_DIR:-$root/build}
report=${ORIEL_REPORT:-oriel-report.txt}
read -ra bench_options <<<"${ORIEL_BENCH_OPTIONS:-}"

if_installed() {
    if command -v "$1" >/dev/null; then "$@"; fi
}

describe_machine() {
    date --utc
    echo "Revision: $(git -C "$root" describe --always --dirty 2>/dev/null || echo unknown)"
    echo "Options: $*"
    uname -srm
    sed -n 's/^PRETTY_NAME=//p' /etc/os-release
    if_installed nvidia-smi --query-gpu=name,compute_cap,memory.total,driver_version --format=csv
    if_installed rocminfo | grep -E 'Name:|Compute Unit:|Wavefront Size:'
    for tool in cmake cc nvcc hipcc; do
        if_installed "$tool" --version 2>/dev/null
    done
    return 0
}

# It builds for itself, since the tests may have stopped short of that, as they do without Check.
run_benchmark() {
    cmake -S "$root" -B "$build" "$@" &&
        cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
            --target oriel_bench || return
    if grep -q '^ORIEL_PLATFORM:.*=cpu$' "$build/CMakeCache.txt" && ((!${#bench_options[@]})); then
        echo "This build only emulates a GPU, so there is nothing to time."
        return 1
    fi
    "$build/bin/oriel_bench" "${bench_options[@]}"
}

run_steps() {
    local tests=passed benchmark=passed
    echo "==== Machine"
    describe_machine "$@"
    echo "==== Tests"
    "$root/cmake/quickstart.sh" test "$@" || tests=FAILED
    echo "==== Benchmark"
    run_benchmark "$@" || benchmark=FAILED
    echo "==== Tests: $tests. Benchmark: $benchmark."
    [[ $tests == passed && $benchmark == passed ]]
}

: >"$report" || exit 2
run_steps "$@" 2>&1 | tee "$report"
status=$?
echo "The report is in $report"
exit $status
