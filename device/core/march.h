// Internal. The host side of march.h: which problems a tile fits, and how long a run is.
#ifndef ORIEL_DEVICE_CORE_MARCH_H
#define ORIEL_DEVICE_CORE_MARCH_H

#include <oriel/device/core/estimate.h>
#include <oriel/device/core/method.h>
#include <oriel/grid/common/march.h>

namespace oriel {
namespace internal {

struct MarchLayout {
    MarchGrid grid;
    int64_t blocks;
    int threads, shared_bytes;
};

template <class Tile, class T>
struct March {
    static constexpr bool bounded = IsBounded<Tile>::bounded;

    static void label(Label &name) {
        name.add("_k", Tile::window).add("s", Tile::stride);
        if (Tile::pack > 1)
            name.add("p", Tile::pad);
        name.add(Tile::down_rows    ? "_down"
                 : Tile::depth == 1 ? "_2d"
                                    : "")
            .add("_", Tile::rows)
            .add("x", Tile::columns);
        if (Tile::pack > 1)
            name.add("_pack", Tile::pack);
        if (Tile::channels > 0)
            name.add("_last", Tile::channels);
        name.add(Tile::staged ? "_staged" : "").add(bounded ? "_bounded" : "");
    }

    static int64_t staged_bytes(const oriel_problem &p) {
        return (oriel_in_volume(&p) + oriel_out_volume(&p)) * int64_t(sizeof(T));
    }

    static const char *refuse_padding(const oriel_problem &p) {
        if (!bounded)
            return refuse_boundary(p);
        if (const char *reason = refuse_all_but_maps<IsBounded<Tile>>(p))
            return reason;
        const oriel_axis &width = p.axis[ORIEL_W];
        if (Tile::pack > 1 && oriel_round_up(width.out, Tile::columns) * Tile::stride > width.in)
            return "no more padding after W than before it";
        return refuse_huge(p);
    }

    static const char *refuse_layout(const oriel_problem &p) {
        const bool has_columns = p.axis[ORIEL_W].out > 1;
        if (Tile::channels > 0) {
            const int channels = Patch<Tile>::channels;
            const bool fits = oriel_channels_pack(&p, &p.input, channels) &&
                              oriel_channels_pack(&p, &p.output, channels) &&
                              (!oriel_has_indices(&p) || p.indices.channel == 1) &&
                              p.in_channels == p.out_channels;
            return fits ? nullptr : "channels last, in whole aligned packs";
        }
        if (!oriel_rows_pack(&p, Tile::pack) || (has_columns && p.output.axis[ORIEL_W] != 1) ||
            (has_columns && oriel_has_indices(&p) && p.indices.axis[ORIEL_W] != 1))
            return "contiguous rows, in whole aligned packs";
        if (Tile::pack > 1 && p.axis[ORIEL_W].pad_before != Tile::pad)
            return "the padding along W that its name gives";
        if (Tile::staged && (!oriel_is_packed(&p) || p.in_channels != p.out_channels ||
                             staged_bytes(p) > p.tuning.staged_shared_bytes))
            return "packed tensors whose volumes fit in shared memory";
        return nullptr;
    }

    static int64_t patches(const oriel_problem &p, int64_t run) {
        return count_boxes(p, {int(run), Tile::rows, Tile::columns}, Tile::channels);
    }

    // `wanted` is as MarchTile::run. A small problem takes shorter runs, until its threads fill
    // the compute units.
    static int run_length(const oriel_problem &p, int64_t wanted) {
        const oriel_axis &depth = p.axis[ORIEL_D];
        int64_t run = oriel_min(wanted, depth.out);
        if (run == 0) // starting a thread costs about as much as one more plane
            run = balanced_run(p, depth.out, oriel_ceil_div(patches(p, depth.out), Tile::threads),
                               Tile::resident_blocks, oriel_ceil_div(depth.window, depth.stride));
        while (wanted > 0 && run > 1 &&
               patches(p, run) < int64_t(p.device.compute_units) * p.tuning.march_threads)
            run = (run + 1) / 2;
        while (run < depth.out && patches(p, run) > most_threads / 2)
            run *= 2;
        return int(oriel_even_part(depth.out, run));
    }

