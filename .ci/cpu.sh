# shellcheck shell=bash
# The stages that run the tests, on the emulator.
: "${work:?}" "${jobs:?}"

# The README's two commands. The second finds everything built.
stage_test() {
    rm -rf "$work/cpu"
    ORIEL_BUILD_DIR=$work/cpu cmake/quickstart.sh test -DORIEL_PLATFORM=cpu -DORIEL_WERROR=ON |
        tee "$work/cpu.log"
    ORIEL_BUILD_DIR=$work/cpu cmake/quickstart.sh run
    require_passed conformance_onnx
    require_passed cli_scans
}

# ctest counts a skip as a success, and a test skips itself when its data is missing.
require_passed() {
    grep "$1 .* Passed" "$work/cpu.log" ||
        { echo "$1 was skipped. The install stage provides its data." >&2 && false; }
}

# The test stage has run the threads in forward order; each pass here takes another, and a quarter as
# many random problems from a seed of its own. The second takes the tests that reach every kernel.
stage_sanitize() {
    configure sanitize -DORIEL_PLATFORM=cpu -DORIEL_SANITIZE=ON
    cmake --build "$work/sanitize" --parallel "$jobs"
    run_sanitized 32 reverse 2
    run_sanitized 64 shuffled 3 --tests-regex '^(instances_|hopper_|races$|platform$)'
}

run_sanitized() {
    echo "Waves of $1, threads in $2 order"
    ORIEL_CPU_WAVE_SIZE=$1 ORIEL_CPU_THREAD_ORDER=$2 ORIEL_TEST_SEED=$3 ORIEL_TEST_ROUNDS=25 \
        UBSAN_OPTIONS=print_stacktrace=1 \
        ctest --test-dir "$work/sanitize" --parallel "$jobs" --output-on-failure --no-tests=error \
        "${@:4}"
}

# Short runs from a fixed seed, on the kernels that the sanitize stage compiled.
stage_fuzz() {
    rm -rf "$work/sanitize/fuzz"
    ORIEL_FUZZ_PLAN_ONLY=1 fuzz descriptors 100000
    rm -r "$work/sanitize/fuzz" # That corpus would take minutes to run.
    fuzz descriptors 3000
    fuzz nifti 100000
    fuzz npy 100000
    fuzz options 50000
}

fuzz() {
    test/fuzz/run.sh "$work/sanitize" "$1" -runs="$2" -seed=1 -verbosity=0 -print_funcs=0 \
        -print_final_stats=1
}
