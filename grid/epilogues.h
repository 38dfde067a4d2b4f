// Epilogues: what a convolution does to each result, after the scale, the bias and the residual,
// and before it is rounded. An epilogue is a small struct, passed to the kernel by value, with one
// of these members (`Real` is double for f64, else float):
//
//     Real operator()(Real x) const;
//     Real operator()(Real x, const OutputPosition &at) const;
//
// The second is used only where the first is missing, and is called only for outputs that exist.
// That contract is public, as are the names outside `internal`.
#ifndef ORIEL_GRID_EPILOGUES_H
#define ORIEL_GRID_EPILOGUES_H

#include <oriel/grid/common/element.h>
#include <oriel/oriel.h>

namespace oriel {

// An output's coordinates in the caller's tensor. Those of axes that the problem lacks are 0.
struct OutputPosition {
    int64_t sample, channel, d, h, w;
};

// The activation that the descriptor names.
template <class Real = float>
struct Activation {
    oriel_activation kind;
    Real leaky_slope;
};

namespace internal {

// `factor` times the sigmoid of x.
ORIEL_DEVICE float sigmoid(float x, float factor) {
    return factor * reciprocal(1 + expf(-x));
}
ORIEL_DEVICE double sigmoid(double x, double factor) {
    return factor / (1 + exp(-x));
}

template <class Real>
ORIEL_DEVICE Real relu6(Real x) {
    return max_or_nan(x > 6 ? Real(6) : x, Real(0));
}

// With one call of relu6, the choice needs no branch. Adding -0 changes no number.
template <class Real>
ORIEL_DEVICE Real relu6_or_hardswish(Real x, bool is_swish) {
    const Real gate = relu6(x + (is_swish ? Real(3) : -Real(0)));
    return is_swish ? x * (gate * Real(1.0 / 6)) : gate;
}

ORIEL_DEVICE float gelu(float x) {
    return 0.5F * x * (1 + erff(x * 0.70710678F));
}
ORIEL_DEVICE double gelu(double x) {
    return 0.5 * x * (1 + erf(x * 0.70710678118654752));
}

template <int COUNT, class Epilogue, class Real>
ORIEL_DEVICE void apply(const Epilogue &epilogue, Real *values) {
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i++)
        values[i] = epilogue(values[i]);
}

// Whether an epilogue is short enough to repeat for every register that a thread has.
template <class Epilogue>
ORIEL_DEVICE bool is_rectifier(const Epilogue &) {
    return false;
}
template <class Real>
ORIEL_DEVICE bool is_rectifier(const Activation<Real> &activation) {
    switch (activation.kind) {
    case ORIEL_ACTIVATION_NONE:
    case ORIEL_ACTIVATION_RELU:
    case ORIEL_ACTIVATION_LEAKY_RELU:
        return true;
    case ORIEL_ACTIVATION_SILU:
    case ORIEL_ACTIVATION_GELU:
    case ORIEL_ACTIVATION_SIGMOID:
    case ORIEL_ACTIVATION_RELU6:
    case ORIEL_ACTIVATION_HARDSWISH:
        break;
    }
    return false;
}

// Only for an epilogue that is one.
template <int COUNT, class Epilogue, class Real>
ORIEL_DEVICE void apply_rectifier(const Epilogue &, Real *) {}
template <int COUNT, class Real>
ORIEL_DEVICE void apply_rectifier(const Activation<Real> &activation, Real *values) {
    switch (activation.kind) {
    case ORIEL_ACTIVATION_RELU:
        return apply<COUNT>([](Real x) { return max_or_nan(x, Real(0)); }, values);
    case ORIEL_ACTIVATION_LEAKY_RELU:
        return apply<COUNT>([&](Real x) { return x * (x < 0 ? activation.leaky_slope : 1); },
                            values);
    case ORIEL_ACTIVATION_NONE:
    case ORIEL_ACTIVATION_SILU: // These never come here.
    case ORIEL_ACTIVATION_GELU:
    case ORIEL_ACTIVATION_SIGMOID:
    case ORIEL_ACTIVATION_RELU6:
    case ORIEL_ACTIVATION_HARDSWISH:
        return;
    }
}

// It branches once for all the values. The usual cases are tested first, since a switch over all of
// them compiles to a jump through a table in memory.
template <int COUNT, class Real>
ORIEL_DEVICE void apply(const Activation<Real> &activation, Real *values) {
    if (activation.kind == ORIEL_ACTIVATION_NONE)
        return;
    if (is_rectifier(activation))
        return apply_rectifier<COUNT>(activation, values);
    switch (activation.kind) {
    case ORIEL_ACTIVATION_SILU: // Each pair shares its code, which every kernel has for every
                                // value.
    case ORIEL_ACTIVATION_SIGMOID: {
        const bool is_silu = activation.kind == ORIEL_ACTIVATION_SILU;
        return apply<COUNT>([=](Real x) { return sigmoid(x, is_silu ? x : 1); }, values);
    }
    case ORIEL_ACTIVATION_RELU6:
    case ORIEL_ACTIVATION_HARDSWISH: {
        const bool is_swish = activation.kind == ORIEL_ACTIVATION_HARDSWISH;
        return apply<COUNT>([=](Real x) { return relu6_or_hardswish(x, is_swish); }, values);
    }
    case ORIEL_ACTIVATION_GELU:
        return apply<COUNT>([](Real x) { return gelu(x); }, values);
    case ORIEL_ACTIVATION_NONE: // These three have been dealt with.
    case ORIEL_ACTIVATION_RELU:
    case ORIEL_ACTIVATION_LEAKY_RELU:
        return;
    }
}

} // namespace internal
} // namespace oriel

#endif