    // A boundary may send a patch's loads to the far side of its plane.
    static bool has_near_sources(const oriel_problem &p) {
        constexpr int overhang = 64; // of a patch, beyond the padding
        for (int a = ORIEL_H; a < ORIEL_AXES; a++) {
            const oriel_axis &axis = p.axis[a];
            if ((axis.pad_before + axis.in + axis.pad_after + overhang) * p.input.axis[a] > 1 << 30)
                return false;
        }
        return true;
    }

    static const char *refuse_size(const oriel_problem &p, bool can_lengthen_runs = true) {
        for (int a = ORIEL_H; a < ORIEL_AXES; a++)
            if (oriel_max(p.input.axis[a], p.output.axis[a]) > INT32_MAX / 64)
                return "rows and columns under 2^25 elements apart";
        if (bounded && !has_near_sources(p))
            return "padded planes of under 2^30 elements";
        const int64_t run = Tile::staged || !can_lengthen_runs ? 1 : p.axis[ORIEL_D].out;
        return patches(p, run) > most_threads - p.out_channels * Tile::threads
                   ? "under 2^31 threads"
                   : nullptr;
    }

    // Staging pays where a wave's loads would scatter over many short rows, and costs elsewhere.
    static bool suits(const oriel_problem &p, const MarchLayout &layout) {
        return (!Tile::staged || p.axis[ORIEL_W].in * int64_t(sizeof(T)) <= 64) &&
               !starves(layout.threads, layout.shared_bytes, p);
    }

    // The volumes that a staged block takes.
    static int block_volumes(const oriel_problem &p, int run) {
        const int64_t each = patches(p, run) / oriel_out_volumes(&p);
        return int(oriel_max(
            oriel_min(Tile::threads / each, p.tuning.staged_shared_bytes / staged_bytes(p)), 1));
    }

    // The kernel itself uses the first `own_bytes` of shared memory.
    static MarchLayout lay_out(const oriel_problem &p, int run, int own_bytes) {
        MarchLayout layout = {};
        MarchGrid &grid = layout.grid;
        grid.patches = number_boxes(p, {run, Tile::rows, Tile::columns}, Tile::channels);
        if (bounded)
            lower_maps(p, grid.maps);
        layout.threads = Tile::threads;
        layout.blocks = oriel_ceil_div(grid.patches.count, Tile::threads);
        layout.shared_bytes = own_bytes;
        if (!Tile::staged) {
            grid.early_planes = is_small<T>(p) ? int(p.axis[ORIEL_D].window) - 1 : 0;
            return layout;
        }

        grid.volumes = int(oriel_out_volumes(&p));
        grid.volume_patches = divider(grid.patches.count / grid.volumes);
        grid.block_volumes = block_volumes(p, run);
        grid.in_volume = int(oriel_in_volume(&p));
        grid.out_volume = int(oriel_out_volume(&p));
        grid.input_buffer = int(oriel_round_up(own_bytes, ORIEL_PACK_BYTES));
        grid.output_buffer =
            grid.input_buffer + flat_copy_bytes<T>(grid.block_volumes * grid.in_volume);
        layout.shared_bytes =
            grid.output_buffer + flat_copy_bytes<T>(grid.block_volumes * grid.out_volume);
        const int64_t busy =
            oriel_even_part(grid.block_volumes * grid.volume_patches.value(), Tile::threads);
        layout.threads = int(oriel_round_up(busy, p.device.wave_size));
        layout.blocks = oriel_ceil_div(grid.volumes, grid.block_volumes);
        return layout;
    }
};

} // namespace internal
} // namespace oriel

#endif
