# shellcheck shell=bash
# The stages that run the tests, on the emulator.
: "${work:?}" "${jobs:?}"

# The README's two commands. The second finds everything built.
stage_test() {
    rm -rf "$work/cpu"
    ORIEL_BUILD_DIR=$work/cpu cmake/quickstart.sh test -DORIEL_PLATFORM=cpu -DORIEL_WERROR=ON
    ORIEL_BUILD_DIR=$work/cpu cmake/quickstart.sh run
}

# The test stage has run the threads in forward order; each pass here takes another.
stage_sanitize() {
    configure sanitize -DORIEL_PLATFORM=cpu -DORIEL_SANITIZE=ON
    cmake --build "$work/sanitize" --parallel "$jobs"
    run_sanitized 32 reverse
    run_sanitized 64 shuffled
}

run_sanitized() {
    echo "Waves of $1, threads in $2 order"
    ORIEL_CPU_WAVE_SIZE=$1 ORIEL_CPU_THREAD_ORDER=$2 UBSAN_OPTIONS=print_stacktrace=1 \
        ctest --test-dir "$work/sanitize" --parallel "$jobs" --output-on-failure --no-tests=error
}
