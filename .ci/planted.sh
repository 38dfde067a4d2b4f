# shellcheck shell=bash
# The stage that shows that the tests can fail: it plants each fault in a library of its own.
# ORIEL_FAULTS is a pattern for the names of the faults to plant, which by default are all.
: "${work:?}" "${jobs:?}"

# Calls `$1 FAULT TEST FILE RIGHT WRONG` for each. RIGHT must stand once in FILE, a header.
each_fault() {
    "$1" 'A halo one input short' instances_pool device/pool_fwd/tile_shape.h \
        'span(d, sides[d]);' 'span(d, sides[d]) - (axis(d).window > 2);'
    "$1" 'The last of equal values wins' instances_pool grid/reducers.h \
        'later.x > earlier.x' 'later.x >= earlier.x'
    "$1" 'A divisor that counts the padding' instances_pool device/pool_fwd/lower.h \
        'counts_pad ? axis.pad_after : 0' 'axis.pad_after'
    "$1" 'A band one tap too long' pool_rules grid/pool/gridwise_pool_separable.h \
        'uint32_t(band >= bands.full)' 'uint32_t(band > bands.full)'
    "$1" 'A middle that takes a tap of the end' pool_rules grid/pool/gridwise_pool_separable.h \
        'if (i < count)' 'if (i <= count)'
    "$1" 'A slab that forgets the stride' pool_rules device/pool_fwd/two_poolings.h \
        'start * slowest.stride' 'start'
    "$1" 'An open window that skips a plane' pool_rules grid/pool/gridwise_pool_volumes.h \
        'i > first && i <= w' 'i > first && i < w'
    "$1" 'A listed tap that ignores a dilation' instances_pool device/pool_fwd/pool_taps.h \
        'first_bit(p.all, d) + distance' 'first_bit(p.all, d) + digit'
    "$1" 'No index for a window that equals its padding' pool_rules grid/pool/gridwise_pool_taps.h \
        'if (any < 0)' 'if (false)'
    "$1" 'Copied rows that run on into the next plane' hopper_layers grid/dense/dense_loadings.h \
        'halo.rows.value() - row' 'halo.rows.value()'
    "$1" 'A tile that cuts a pass in place' pool_rules device/pool_fwd/separable_problem.h \
        'is_in_place && !of[d]' 'false && !of[d]'
    "$1" 'Gathered taps that ignore a dilation' instances_pool device/pool_fwd/tiling.h \
        'step * int(axis.dilation)' 'step'
    "$1" 'Odd columns staged over the last even one' instances_conv \
        device/conv_fwd/filter/lines_tiling.h 'oriel_ceil_div(shape.staged(ORIEL_W), 2)' \
        'shape.staged(ORIEL_W) / 2'
    "$1" 'A symmetric boundary that reflects' boundaries device/core/lower.h \
        'mirror = period - 1;' 'mirror = period - 2;'
    "$1" 'A boundary dropped that brings a new tap' instances_pool device/pool_fwd/operation.h \
        'return inside > outside;' 'return inside >= outside;'
    "$1" 'A dropped barrier' instances_conv grid/filter/gridwise_conv_lines.h \
        'sync_block(); // before the next band' '//'
    ORIEL_CPU_WAVE_SIZE=32 "$1" 'No wait for asynchronous copies' instances_pool \
        grid/common/flat_copy.h 'wait_copies<0>();' ''
    "$1" 'The bias added in every split' instances_conv grid/filter/gridwise_conv_direct.h \
        'if (p.partials.are_used())' \
        'if (p.partials.are_used() && (sums[0] += p.op.initial_sum(place.channel), true))'
    "$1" 'A sheet staged while the last is read' instances_conv grid/filter/gridwise_conv_sheets.h \
        'sync_block(); // before this sheet' '//'
    ORIEL_CPU_THREAD_ORDER=reverse "$1" 'A row of sums stored over its neighbour' separable \
        grid/filter/gridwise_conv_planes.h 'sync_block(); // before the results' '//'
    "$1" 'An even vector with one tap too many' separable grid/filter/vectors.h \
        'if (vector.first_term() > 0)' 'if (false)'
    "$1" 'A 32-bit offset in elements' strides grid/common/place.h \
        'sample * strides.sample' 'int(sample * strides.sample)'
    "$1" 'A 32-bit offset in bytes' strides grid/dense/dense_halo.h \
        'uint32_t(at) * halo.steps[a]' 'uint32_t(at * halo.steps[a])'
    "$1" 'A 32-bit step between tiles of channels' strides grid/dense/dense_results.h \
        'offset += tile_columns * p.op.output.strides.channel' \
        'offset += int(tile_columns * p.op.output.strides.channel)'
    "$1" 'A wave size of 32' matrix_mfma_64 grid/dense/matrix.h \
        'threadIdx.x % unsigned(wave_size())' 'threadIdx.x % 32'
    ORIEL_CPU_WAVE_SIZE=32 "$1" 'A wave size of 64' instances_pool grid/common/team.h \
        'distance >= wave_size()' 'distance >= 64'
    "$1" "RDNA3's lane layout on RDNA4" matrix_wmma4_32 grid/dense/matrix.h \
        'i + lane / 16 * 8' '2 * i + lane / 16'
    "$1" "Zero weights that meet the next group's inputs" conv_rules grid/dense/dense_loadings.h \
        'halo.depth - first' 'halo.depth + 1 - first'
    "$1" "Zero weights that meet the inputs beside a stem's window" conv_rules \
        grid/dense/dense_loadings.h '.words[0] & masks[i]' '.words[0]'
    "$1" "A slot of Hopper's pipeline given back too soon" hopper_layers \
        grid/dense/gridwise_conv_matrix_sm90.h 'wait_products<1>();' ''
    "$1" 'A residual taken from the tray too soon' hopper_stage grid/dense/dense_results_sm90.h \
        'wait_copies<1>();' ''
    "$1" 'Rows loaded over those that a product still reads' hopper_weights \
        grid/backward/gridwise_weights_sm90.h 'wait_products<PENDING>();' ''
    "$1" 'A NaN that crosses merged groups' conv_rules grid/dense/groups.h \
        'if (!__builtin_isnan(all))' 'if (true)'
    "$1" 'A flat stage overwritten while it is multiplied' instances_dense \
        grid/dense/gridwise_conv_flat.h 'right.moved(slice * FlatTile::slice_pitch)});
        sync_block();' 'right.moved(slice * FlatTile::slice_pitch)});'
    "$1" 'A box stored before its tray is full' hopper_wide grid/dense/wide_results.h \
        'sync_some<warpgroup_threads>(1 + warpgroup);
        if (member() == 0)' 'if (member() == 0)'
    "$1" 'A residual added before it has come' hopper_wide grid/dense/wide_results.h \
        'parity ^= 1;' ''
    "$1" 'Inputs multiplied before all are turned' hopper_boxes \
        grid/dense/gridwise_conv_wide_sm90.h 'sync_some<warpgroup_threads>(1);' ';'
    "$1" 'A last sweep as long as the others' hopper_phases grid/dense/wide.h \
        'number < full_sweeps' 'true'
    "$1" 'A last merged group that reads past the channels' hopper_groups grid/dense/wide_groups.h \
        'channels.first_input(group_outputs.quotient(output))' \
        'channels.inputs * group_outputs.quotient(output)'
    "$1" 'A NaN taken again at another place of its box' hopper_groups grid/dense/wide_groups.h \
        'box_depth.take_digit(cell.place)' '0'
    "$1" 'A turned input that forgets its stride' hopper_unaligned \
        device/conv_fwd/dense/turned_tensors.h 'gathered.axis[a] *= axis[a].stride;' ''
    each_gradient_fault "$1"
}

