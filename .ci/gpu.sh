# shellcheck shell=bash
# The stages that compile for GPUs. None needs one, and the usual ones fail on a kernel that uses
# scratch.
: "${work:?}" "${tools:?}" "${jobs:?}"

nvidia_report=-Xptxas=-v
amd_report=(-Rpass-analysis=kernel-resource-usage -fno-caret-diagnostics)

# No host code does real work in these builds, so it is not optimised. nvcc's -O is the host's alone.
stage_nvidia() {
    configure nvidia -DORIEL_PLATFORM=nvidia -DCMAKE_CUDA_ARCHITECTURES=90-real \
        -DCMAKE_CUDA_FLAGS=$nvidia_report -DCMAKE_{C,CUDA}_FLAGS_RELEASE='-O0 -DNDEBUG'
    expect_scratch_is_caught nvcc -x cu -arch=sm_90 $nvidia_report
    cmake --build "$work/nvidia" --parallel "$jobs" 2>&1 | .ci/no_scratch.py
    [[ -e /dev/nvidiactl ]] || expect_no_gpu "$work/nvidia"
}

# The amd_code stage compiles every kernel for gfx942. These two take one 16-bit type each, and so
# have dense kernels for their own matrix instruction. The architectures stage has every pairing.
stage_amd() {
    build_with_hipcc -DORIEL_TYPES=f16
}

stage_amd_current() {
    compile_kernels gfx1100 32 v_wmma '_bf16\.|dense_f16'
}

# hipcc chooses how to inline by the last -O, so that one must be the device's.
build_with_hipcc() {
    configure amd -DORIEL_PLATFORM=amd -DCMAKE_CXX_COMPILER=hipcc -DGPU_TARGETS=gfx90a \
        -DCMAKE_CXX_FLAGS="${amd_report[*]}" -DCMAKE_C_FLAGS_RELEASE=-O0 \
        '-DCMAKE_CXX_FLAGS_RELEASE=-O0 -Xarch_device -O3 -DNDEBUG' "$@"
    expect_scratch_is_caught hipcc -x hip --offload-arch=gfx90a "${amd_report[@]}"
    cmake --build "$work/amd" --parallel "$jobs" 2>&1 | .ci/no_scratch.py
    [[ -e /dev/kfd ]] || expect_no_gpu "$work/amd" --dtype f16
}

# Every architecture that the manual lists. Some kernels spill on sm_75, sm_80 and sm_120, which is
# slow but not wrong, so only AMD's are checked for that here.
stage_architectures() {
    local target
    build_with_hipcc
    for target in gfx90a gfx942 gfx950; do compile_kernels $target 64 v_mfma; done
    for target in gfx1100 gfx1201; do compile_kernels $target 32 v_wmma; done
    compile_kernels gfx1030 32 v_fma
    for target in gfx908 gfx9-4-generic; do compile_kernels $target 64 v_mfma 'dense_b?f16'; done
    compile_kernels gfx12-generic 32 v_wmma 'dense_b?f16'
    configure architectures -DORIEL_PLATFORM=nvidia -DCMAKE_CUDA_ARCHITECTURES='75;80;90;120'
    cmake --build "$work/architectures" --parallel "$jobs" --target oriel
}

# Writes assembly for chip $1, whose waves have $2 lanes. Debian's hipcc predates these chips, so a
# new clang compiles the device code with its headers.
compile_for() {
    ccache clang++-22 -x hip -O3 --cuda-device-only "--offload-arch=$1" --rocm-path=/usr \
        "--rocm-device-lib-path=$tools/rocm/lib/amdgcn/bitcode" "-D__AMDGCN_WAVEFRONT_SIZE=$2" \
        -fno-strict-aliasing -Wall -Wextra -Werror -Iinclude -Wno-unused-command-line-argument \
        -S "${@:3}"
}
export -f compile_for

# That clang's report counts a few bytes that it reserves for some kernels and never touches, so
# the check reads the instructions. A fourth argument is a pattern for the files to take.
compile_kernels() {
    local target=$1 wave_size=$2 instruction=$3 pattern=${4:-.}
    local compile=(compile_for "$target" "$wave_size")
    echo "Compiling for $target"
    rm -rf "${work:?}/$target"
    mkdir "$work/$target"
    "${compile[@]}" .ci/uses_scratch.hip -o "$work/uses_scratch.s"
    if no_scratch_instructions "$work/uses_scratch.s" >/dev/null; then
        echo "The check missed a kernel that uses scratch." >&2
        return 1
    fi
    # shellcheck disable=SC2016 # The inner shell expands them.
    printf '%s\n' device/library/instances/*.hip test/test_platform.hip |
        grep -E "$pattern|^test/" |
        folder=$work/$target xargs -P "$jobs" -I {} \
            bash -c '"$@" "$0" -o "$folder/${0##*/}.s"' {} "${compile[@]}"
    no_scratch_instructions "$work/$target"/*.s
    dense_kernels_have "$instruction" "$work/$target"/dense_{f16,bf16}.hip.s
    if [[ -f $work/$target/backward_bf16.hip.s ]]; then
        dense_kernels_have "$instruction" "$work/$target/backward_bf16.hip.s"
    fi
    if [[ $instruction == v_mfma && -f $work/$target/dense_f32.hip.s ]]; then
        dense_kernels_have v_mfma "$work/$target"/{dense,backward}_f32.hip.s
    fi
    if [[ $target == gfx942 ]]; then
        dense_kernels_have v_mfma_f32_16x16x8_xf32 "$work/$target/dense_rounded_f32.hip.s"
    fi
    if grep -E 'v_(fma|mad)_mix(lo|hi)_f16 .*, 0( |$)' "$work/$target/test_platform.hip.s"; then
        echo "A product is rounded to f16 by adding +0 to it, which loses the sign of -0." >&2
        return 1
    fi
}

dense_kernels_have() {
    awk -v instruction="$1" '/^[_A-Za-z0-9]+: +; @/ {
            is_dense = /(conv|weights)_matrix|conv_patches/; dense += is_dense }
        is_dense && index($1, instruction) == 1 { found++; is_dense = 0 }
        END { print found + 0, "of", dense + 0, "dense kernels have", instruction
              exit !dense || found != dense }' "${@:2}"
}

# Older chips reach scratch through buffer instructions, which these kernels have no other use for.
no_scratch_instructions() {
    awk '/^[_A-Za-z0-9]+: +; @/ { kernel = $1; kernels++ }
         /^\t(scratch|buffer)_(load|store)/ && !seen[kernel]++ { print kernel, "uses scratch"; bad++ }
         END { print kernels + 0, "kernels,", bad + 0, "using scratch"; exit !kernels || bad }' "$@"
}

# Proves that no_scratch.py understands this compiler's reports.
expect_scratch_is_caught() {
    local verdict
    if verdict=$("$@" -Iinclude -c .ci/uses_scratch.hip -o "$work/uses_scratch.o" 2>&1 |
        .ci/no_scratch.py 2>&1) || [[ $verdict != *"bytes of scratch"* ]]; then
        printf '%s\nThe check missed a kernel that uses scratch.\n' "$verdict" >&2
        return 1
    fi
}

expect_no_gpu() {
    local message status=0
    message=$("$1/bin/pool3d_fwd" 1 2 1 "${@:2}" 2>&1 >/dev/null) || status=$?
    echo "$message"
    if [[ $status != 3 || $message != *"no GPU"* ]]; then
        echo "With no GPU, pool3d_fwd must say so and exit 3. It exited $status." >&2
        return 1
    fi
}
