// Internal. The data gradient of any dense layer on the matrix unit, with any boundary and no
// workspace. A block owns a listed product, whose rows are inputs and whose columns are their
// channels, and adds one term to it after another. It multiplies by zeros where a stride leaves a
// tap out. The wait for each stage's loads bounds it.
//
// Each axis is cut into the inputs at either end that the padding reads, and those between. So
// there are 27 regions, and a block has only the terms of its own.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_CONV_BWD_TILED_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_CONV_BWD_TILED_H

#include <oriel/grid/backward/listed_product.h>
#include <oriel/grid/common/boundary.h>

namespace oriel {
namespace internal {

constexpr int axis_regions = 3, all_regions = axis_regions * axis_regions * axis_regions;

struct TermsAxis {
    Axis axis;
    AxisMap map;
    Divider strides;
    Range<int> middle; // the inputs that no tap in the padding reads

    ORIEL_HOST_DEVICE Range<int> region(int number) const {
        return {number == 0   ? 0
                : number == 1 ? middle.begin
                              : middle.end,
                number == 0   ? middle.begin
                : number == 1 ? middle.end
                              : axis.in};
    }

    // Calls `visit(tap, window)` for each term of the inputs in `region`, with the window whose tap
    // reads `input`, or -1. A tap has one term where it lies inside, and one more for each window
    // that puts it in the padding.
    template <class Visit>
    ORIEL_DEVICE void each_term(Range<int> region, int input, const Visit &visit) const {
        const int out = axis.out;
        ORIEL_NO_UNROLL
        for (int tap = 0; tap < axis.window; tap++) {
            const int first = tap * axis.dilation - axis.pad;
            const Range<int> inside = map.is_mapped
                                          ? points_within(first, out, axis.stride, {0, axis.in})
                                          : Range<int>{0, out};
            const int skipped = inside.end - inside.begin;
            ORIEL_NO_UNROLL
            for (int term = -1; term < out - skipped; term++) {
                const int own = term < 0 ? least(strides.quotient(most(input - first, 0)), out - 1)
                                         : term + (term < inside.begin ? 0 : skipped);
                const int at = own * axis.stride + first, read = term < 0 ? at : map.folded(at);
                if (term < 0 || (read >= region.begin && read < region.end))
                    visit(tap, read == input ? own : -1);
            }
        }
    }
};

template <class T, class Epilogue>
struct TiledGradientParams : ListedParams<T, Epilogue> {
    TermsAxis axis[ORIEL_AXES];
    int samples;
    int64_t first_tap;             // in bytes, since the weights may be reversed
    int first_blocks[all_regions]; // of each region's rows
};

// A block's region, and a thread's input in it.
struct RegionRow {
    Range<int> ranges[ORIEL_AXES];
    Place input;

    template <class T, class Epilogue>
    ORIEL_DEVICE RegionRow(const TiledGradientParams<T, Epilogue> &p,
                           const ListedProduct<T, Epilogue> &product) {
        int region = 0, first_block = 0;
        ORIEL_UNROLL
        for (int i = 1; i < all_regions; i++) {
            const bool has_begun = p.first_blocks[i] <= product.block_of_rows();
            region += has_begun;
            first_block = most(first_block, has_begun * p.first_blocks[i]);
        }
        int rest = product.row(first_block);
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--, region /= axis_regions) {
            ranges[a] = p.axis[a].region(region % axis_regions);
            const int length = ranges[a].end - ranges[a].begin;
            input.at[a] = ranges[a].begin + rest % length;
            rest /= length;
        }
        input.sample = rest;
        input.channel = 0;
    }

    template <class Visit>
    ORIEL_DEVICE void each_term(const TermsAxis *axes, int a, const Visit &visit) const {
        axes[a].each_term(ranges[a], input.at[a], visit);
    }
};

template <class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(listed_threads, 1)
    conv_bwd_tiled(const TiledGradientParams<T, Epilogue> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    const ListedProduct<T, Epilogue> product(p);
    const RegionRow row(p, product);
    const int sample = row.input.sample, channel = least(product.column(), p.group_inputs - 1);
    if (product.has_row())
        product.list_row(row.input, sample < p.samples, 0);
    else
        product.list_column({0, channel, {}}, product.column() < p.group_inputs, 0);

    typename ListedProduct<T, Epilogue>::Sums sums = {};
    row.each_term(p.axis, ORIEL_D, [&](int plane, int d) ORIEL_INLINED {
        row.each_term(p.axis, ORIEL_H, [&](int line, int h) ORIEL_INLINED {
            row.each_term(p.axis, ORIEL_W, [&](int column, int w) ORIEL_INLINED {
                const bool is_read = sample < p.samples && (d | h | w) >= 0;
                if (product.has_row())
                    product.list_source(is_read ? p.grad.offset({sample, 0, {d, h, w}}) : -1);
                else
                    product.list_source(p.first_tap +
                                        p.weight.offset({0, channel, {plane, line, column}}));
                product.add(sums);
            });
        });
    });
    product.store(sums);
}

} // namespace internal
} // namespace oriel

#endif
