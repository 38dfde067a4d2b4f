// Internal. The instances for convolutions with several channels in a group.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_TABLE_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_TABLE_H

#include <oriel/device/conv_fwd/dense/conv_flat.h>
#include <oriel/device/conv_fwd/dense/conv_matrix.h>
#include <oriel/device/conv_fwd/dense/conv_tiled.h>
#include <oriel/device/core/march_tiles.h>
#include <oriel/device/core/table.h>

#ifdef ORIEL_MAY_HAVE_SM90A
#include <oriel/device/conv_fwd/dense/conv_flat_sm90.h>
#include <oriel/device/conv_fwd/dense/conv_turned_sm90.h>
#endif

namespace oriel {
namespace internal {

template <class T, class Epilogue>
struct DenseTable {
    // ---- Any GPU. 64 sums leave a thread within the 128 registers that two blocks allow.
    struct Tile64 : DenseTile {
        static constexpr int columns = 64, patches = 2;
        typedef Tile64 Portable;
    };
    struct Tile32 : DenseTile {
        static constexpr int columns = 32, patches = 4;
        typedef Tile32 Portable;
    };
    struct Tile16 : DenseTile {
        static constexpr int columns = 16, patches = 4;
        typedef Tile16 Portable;
    };

    // ---- Hopper, where a thread has up to 144 sums. Networks use each of these widths.
    struct Hopper128 : Tile64 {
        static constexpr int columns = 128, patches = 2;
    };
    struct Hopper144 : Tile64 {
        static constexpr int columns = 144, patches = 2;
    };
    struct Hopper96 : Tile64 {
        static constexpr int columns = 96, patches = 2;
    };
    struct Volume64 : Tile64 {
        static constexpr int patches = 4;
    };
    struct Hopper32 : Tile32 {
        static constexpr int patches = 8;
    };
    struct Hopper16 : Tile16 {
        static constexpr int patches = 8;
    };

    static constexpr bool up_to_f32 = is_tuned<T>(), half = up_to_f32 && sizeof(T) == 2;
    static constexpr bool rounded = half || is_tf32(T()),
                          f64 = dtype_of(static_cast<const T *>(nullptr)) == ORIEL_F64;

    // The wide kernel would work out the positions of all a thread's 128 sums in straight-line
    // code.
    static constexpr bool brief = !takes_position<T, Epilogue>();

    template <class Tile>
    using Portable = ConvMatrixMethod<Tile, T, Epilogue>;
    typedef FlatMethod<FlatKernel<T, Epilogue>, Portable<Tile64>, T, Epilogue> Flat;
#ifdef ORIEL_MAY_HAVE_SM90A
    static constexpr bool hopper = true;
    typedef FlatMethod<HopperFlatKernel<T, Epilogue>, Portable<Tile64>, T, Epilogue> HopperFlat;
    template <class Tile>
    using Hopper = ConvMatrixSm90Method<Tile, T, Epilogue>;
    typedef ConvWideSm90Method<Portable<Tile64>, T, Epilogue> HopperWide;
    typedef ConvTurnedMethod<HopperWide, HopperFlat, T, Epilogue> HopperTurned;
    typedef ConvGroupedSm90Method<Portable<Tile64>, T, Epilogue> HopperGrouped;
#else
    static constexpr bool hopper = false;
    template <class Tile>
    using Hopper = Table<>;
    typedef Table<> HopperFlat, HopperWide, HopperTurned, HopperGrouped;
#endif

    // clang-format off
    typedef Table<
        If<hopper && rounded && brief, HopperWide>,
        If<hopper && rounded && brief, HopperTurned>,
        If<hopper && half && brief,    HopperGrouped>,
        If<hopper && rounded,          HopperFlat>,
        If<hopper && rounded,          Hopper<Hopper128>>,
        If<hopper && half,             Hopper<Hopper144>>,
        If<hopper && half,             Hopper<Hopper96>>,
        If<hopper && half,             Hopper<Volume64>>,
        If<hopper && rounded,          Hopper<Tile64>>,
        If<hopper && rounded,          Hopper<Hopper32>>,
        If<hopper && half,             Hopper<Hopper16>>,
        If<rounded,                    Flat>,
        If<up_to_f32,                  Portable<Tile64>>,
        If<up_to_f32,                  Portable<Tile32>>,
        If<up_to_f32,                  Portable<Tile16>>,
        If<f64,                        ConvTiledMethod<T, Epilogue>>
    > Rows;
    // clang-format on
};

template <class T, class Epilogue = Activation<Real<T>>>
oriel_instance_list dense_instances() {
    return instances_of<typename DenseTable<T, Epilogue>::Rows>();
}

} // namespace internal
} // namespace oriel

#endif
