// Internal. The instances for separable filters, and their `naive`.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_SEPARABLE_TABLE_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_SEPARABLE_TABLE_H

#include <oriel/device/conv_fwd/filter/conv_passes.h>
#include <oriel/device/conv_fwd/filter/conv_planes.h>
#include <oriel/device/conv_fwd/filter/conv_volumes.h>
#include <oriel/device/core/naive.h>

namespace oriel {
namespace internal {

// A thread keeps a register for each tap that its kernel allows, so fewer of those threads fit.
struct MiddlePlanes : PlanesTile {
    static constexpr int longest = 49, threads = 512, resident_blocks = 1;
};
struct LongPlanes : PlanesTile {
    static constexpr int longest = 97, threads = 256, resident_blocks = 1;
};

// clang-format off
template <class T, class Epilogue>
using PlanesRows = If<sizeof(Summed<T>) == 4,
    ConvPlanesMethod<PlanesTile, T, Epilogue>,
    ConvPlanesMethod<MiddlePlanes, T, Epilogue>,
    ConvPlanesMethod<LongPlanes, T, Epilogue>
>;

// `Ordinary` are rows that take every filter. The results between passes have the output's type, so
// that must not be a 16-bit one.
template <template <class, class> class Ordinary, class T, class Epilogue>
using SeparableTable = If<(sizeof(Summed<T>) >= 4),
    If<sizeof(Summed<T>) == 4, ConvVolumesMethod<VolumesTile, T, Epilogue>>,
    PlanesRows<T, Epilogue>,
    ConvPassesMethod<Ordinary, PlanesRows, T, Epilogue>,
    Naive<SeparableFilter<T, Epilogue>>
>;
// clang-format on

} // namespace internal
} // namespace oriel

#endif
