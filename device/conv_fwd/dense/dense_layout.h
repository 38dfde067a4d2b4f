// Internal. The shape of a dense kernel's tiles and stages (grid/dense/dense.h). It depends on
// neither the pointers nor the workspace, so that packed weights serve every run of a plan.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_LAYOUT_H

#include <oriel/device/conv_fwd/dense/dense_problem.h>

namespace oriel {
namespace internal {

// What a layout needs to know of its kernel.
struct DenseKernel {
    int patches, columns; // of a block
    int chunk;            // the depth of a step
    int stage_bytes;      // at most
    int resident_blocks;
    bool transposes; // whether its matrix products can transpose an operand
    bool is_exact;   // whether they are in f32
};

struct DenseLayout {
    const DenseProblem *p;
    DenseKernel kernel;
    bool square_patches;
    int64_t patches[ORIEL_AXES], band[ORIEL_AXES];
    int64_t chunks; // of a stage

    // ---- Tiles

    int64_t patch_length(int a) const {
        return a == ORIEL_D ? 1 : square_patches ? 8 : a == ORIEL_W ? patch_places : 1;
    }
    int64_t length(int a) const { return patches[a] * patch_length(a); }
    int64_t tiles(int a) const { return oriel_ceil_div(p->axis[a].out, length(a)); }
    int64_t group_blocks() const { return oriel_ceil_div(p->group_outputs, kernel.columns); }
    int64_t column_blocks() const { return p->merged_groups() * group_blocks(); }
    int64_t tiles() const {
        return p->samples * column_blocks() * tiles(ORIEL_D) * tiles(ORIEL_H) * tiles(ORIEL_W);
    }

    bool has_short_rows() const { return p->output.channel != 1 && length(ORIEL_W) < 16; }

    // The rows of such patches share sectors of the output with patches that are stored much later.
    bool tears_sectors() const {
        return square_patches && oriel_facts_of(p->dtype).bytes == 2 && p->output.channel != 1 &&
               p->output.axis[ORIEL_W] == 1 && p->output.axis[ORIEL_H] % 16 != 0;
    }

    // ---- Stages

    int64_t all_chunks() const { return oriel_ceil_div(p->depth(), kernel.chunk); }
    int64_t chunk_stages() const { return oriel_ceil_div(all_chunks(), chunks); }
    int64_t bands(int a) const { return band[a] > 1 ? 1 : p->axis[a].window; }
    int64_t stages() const {
        return chunk_stages() * bands(ORIEL_D) * bands(ORIEL_H) * bands(ORIEL_W);
    }
    int64_t steps() const { return chunks * band[ORIEL_D] * band[ORIEL_H] * band[ORIEL_W]; }
    int64_t weight_slices() const { return steps() * step_slices * kernel.columns; }
    int64_t packed_slices() const { return column_blocks() * stages() * weight_slices(); }

    int64_t blocks_at_once() const {
        return int64_t(p->device.compute_units) * kernel.resident_blocks;
    }

    // A problem too small to occupy the GPU shares out its stages. Each split should have enough
    // steps to pay for writing its sums and reading them again. The kernel that adds them up
    // could not keep merged groups apart.
    int64_t split_stages() const {
        const int64_t splits = oriel_min(blocks_at_once() / tiles(), stages() * steps() / 16);
        return oriel_ceil_div(stages(), p->merged > 1 ? 1 : oriel_max(splits, 1));
    }
    int64_t splits() const { return oriel_ceil_div(stages(), split_stages()); }

    // ---- The halo. Under a band of one tap, only the inputs that it reads are staged.

    int64_t spacing(int a) const { return band[a] > 1 ? 1 : p->axis[a].stride; }
    int64_t stride(int a) const { return band[a] > 1 ? p->axis[a].stride : 1; }
    int64_t span(int a) const {
        return (length(a) - 1) * stride(a) + (band[a] - 1) * p->axis[a].dilation + 1;
    }
    int64_t phase_pitch() const { return oriel_ceil_div(span(ORIEL_W), stride(ORIEL_W)); }
    int64_t row_pitch() const { return phase_pitch() * stride(ORIEL_W); }
    int64_t plane_pitch() const { return row_pitch() * span(ORIEL_H); }
    // With channels last, eight lanes that copy four places then write to different banks.
    int64_t slice_pitch() const {
        return oriel_round_up(plane_pitch() * span(ORIEL_D), 8) + (p->input.channel == 1 ? 4 : 0);
    }

