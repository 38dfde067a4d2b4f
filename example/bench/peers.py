#!/usr/bin/env python3
"""Times Oriel beside its peers on an NVIDIA GPU, in one process and by one method.

It needs PyTorch and a shared build of Oriel. A peer that is missing or fails is reported and left
out. Exit status: 0 done, 1 if Oriel failed or disagreed with PyTorch on a row, 2 bad usage.
"""

import argparse
import csv
import ctypes
import math
import os
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import torch
from compare import inductor, oriel, timing
from compare.case import DTYPES, Case, agrees_with_torch, configure_torch, run_oriel
from compare.contenders import PEERS, Peer
from compare.table import Workload, read_table

HERE = Path(__file__).resolve().parent
PEER_NAMES = [*PEERS, "naive"]


@dataclass
class Result:
    """Times are in microseconds."""

    row: Workload
    instance: str
    right: bool
    copy: float
    arithmetic: float
    oriel: float
    peers: dict[str, float] = field(default_factory=dict)

    @property
    def floor(self) -> float:
        return max(self.copy, self.arithmetic)

    @property
    def best(self) -> float:
        return min(self.peers.values(), default=math.nan)

    def cells(self) -> dict[str, str]:
        return {
            "name": self.row.name,
            "group": self.row.group,
            "instance": self.instance,
            "right": str(int(self.right)),
            "copy_us": f"{self.copy:.2f}",
            "math_us": f"{self.arithmetic:.2f}",
            "floor_us": f"{self.floor:.2f}",
            "oriel_us": f"{self.oriel:.2f}",
            "score": f"{self.floor / self.oriel:.3f}",
            "best_peer": min(self.peers, key=self.peers.__getitem__, default="-"),
            "best_us": f"{self.best:.2f}",
            "speedup": f"{self.best / self.oriel:.3f}",
            "all_peers_us": " ".join(f"{name}={us:.2f}" for name, us in self.peers.items()),
        }


def report_failure(row: Workload, what: str, error: Exception) -> None:
    reason = " ".join(str(error).split())[:300]
    print(f"{row.name}: {what} failed: {type(error).__name__}: {reason}", file=sys.stderr)


def measure(
    library: ctypes.CDLL, row: Workload, peer_names: list[str], tflops: dict[str, float]
) -> Result:
    plan = oriel.Plan(library, row)
    copies = timing.copies_to_rotate(plan.moved_bytes)
    case = Case.make(row, plan.output_shape, copies)
    operations = 2 * math.prod(plan.output_shape) * math.prod(row.weight_shape[1:]) * row.is_conv
    call = run_oriel(case, plan)
    call(0)
    result = Result(
        row,
        plan.instance,
        right=agrees_with_torch(case),
        copy=timing.copy_us(plan.moved_bytes),
        arithmetic=operations / tflops.get(row.dtype if row.is_dense else "", tflops["f32"]) / 1e6,
        oriel=timing.time_graph(call, copies),
    )

    naive = Peer(
        lambda _: not row.is_dense, lambda _: run_oriel(case, oriel.Plan(library, row, "naive"))
    )
    for name in peer_names:
        peer = PEERS.get(name, naive)
        try:
            if peer.accepts(row):
                result.peers[name] = peer.measure(peer.prepare(case), copies)
        except Exception as error:  # No peer's failure may cost the other figures.
            report_failure(row, name, error)
    return result


def print_summary(results: list[Result]) -> None:
    mean = statistics.geometric_mean
    for group in dict.fromkeys(result.row.group for result in results):
        rows = [result for result in results if result.row.group == group]
        worst = min(rows, key=lambda result: result.floor / result.oriel)
        print(
            f"{group}: {len(rows)} rows, score {mean(r.floor / r.oriel for r in rows):.3f}, "
            f"worst {worst.floor / worst.oriel:.3f} ({worst.row.name})"
        )
        if contested := [result for result in rows if result.peers]:
            closest = min(contested, key=lambda result: result.best / result.oriel)
            print(
                f"  fastest peer: score {mean(r.floor / r.best for r in contested):.3f}; "
                f"Oriel is {mean(r.best / r.oriel for r in contested):.2f} times as fast, "
                f"at worst {closest.best / closest.oriel:.2f} ({closest.row.name})"
            )
        for name in PEER_NAMES:
            if scores := [r.floor / r.peers[name] for r in rows if name in r.peers]:
                print(f"  {name}: score {mean(scores):.3f} on {len(scores)} rows")


def parse_arguments() -> tuple[argparse.Namespace, list[Workload]]:
    def names(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of liboriel.so")
    parser.add_argument("--table", type=Path, default=HERE / "workloads.tsv")
    parser.add_argument("--group", type=names, default=[], help="only these groups: a,b")
    parser.add_argument("--rows", type=names, default=[], help="only these rows: a,b")
    parser.add_argument("--peers", type=names, default=PEER_NAMES, help=",".join(PEER_NAMES))
    parser.add_argument("--tsv", type=Path, default=Path(os.devnull), help="write each row here")
    parser.add_argument("--no-warm-up", action="store_true", help="compile in this process only")
    arguments = parser.parse_args()

    for path in (arguments.library, arguments.table):
        if not path.is_file():
            parser.error(f"no such file: {path}")
    table = read_table(arguments.table)
    for given, known in (
        (arguments.peers, PEER_NAMES),
        (arguments.group, [row.group for row in table]),
        (arguments.rows, [row.name for row in table]),
    ):
        if unknown := set(given) - set(known):
            parser.error(f"unknown: {', '.join(sorted(unknown))}")
    rows = [row for row in table if not arguments.group or row.group in arguments.group]
    return arguments, [row for row in rows if not arguments.rows or row.name in arguments.rows]


def warm_up(rows: list[Workload], peer_names: list[str]) -> None:
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    start = time.monotonic()
    inductor.warm_cache(
        [
            (row, name == "inductor-by-axis")
            for name in ("inductor-by-axis", "inductor")
            for row in rows
            if name in peer_names and PEERS[name].accepts(row)
        ]
    )
    print(f"Compiling ahead took {time.monotonic() - start:.0f} s", flush=True)


def main() -> int:
    arguments, rows = parse_arguments()
    library = oriel.load(arguments.library)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if not arguments.no_warm_up:
        warm_up(rows, arguments.peers)
    configure_torch()
    tflops = {dtype: timing.matrix_tflops(DTYPES[dtype]) for dtype in ("f32", "f16", "bf16")}
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, "
        f"cuDNN {torch.backends.cudnn.version()}; TFLOP/s:",
        ", ".join(f"{dtype} {rate:.0f}" for dtype, rate in tflops.items()),
    )

    results: list[Result] = []
    with arguments.tsv.open("w", buffering=1) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        for row in rows:
            try:
                result = measure(library, row, arguments.peers, tflops)
                cells = result.cells()
                writer.writerows([cells.values()] if results else [cells.keys(), cells.values()])
                results.append(result)
                print(
                    "{name:22} {oriel_us:>9} us  score {score}  {speedup:>7} x {best_peer:16} "
                    "{instance}".format_map(cells)
                    + ("" if result.right else "  WRONG"),
                    flush=True,
                )
                torch.cuda.empty_cache()
            except Exception as error:  # The later rows may still run.
                report_failure(row, "the row", error)
    print_summary(results)
    return 0 if sum(result.right for result in results) == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