each_gradient_fault() {
    "$1" 'A compact index that counts the gaps of a dilation' instances_pool grid/common/indices.h \
        'dilations[a].quotient(at - starts[a])' '(at - starts[a])'
    "$1" 'Adaptive windows that end at the floor' instances_pool_bwd device/backward/holders.h \
        'axis.in + axis.out - 1, 0, divider(axis.out)' 'axis.in, 0, divider(axis.out)'
    "$1" 'Overlapping windows scattered out of step' races \
        grid/backward/gridwise_pool_scatter.h 'if (p.may_meet)' 'if (false)'
    "$1" 'An index followed out of its window' instances_pool_bwd \
        grid/backward/gridwise_pool_scatter.h 'least(span.end, ' 'least(span.end + 1, '
    "$1" 'A gradient repeated between the windows' instances_pool_bwd \
        grid/backward/gridwise_pool_repeat.h 'tap < taps && ' 'tap <= taps && '
    "$1" 'A window that begins late left out of a pass' instances_pool_bwd \
        grid/backward/gridwise_pool_unfold.h 'middle.end < last.end' 'middle.end + 1 < last.end'
    "$1" 'The usual divisor for the last window' instances_pool_bwd \
        grid/backward/portion.h ' && window.end <= inner.end' ''
    "$1" 'A zero factor that meets a NaN' instances_pool_bwd grid/backward/holders.h \
        'wanted ? added : sum' 'wanted ? added : sum + 0 * b'
    "$1" 'A maximum counted for each tap that repeats it' instances_pool_bwd \
        grid/backward/gridwise_naive_inputs.h 'past == 0 && once' 'false'
    "$1" 'A reflected edge redone one input short' instances_data device/backward/naive_inputs.h \
        'reach + (axis.boundary == ORIEL_BOUNDARY_REFLECT)' 'reach'
    "$1" 'A tap before the start of its window' instances_data \
        grid/backward/gridwise_conv_spread.h 'tap >= skipped' 'tap + 1 >= skipped'
    "$1" 'Weights that are not reversed' instances_data grid/backward/gridwise_reverse_weights.h \
        '(target + 1) * columns.boxes[a].value() - 1 - weight_place.at[a]' \
        'target * columns.boxes[a].value() + weight_place.at[a]'
    "$1" 'An input that no tap reads left unwritten' conv_gradients \
        grid/backward/gridwise_conv_fill.h 'item >= p.items.count' 'item + 1 >= p.items.count'
    "$1" 'Padding after an axis read by the first windows' conv_gradients \
        grid/backward/gridwise_conv_bwd_tiled.h 'term < inside.begin ? 0 : skipped' '0'
    "$1" 'A last patch that is not cut' transposed grid/backward/gridwise_conv_patches.h \
        '>= axis.pad + axis.in' '> axis.pad + axis.in'
    "$1" 'A 32-bit sum of steps' strides grid/backward/stepped.h \
        'int64_t(place.at[a]) * steps[a]' 'uint32_t(place.at[a]) * uint32_t(steps[a])'
    "$1" "Padding left out of the bias's gradient" instances_weight \
        grid/backward/gridwise_naive_weights.h 'is_zero && !is_bias' 'is_zero'
    "$1" 'A slide that stops a row early' instances_weight grid/backward/gridwise_weights_slide.h \
        'step <= rows + last' 'step < rows + last'
    "$1" 'Taps of one strand counted as neighbours' instances_weight \
        grid/backward/gridwise_weights_lines.h 'own * p.strands[a].value()' 'own'
    "$1" 'A line of taps that stops an input early' instances_weight \
        grid/backward/gridwise_weights_channels.h 'p.taps[ORIEL_W].length - 1' \
        'p.taps[ORIEL_W].length - 2'
    "$1" 'Rows of grad beyond the edge that meet a NaN' conv_gradients \
        grid/backward/gridwise_weights_squares.h 'i == reach ||' 'i >= reach ||'
    "$1" 'A part of the weights left out' instances_weight grid/backward/gridwise_finish_weights.h \
        'part + i * team < count' 'part + i * team < count - 1'
    "$1" 'A panel multiplied before it is turned' hopper_wide_weights \
        grid/backward/gridwise_weights_wide_sm90.h 'p.are_panels_turned() ?' 'false ?'
    "$1" "Every split's bias in one place" instances_weight grid/backward/weight_sums.h \
        'split * split_stride + channel' 'channel'
    "$1" 'A box staged before its places are listed' instances_weight \
        grid/backward/gridwise_weights_matrix.h 'sync_block();
        block.stage();' 'block.stage();'
    "$1" 'A halo with zeros in place of its constant' conv_gradients grid/backward/place_slices.h \
        'exists[i] ? whole.words[w] : fill.words[w]' 'exists[i] ? whole.words[w] : 0'
    "$1" "RDNA3's crosswise loads on RDNA4" matrix_wmma4_32 \
        grid/dense/crosswise.h 'lane / 16 * STEPS % DEPTH + i' 'i'
    "$1" 'A scale that reaches the bias' instances_data grid/common/output_stage.h \
        'sum * scale + bias' '(sum + bias) * scale'
    "$1" 'TF32 cut short' accuracy_mma_32 grid/dense/matrix.h 'slice.words[w] + 0x1000' 'slice.words[w]'
    "$1" 'A tile staged over one still in use' instances_dense grid/dense/gridwise_conv_tiled.h \
        'block.multiply(sums);
        sync_block();' 'block.multiply(sums);'
}