    // A product can take channels-first inputs as they are if no tap moves along a patch.
    bool may_transpose() const {
        return kernel.transposes && !square_patches && p->input.channel != 1 &&
               p->folded_taps == 1 && has_window(p->axis[ORIEL_W], 1, 1);
    }
    int64_t halo_start() const { return oriel_round_up(weight_slices(), may_transpose() ? 64 : 8); }
    int64_t stage_bytes() const {
        return (halo_start() + chunks * step_slices * slice_pitch()) * 16;
    }

    // From the halo's start to the input under an output and a tap.
    int offset(const int64_t (&output)[ORIEL_AXES], const int64_t (&tap)[ORIEL_AXES]) const {
        int64_t at[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++)
            at[a] = output[a] * stride(a) + tap[a] * p->axis[a].dilation;
        return int(at[ORIEL_D] * plane_pitch() + at[ORIEL_H] * row_pitch() +
                   at[ORIEL_W] % stride(ORIEL_W) * phase_pitch() + at[ORIEL_W] / stride(ORIEL_W));
    }

    // ---- The choice

    bool fits() const {
        for (int a = 0; a < ORIEL_AXES; a++)
            if (band[a] > most_steps || span(a) > kernel.stage_bytes / 16)
                return false;
        return steps() <= most_steps && stage_bytes() <= kernel.stage_bytes;
    }

    // As much of the window as fits, giving up D first: one tap of one chunk always does. Then
    // channels, until a stage has the 8 steps that pay for its barriers; or 18, if three
    // such stages fit where two of the largest would.
    void choose_stages() {
        chunks = 1;
        for (int a = 0; a < ORIEL_AXES; a++)
            band[a] = p->axis[a].window;
        for (int a = 0; a < ORIEL_AXES && !fits(); a++)
            band[a] = 1;
        const int64_t room = kernel.stage_bytes, bytes = stage_bytes();
        const int64_t needed = oriel_min(oriel_ceil_div(8, steps()), room / bytes);
        const int64_t wanted = oriel_min(18 / steps(), 2 * room / (3 * bytes));
        chunks = oriel_even_part(all_chunks(), oriel_max(needed, wanted));
    }

    // About the clocks of an H100. Memory moves in sectors of 32 bytes, so channels-first rows that
    // are short, or have a halo, bring along inputs that nobody wants. Starting a row costs as much
    // as two more.
    double cost() const {
        const int64_t columns = span(ORIEL_W) * spacing(ORIEL_W);
        const int64_t row_sectors =
            p->input.channel == 1 || p->folded_taps > 1
                ? span(ORIEL_W)
                : kernel.chunk * (oriel_ceil_div(columns, kernel.chunk) + (band[ORIEL_W] > 1) + 2);
        const int64_t staging =
            chunks * span(ORIEL_D) * span(ORIEL_H) * row_sectors / (may_transpose() ? 2 : 1);
        const int64_t products = steps() * kernel.patches * (16 + kernel.columns / 3);
        const int64_t results =
            int64_t(kernel.patches) * kernel.columns * (has_short_rows() ? 12 : 4);
        const int64_t turns =
            tiles() > blocks_at_once() ? oriel_round_up(tiles(), blocks_at_once()) : tiles();
        return double(turns) *
               (double(stages()) * double(2 * products + staging + 80) / 2 + double(results));
    }

    // Tries each shape of patch in each box of patches, but none that is twice as long as the
    // output along D or H.
    static DenseLayout choose(const DenseProblem &p, const DenseKernel &kernel,
                              bool may_be_square) {
        DenseLayout layout = {&p, kernel, true, {}, {}, 1}, best = layout;
        double lowest = INFINITY;
        for (int64_t d = 1; d <= kernel.patches && d < 2 * p.axis[ORIEL_D].out; d *= 2) {
            for (int64_t h = 1; d * h <= kernel.patches; h *= 2) {
                for (int shape = may_be_square ? 0 : 1; shape < 2; shape++) {
                    layout.square_patches = shape == 0;
                    if (h / 2 * layout.patch_length(ORIEL_H) >= p.axis[ORIEL_H].out)
                        continue;
                    layout.patches[ORIEL_D] = d;
                    layout.patches[ORIEL_H] = h;
                    layout.patches[ORIEL_W] = kernel.patches / (d * h);
                    layout.choose_stages();
                    const double cost = layout.cost();
                    if (cost < lowest) {
                        lowest = cost;
                        best = layout;
                    }
                }
            }
        }
        return best;
    }
};

} // namespace internal
} // namespace oriel

#endif
