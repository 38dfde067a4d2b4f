"""The workload table that oriel_bench reads."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    op: str  # max, min, avg, sum or conv
    indices: bool
    dtype: str
    channels_last: bool
    shape: tuple[int, ...]
    window: tuple[int, ...]
    stride: tuple[int, ...]
    pad: tuple[int, ...]
    dilation: tuple[int, ...]
    out_channels: int
    groups: int

    @property
    def axes(self) -> int:
        return len(self.window)

    @property
    def taps(self) -> int:
        return math.prod(self.window)

    @property
    def is_conv(self) -> bool:
        return self.op == "conv"

    @property
    def is_dense(self) -> bool:
        """A convolution that is neither single-channel nor depthwise."""
        mixes_channels = self.shape[1] > self.groups or self.out_channels > self.groups == 1
        return self.is_conv and mixes_channels

    @property
    def is_dilated(self) -> bool:
        return max(self.dilation) > 1

    @property
    def weight_shape(self) -> tuple[int, ...]:
        return (self.out_channels, self.shape[1] // self.groups, *self.window)


def parse_row(cells: dict[str, str]) -> Workload:
    def numbers(column: str, default: tuple[int, ...] = ()) -> tuple[int, ...]:
        text = cells[column].lower().replace("x", ",")
        return default if text == "-" else tuple(int(part) for part in text.split(","))

    def per_axis(column: str, default: tuple[int, ...] = ()) -> tuple[int, ...]:
        values = numbers(column, default)
        return values * (len(shape) - 2) if len(values) == 1 else values

    shape = numbers("shape")
    window = per_axis("window")
    return Workload(
        name=cells["name"],
        group=cells["group"],
        op=cells["op"].removesuffix("index"),
        indices=cells["op"].endswith("index"),
        dtype=cells["dtype"],
        channels_last=cells["layout"] == "last",
        shape=shape,
        window=window,
        stride=per_axis("stride", (1,) if cells["op"] == "conv" else window),
        pad=per_axis("pad", (0,)),
        dilation=per_axis("dilation", (1,)),
        out_channels=numbers("out_channels", shape[1:2])[0],
        groups=numbers("groups", (1,))[0],
    )


def read_table(path: Path) -> list[Workload]:
    lines = ("\t".join(line.partition("#")[0].split()) for line in path.read_text().splitlines())
    return [parse_row(cells) for cells in csv.DictReader(filter(None, lines), delimiter="\t")]
