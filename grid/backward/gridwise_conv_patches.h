// Internal. The data gradient of a dense layer whose windows tile its input, as a U-Net's decoder
// has. Each input then has one window and one tap, so it is one matrix product: the rows are the
// windows, the columns are the channels at each tap, and the depth is the channels of `grad`. A
// block owns a listed product of it. Its stores bound it, unless it is deep.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_CONV_PATCHES_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_CONV_PATCHES_H

#include <oriel/grid/backward/listed_product.h>

namespace oriel {
namespace internal {

// The cuts for each axis: its first window and the taps that that one has in the padding; and
// likewise its last.
constexpr uint32_t cut_before = 2 * no_column, cut_after = cut_before << ORIEL_AXES;

ORIEL_DEVICE uint32_t cuts_along(int a, bool before, bool after) {
    return ((before ? cut_before : 0) | (after ? cut_after : 0)) << a;
}

// The windows that meet the input, which may be more than `grad` has.
struct TilingAxis {
    int first, last, out, window, pad, in;
};

template <class T, class Epilogue>
struct PatchesParams : ListedParams<T, Epilogue> {
    TilingAxis axis[ORIEL_AXES];
    Numbering rows, columns;
};

template <class T, class Epilogue>
ORIEL_DEVICE void list_window(const PatchesParams<T, Epilogue> &p,
                              const ListedProduct<T, Epilogue> &product) {
    Place window = p.rows.place(least(product.row(), p.rows.count - 1)), start = window;
    uint32_t cuts = 0;
    bool has_grad = true;
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++) {
        const TilingAxis &axis = p.axis[a];
        const int at = window.at[a] += axis.first;
        cuts |= cuts_along(a, at == axis.first, at == axis.last);
        has_grad &= at < axis.out;
        start.at[a] = at * axis.window - axis.pad;
    }
    product.list_source(has_grad ? p.grad.offset(window) : -1);
    product.list_row(start, product.row() < p.rows.count, cuts);
}

template <class T, class Epilogue>
ORIEL_DEVICE void list_tap(const PatchesParams<T, Epilogue> &p,
                           const ListedProduct<T, Epilogue> &product) {
    const Place tap = p.columns.place(least(product.column(), p.columns.count - 1));
    uint32_t cuts = 0;
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++) {
        const TilingAxis &axis = p.axis[a];
        cuts |= cuts_along(a, axis.first * axis.window + tap.at[a] < axis.pad,
                           axis.last * axis.window + tap.at[a] >= axis.pad + axis.in);
    }
    product.list_source(p.weight.offset(tap));
    product.list_column(tap, product.column() < p.columns.count, cuts);
}

template <class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(listed_threads, 2)
    conv_patches(const PatchesParams<T, Epilogue> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    const ListedProduct<T, Epilogue> product(p);
    if (product.has_row())
        list_window(p, product);
    else
        list_tap(p, product);
    typename ListedProduct<T, Epilogue>::Sums sums = {};
    product.add(sums);
    product.store(sums);
}

} // namespace internal
} // namespace oriel

#endif
