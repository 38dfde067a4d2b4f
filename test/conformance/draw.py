"""Random problems that PyTorch can answer. As in test/support/family.c, each family of shapes is
aimed at one kind of kernel, since a uniform draw would almost never meet a specialised instance."""

import math
from dataclasses import dataclass, replace
from random import Random

from problem import ACTIVATIONS, BOUNDARIES, PerAxis, Problem

# The reference in float64 then takes a few milliseconds.
MOST_ELEMENTS = 60_000
MOST_TAPS = 600_000

# A matrix kernel computes a whole tile for each tap, however few the outputs, and emulating that
# takes about a millisecond.
MOST_DENSE_TAPS = 4000

FLOATS = ("f32", "f32", "f16", "f16", "bf16", "bf16", "f64")
INTEGERS = ("u8", "i8", "u16", "i16")
ONES = (1, 1, 1)


@dataclass(frozen=True)
class Sketch:
    """In three axes. The output lengths are only roughly what the problem will have."""

    outputs: PerAxis
    window: PerAxis
    stride: PerAxis = ONES
    dilation: PerAxis = ONES
    may_pad: bool = True


def up_to(random: Random, *limits: int) -> PerAxis:
    return tuple(random.randint(1, limit) for limit in limits)


def tiled_outputs(random: Random) -> PerAxis:
    """A few on every axis, but on one enough to reach the edge of a tile."""
    outputs = list(up_to(random, 4, 10, 20))
    outputs[random.choice((0, 1, 2, 2))] = random.choice((16, 32, 64, 128)) + random.randint(-1, 5)
    return tuple(outputs)


def common_window(random: Random) -> Sketch:
    size, step = random.choice(((2, 2), (3, 2), (3, 2), (3, 1), (3, 1), (5, 1), (5, 2), (7, 1)))
    depth, depth_step = (size, step) if random.random() < 0.6 else (1, 1)
    outputs = tiled_outputs(random) if random.random() < 0.6 else up_to(random, 8, 14, 14)
    return Sketch(outputs, (depth, size, size), (depth_step, step, step))


def any_window(random: Random) -> Sketch:
    stride, dilation = (up_to(random, 3, 3, 3) if random.random() < 0.4 else ONES for _ in range(2))
    return Sketch(tiled_outputs(random), up_to(random, 5, 6, 9), stride, dilation)


def large_window(random: Random) -> Sketch:
    return Sketch(tiled_outputs(random), up_to(random, random.choice((1, 16)), 33, 33))


def disjoint_windows(random: Random) -> Sketch:
    window = (*up_to(random, 3, 4), random.choice((4, 8, 16, 32)))
    return Sketch(up_to(random, 3, 6, 12), window, window, may_pad=False)


def global_window(random: Random) -> Sketch:
    limits = random.choice(((4, 8, 8), (36, 36, 36), (1, 240, 240), (2, 2, 15000)))
    outputs = ONES if random.random() < 0.6 else up_to(random, 2, 3, 3)
    return Sketch(outputs, up_to(random, *limits), may_pad=False)


FAMILIES = (*[common_window] * 7, any_window, large_window, disjoint_windows, global_window)


def extents(problem: Problem | Sketch) -> PerAxis:
    return tuple(d * (k - 1) + 1 for k, d in zip(problem.window, problem.dilation, strict=True))


