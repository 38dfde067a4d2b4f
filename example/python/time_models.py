"""Times whole models with Oriel's layers, beside stock PyTorch with cudnn.benchmark.

Each side is timed in both memory formats, and keeps its better one. The four take turns, since the
host's speed drifts. In f32 both sides may use TF32, as PyTorch does by default. The result is a
Markdown table.
"""

import argparse
import copy
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from models import CASES, TINY_CASES, Case
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

import oriel.torch

DEVICE = "cpu" if oriel.platform() == "cpu" else "cuda"
MODES = ("graph", "eager", "training", "training-graph")  # The first two are inference.
TRAINED, CAPTURED = ("training", "training-graph"), ("graph", "training-graph")
ROUNDS = 9
WARM_UPS = 2

# A memory format is timed no further once it has taken this many times as long as the other.
HOPELESS = 2.0
# With --quick, one that took this many times as long in a graph is left out of the other modes,
# unless the graph took under so many seconds: then the host decides which is better in those.
BEATEN, SHORT = 1.1, 2e-3

# The outputs may differ by this part of their norm, and by a few times what autocast or TF32 costs
# the stock model.
SLACK = 0.01
AUTOCAST_ERRORS = 4

Step = Callable[[], object]


@dataclass(eq=False)
class Entrant:
    """A side's model and input, in one memory format."""

    side: str
    channels: str
    model: nn.Module
    x: Tensor


Times = dict[Entrant, float]


def forward(model: nn.Module, x: Tensor, dtype: torch.dtype) -> Tensor:
    # A graph cannot use autocast's cache, and no weight is used twice in a pass.
    with torch.autocast(DEVICE, dtype, enabled=dtype != torch.float32, cache_enabled=False):
        output: Tensor = model(x)
    return output


class Captured:
    """The step has run before, so nothing is left to be set up while the graph is captured."""

    def __init__(self, step: Step) -> None:
        self.step = step  # It owns the optimizer's state, which the graph writes.
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            step()

    def __call__(self) -> None:
        self.graph.replay()


def make_step(mode: str, model: nn.Module, x: Tensor, dtype: torch.dtype) -> Step:
    model.train(mode in TRAINED)
    # With no learning rate the weights stay finite, and the step does the same work.
    optimizer = torch.optim.SGD(model.parameters(), lr=0, momentum=0.9)

    def infer() -> None:
        with torch.no_grad():
            forward(model, x, dtype)

    def train() -> None:
        optimizer.zero_grad()
        forward(model, x, dtype).float().square().mean().backward()
        optimizer.step()

    step = train if mode in TRAINED else infer
    for _ in range(WARM_UPS):
        step()
    return Captured(step) if mode in CAPTURED else step


def seconds_for(step: Step, calls: int) -> float:
    wait = torch.cuda.synchronize if DEVICE == "cuda" else lambda: None
    wait()
    started = time.perf_counter()
    for _ in range(calls):
        step()
    wait()
    return (time.perf_counter() - started) / calls


def best_of(side: str, times: Times) -> Entrant:
    return min((entrant for entrant in times if entrant.side == side), key=times.__getitem__)


def within(factor: float, times: Times) -> list[Entrant]:
    return [each for each in times if times[each] <= factor * times[best_of(each.side, times)]]


def race(mode: str, entrants: list[Entrant], dtype: torch.dtype, seconds: float) -> Times:
    """The median seconds of a step, for each entrant that could be its side's best."""
    steps = {each: make_step(mode, each.model, each.x, dtype) for each in entrants}
    first = {each: min(seconds_for(steps[each], 1) for _ in range(2)) for each in entrants}
    rounds: dict[Entrant, list[float]] = {each: [] for each in within(HOPELESS, first)}
    for _ in range(ROUNDS):
        for each, times in rounds.items():
            times.append(seconds_for(steps[each], max(1, round(seconds / ROUNDS / first[each]))))
    return {each: statistics.median(times) for each, times in rounds.items()}


def entrants_of(case: Case) -> list[Entrant]:
    torch.manual_seed(0)
    with torch.device(DEVICE):
        stock, x = case.build().eval(), torch.randn(case.shape)
    # With their initial statistics, normalizations would let some models' outputs fade to 0.
    with torch.autocast(DEVICE, case.dtype, enabled=case.dtype != torch.float32):
        update_bn([x], stock)
    last = torch.channels_last if x.ndim == 4 else torch.channels_last_3d
    entrants = []
    for channels, layout in (("first", torch.contiguous_format), ("last", last)):
        model, own_x = copy.deepcopy(stock).to(memory_format=layout), x.clone(memory_format=layout)
        entrants.append(Entrant("stock", channels, model, own_x))
        entrants.append(
            Entrant("oriel", channels, oriel.torch.convert(copy.deepcopy(model)), own_x)
        )
    return entrants


def distance(found: Tensor, expected: Tensor) -> float:
    found, expected = found.double(), expected.double()
    return float((found - expected).norm() / expected.norm())


def check(entrants: list[Entrant], dtype: torch.dtype) -> tuple[float, bool]:
    """How far Oriel's outputs are from PyTorch's, and whether that is near enough."""
    stock = entrants[0]
    expected = forward(stock.model, stock.x, dtype)
    ours = (forward(each.model, each.x, dtype) for each in entrants if each.side == "oriel")
    distances = [distance(found, expected) for found in ours]
    allowed = SLACK
    if max(distances) > SLACK:
        torch.backends.cudnn.enabled = False  # It would search again, and use TF32.
        allowed += AUTOCAST_ERRORS * distance(expected, stock.model(stock.x))
        torch.backends.cudnn.enabled = True
    return max(distances), all(each <= allowed for each in distances)


def compare(name: str, case: Case, arguments: argparse.Namespace) -> bool:
    """Prints the model's rows, and returns whether the two sides agree."""
    entrants = entrants_of(case)
    with torch.no_grad():
        difference, agrees = check(entrants, case.dtype)
    for mode in arguments.modes:
        times = race(mode, entrants, case.dtype, arguments.seconds)
        theirs, ours = best_of("stock", times), best_of("oriel", times)
        sides = " | ".join(f"{1e3 * times[each]:.3f} | {each.channels}" for each in (theirs, ours))
        speed_up = times[theirs] / times[ours]
        print(f"| {name} | {mode} | {sides} | {speed_up:.2f} | {difference:.1e} |", flush=True)
        if arguments.quick and mode == "graph" and times[theirs] > SHORT:
            entrants = within(BEATEN, times)
    return agrees


def main() -> int:
    cases = CASES | TINY_CASES
    modes = [mode for mode in MODES if DEVICE == "cuda" or mode not in CAPTURED]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=cases, help="default: all but the tiny ones")
    parser.add_argument("--modes", nargs="+", choices=modes, default=modes)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each time (default 0.5)")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="drop a memory format that is a tenth slower in a graph",
    )
    arguments = parser.parse_args()

    torch.backends.cudnn.benchmark = True
    device = torch.cuda.get_device_name() if DEVICE == "cuda" else "The emulator"
    print(f"{device}, PyTorch {torch.__version__}, Oriel {oriel.version()}\n")
    print("| Model | Mode | Stock, ms | Channels | Oriel, ms | Channels | Speed-up | Difference |")
    print("|---|---|--:|---|--:|---|--:|--:|")
    names = arguments.models or (CASES if DEVICE == "cuda" else TINY_CASES)
    wrong = [name for name in names if not compare(name, cases[name], arguments)]
    if wrong:
        print(f"The outputs of {', '.join(wrong)} differ from PyTorch's", file=sys.stderr)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