stage_planted() {
    local build=$work/planted faults=$work/planted_faults
    local -A is_tried=()
    each_fault require_site
    configure planted -DORIEL_PLATFORM=cpu
    cmake --build "$build" --parallel "$jobs" -- --quiet
    rm -rf "$faults"
    mkdir -p "$faults/none"
    link_library "$faults/none"

    local started_jobs=() job status=0
    each_fault start_if_named
    ((${#started_jobs[@]} > 0)) || { echo "No fault matches '$ORIEL_FAULTS'." >&2 && false; }
    for job in "${started_jobs[@]}"; do wait "$job" || status=1; done
    return $status
}

require_site() {
    local text
    text=$(<"$3")
    [[ $text == *"$4"* && $text != *"$4"*"$4"* ]] ||
        { echo "$1: '$4' must stand once in $3. Update .ci/planted.sh." >&2 && false; }
}

# Runs a command in the background, as soon as a core is free.
start() {
    while (($(jobs -rp | wc -l) >= jobs)); do sleep 0.5; done
    "$@" &
    started_jobs+=($!)
}

start_if_named() {
    local run
    run=$2_$(env | sed -n '/^ORIEL_/p' | sort | cksum | tr ' ' _) # A test, with its settings.
    [[ $1 =~ ${ORIEL_FAULTS:-.} ]] || return 0
    [[ -v is_tried[$run] ]] || start require_pass "$2" "$faults/none/$run.log"
    is_tried[$run]=1
    start require_caught "$@"
}

# Runs test $2 with the library in folder $1.
planted_test() {
    LD_LIBRARY_PATH=$1 ctest --test-dir "$build" --tests-regex "^$2\$" --no-tests=error \
        --output-on-failure
}

# A test that failed anyway would seem to catch every fault.
require_pass() {
    planted_test "$faults/none" "$1" &>"$2" ||
        { echo "$1 fails with nothing planted. See $2" >&2 && false; }
}

# A test nearly always sees a fault that only the f16 kernels have, which spares compiling the rest.
require_caught() {
    local fault=$1 test=$2 file=$3 right=$4 wrong=$5 text units
    local folder=$faults/${fault//[^A-Za-z0-9]/_}
    text=$(<"$file")
    mkdir -p "$folder/include/oriel/${file%/*}"
    echo "${text/"$right"/"$wrong"}" >"$folder/include/oriel/$file"
    for units in '*_f16.hip' '*.hip'; do
        # shellcheck disable=SC2086 # It is a pattern.
        compile_users "$folder" "$file" device/library/*.c device/library/instances/$units
        link_library "$folder"
        if ! planted_test "$folder" "$test" &>"$folder/test.log"; then
            echo "$fault: caught by $test, in $units"
            return
        fi
    done
    echo "$fault: $test missed it." >&2
    return 1
}

# Compiles into folder $1 those of the further files that include the header $2. It uses the build's
# own commands, with the folder's copy of that header first on the include path.
compile_users() {
    local folder=$1 header=$2 source object command
    for source in "${@:3}"; do
        object=CMakeFiles/oriel.dir/$source.o
        [[ $(ninja -C "$build" -t deps "$object") == *"/$header"* ]] || continue
        command=$(ninja -C "$build" -t commands -s "$object")
        mkdir -p "$folder/${object%/*}"
        (cd "$folder" && sh -c "${command/ -I/ -Iinclude -I} -w")
    done
}

# Links the objects in folder $1 with the build's others. They come first, since the linker keeps
# the first copy of an inline function.
link_library() {
    local object planted=() others=()
    for object in "$build"/CMakeFiles/oriel.dir/device/library/{.,instances}/*.o; do
        if [[ -f $1/${object#"$build"/} ]]; then
            planted+=("$1/${object#"$build"/}")
        else
            others+=("$object")
        fi
    done
    c++ -shared -pthread -o "$1/$(basename "$build"/lib/liboriel.so.?)" "${planted[@]}" "${others[@]}"
}