def draw_padding(random: Random, sketch: Sketch) -> tuple[PerAxis, PerAxis]:
    spans = extents(sketch)
    if sketch.may_pad and random.random() < 0.15:
        before, after = (tuple(random.randint(0, span) for span in spans) for _ in range(2))
        return before, after
    centred = sketch.may_pad and random.random() < 0.6
    usual = tuple((span - 1) // 2 if centred else 0 for span in spans)
    return usual, usual


def draw_geometry(random: Random, op: str) -> Problem:
    sketch = random.choice(FAMILIES)(random)
    if op in ("avg", "sum"):
        sketch = replace(sketch, dilation=ONES)  # PyTorch has no dilated average.
    before, after = draw_padding(random, sketch)
    lengths = [
        max((outputs - 1) * stride + span - pad + random.randrange(stride), 1)
        for outputs, stride, span, pad in zip(
            sketch.outputs,
            sketch.stride,
            extents(sketch),
            map(sum, zip(before, after, strict=True)),
            strict=True,
        )
    ]
    channels_last = random.random() < 0.35
    multiple = 1 if channels_last else random.choice((1, 1, 4, 8, 16))
    lengths[-1] += -lengths[-1] % multiple
    channels = random.choice((3, 4, 8, 16, 16, 32) if channels_last else (1, 1, 2, 3, 9))

    first = random.choice((0, 0, 0, 0, 1, 1, 2))  # Of the axes that the problem has.
    per_axis = (sketch.window, sketch.stride, sketch.dilation, before, after)
    window, stride, dilation, before, after = (values[first:] for values in per_axis)
    integers = (*INTEGERS, "i32") if op in ("max", "min") else INTEGERS
    dtype = random.choice(integers if random.random() < 0.25 else FLOATS)
    boundary = random.choice(BOUNDARIES) if random.random() < 0.4 else "zero"
    shape = (random.choice((1, 1, 2, 3)), channels, *lengths[first:])
    return Problem(
        op, dtype, shape, window, stride, dilation, before, after, channels_last, boundary
    )


def pytorch_pads(problem: Problem) -> bool:
    """Whether PyTorch's pooling takes this padding itself, and so can also do ceil mode."""
    return (
        problem.boundary == "zero"
        and problem.pad_before == problem.pad_after
        and all(
            pad <= window // 2 and window <= length
            for pad, window, length in zip(
                problem.pad_before, problem.window, problem.shape[2:], strict=True
            )
        )
    )


def draw_index_dtype(random: Random, problem: Problem) -> str:
    """A compact index has a number for each tap, and one for none."""
    choices = ["i32", "i64"]
    if problem.boundary == "zero" and not problem.adaptive:
        choices += [f"u{bits}" for bits in (8, 8, 16) if math.prod(problem.window) < 2**bits]
    return random.choice(choices)


def draw_pooling(random: Random) -> Problem:
    problem = draw_geometry(
        random, random.choice(("max", "max", "max", "min", "avg", "avg", "sum"))
    )
    has_indices = problem.op in ("max", "min") and random.random() < 0.5
    return replace(
        problem,
        ceil_mode=pytorch_pads(problem) and random.random() < 0.25,
        count_pad=random.random() < 0.5,
        index_dtype=draw_index_dtype(random, problem) if has_indices else None,
        out_channels=problem.shape[1],
        groups=problem.shape[1],
    )


def draw_arithmetic(random: Random, problem: Problem) -> Problem:
    """TF32 is also allowed where it must change nothing: in other types, and in filters."""
    is_plain = random.random() < 0.7  # Only these reach the fastest kernels.
    return replace(
        problem,
        tf32=random.random() < 0.5,
        has_scale=not is_plain and random.random() < 0.7,
        residual=None if is_plain else random.choice((None, "apart", "output")),
        activation=random.choice(ACTIVATIONS) if random.random() < 0.4 else "none",
    )


def draw_deep_layer(random: Random) -> Problem:
    """Many channels on few places, in either layout. Some matrix kernels take nothing less."""
    axes = random.choice((2, 3))
    size, step, pad = random.choice(((1, 1, 0), (2, 2, 0), (3, 1, 1), (3, 2, 1)))
    lengths = (random.randint(2, 9) for _ in range(axes))
    shape = (random.choice((1, 2)), random.choice((16, 20, 32, 72)), *lengths)
    window, stride, dilation, padding = ((value,) * axes for value in (size, step, 1, pad))
    dtype, channels_last = random.choice(("f16", "bf16", "f32")), random.random() < 0.5
    problem = Problem(
        "conv", dtype, shape, window, stride, dilation, padding, padding, channels_last, "zero"
    )
    if random.random() < 0.2:
        return replace(problem, groups=shape[1] // 4, out_channels=shape[1])
    return replace(problem, groups=1, out_channels=random.choice((16, 20, 32, 64)))


def draw_convolution(random: Random) -> Problem:
    if random.random() < 0.1:
        return draw_arithmetic(random, draw_deep_layer(random))
    problem = draw_arithmetic(random, draw_geometry(random, "conv"))
    channels = problem.shape[1]
    if problem.result_dtype in ("f32", "f64") and random.random() < 0.15:
        return replace(problem, groups=channels, out_channels=channels, separable=True)
    groups = (
        channels
        if problem.dtype in INTEGERS or random.random() < 0.7
        else math.gcd(channels, random.choice((1, 2)))
    )
    group_outputs = (1, 1, 1, 1, 2, 3, 8) if groups == channels else (1, 8, 24, 45)
    return replace(problem, groups=groups, out_channels=groups * random.choice(group_outputs))


def draw_adaptive(random: Random) -> Problem:
    """Half of them divide evenly. Some have more outputs than inputs."""
    problem = draw_pooling(random)
    lengths, is_even = problem.shape[2:], random.random() < 0.5
    outputs = tuple(
        math.gcd(length, random.randint(1, 24)) if is_even else random.randint(1, length + 2)
        for length in lengths
    )
    ones, zeros = (1,) * len(lengths), (0,) * len(lengths)
    return Problem(
        "avg" if problem.op == "sum" else problem.op,
        problem.dtype,
        problem.shape,
        tuple(min(-(-n // out) + 1, n) for n, out in zip(lengths, outputs, strict=True)),
        *(ones, ones, zeros, zeros),
        channels_last=problem.channels_last,
        index_dtype=random.choice(("i32", "i64")) if problem.index_dtype else None,
        adaptive=outputs,
        out_channels=problem.out_channels,
        groups=problem.groups,
    )


def draw_pooling_gradient(random: Random) -> Problem:
    problem = draw_adaptive(random) if random.random() < 0.2 else draw_pooling(random)
    if problem.op not in ("max", "min"):
        return replace(problem, gradient="data")
    return replace(
        problem,
        dtype=random.choice(FLOATS),
        index_dtype=draw_index_dtype(random, problem),
        gradient="unpool" if random.random() < 0.25 else "data",
    )


def draw_plain_convolution(random: Random) -> Problem:
    while (problem := draw_convolution(random)).separable:
        pass
    return problem


def draw_data_gradient(random: Random) -> Problem:
    problem = draw_plain_convolution(random)
    return replace(problem, has_scale=False, residual=None, activation="none", gradient="data")


def draw_weight_gradient(random: Random) -> Problem:
    problem = replace(draw_data_gradient(random), gradient="weight")
    is_widened = problem.dtype in ("f16", "bf16") and random.random() < 0.5
    return replace(problem, gradient_dtype="f32" if is_widened else None)


def draw_transposed(random: Random) -> Problem:
    """A convolution's transpose, with at least the output padding that restores its lengths."""
    forward = draw_plain_convolution(random)
    sides = zip(forward.shape[2:], forward.pad_before, forward.pad_after, strict=True)
    lengths, extras = [], []
    for axis, (padded, span) in enumerate(zip(map(sum, sides), extents(forward), strict=True)):
        steps, left = divmod(padded - span, forward.stride[axis])
        lengths.append(steps + 1)
        extras.append(random.randrange(left, max(forward.stride[axis], forward.dilation[axis])))
    return replace(
        forward,
        dtype=forward.result_dtype,
        shape=(forward.shape[0], forward.out_channels, *lengths),
        out_channels=forward.shape[1],
        boundary="zero",
        transposed=True,
        output_padding=tuple(extras),
    )


# Each kind of problem, with its share of the draws.
KINDS = {
    "pool": (draw_pooling, 7),
    "conv": (draw_convolution, 3),
    "adaptive": (draw_adaptive, 1),
    "transposed": (draw_transposed, 2),
    "pool_bwd": (draw_pooling_gradient, 3),
    "conv_bwd_data": (draw_data_gradient, 2),
    "conv_bwd_weight": (draw_weight_gradient, 2),
}


def is_quick(problem: Problem) -> bool:
    """A transposed convolution has a window for each input, and others one for each output."""
    is_dense = problem.op == "conv" and max(problem.shape[1], problem.out_channels) > problem.groups
    if is_dense and not problem.gradient and problem.taps > MOST_DENSE_TAPS:
        return False
    windows, covered = problem.shape[0], problem.shape[0]
    for axis, span in enumerate(extents(problem)):
        length, stride = problem.shape[2 + axis], problem.stride[axis]
        if problem.transposed:
            count, length = length, (length - 1) * stride + span
        else:
            length += problem.pad_before[axis] + problem.pad_after[axis]
            count = problem.adaptive[axis] if problem.adaptive else (length - span) // stride + 1
        windows, covered = windows * count, covered * length
    inputs, outputs = (windows, covered) if problem.transposed else (covered, windows)
    elements = max(inputs * problem.shape[1], outputs * problem.out_channels)
    if problem.transposed or (problem.op, problem.gradient) == ("conv", "data"):
        # Run as a forward convolution, each element visits its share of a whole window.
        windows = max(windows, covered // math.prod(problem.stride) // 2)
    return elements <= MOST_ELEMENTS and windows * problem.out_channels * problem.taps <= MOST_TAPS


def draw_problem(random: Random, kinds: list[str]) -> Problem:
    draws, shares = zip(*(KINDS[kind] for kind in kinds), strict=True)
    (draw,) = random.choices(draws, shares)
    problem: Problem = draw(random)
    while not is_quick(problem):
        problem = draw(random)
    return problem
