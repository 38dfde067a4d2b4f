#!/usr/bin/env python3
"""Filters a GPU build's output, and fails if any kernel spills to memory or has a stack, or if
ptxas makes asynchronous matrix products wait for one another.

The compilers must report on each kernel: nvcc with -Xptxas=-v, and clang with
-Rpass-analysis=kernel-resource-usage. Everything but those reports is passed through.
"""

import re
import sys

FUNCTION = re.compile(r"(?:Function properties for|Function Name:) (\S+)")
SCRATCH = re.compile(r"(\d+) bytes stack frame|ScratchSize \[bytes/lane\]: (\d+)")
UNBOUNDED_STACK = "Dynamic Stack: True"
SERIALISED = "instructions are serialized"
REPORT = re.compile(r"^ptxas info|bytes stack frame|kernel-resource-usage|^In file included from")


def main() -> int:
    function = ""
    checked = 0
    faults = []
    for line in sys.stdin:
        if found := FUNCTION.search(line):
            function = found[1]
        elif found := SCRATCH.search(line):
            checked += 1
            if size := int(found[1] or found[2]):
                faults.append(f"{function} uses {size} bytes of scratch")
        elif UNBOUNDED_STACK in line:
            faults.append(f"{function} has a stack of unknown size")
        elif SERIALISED in line:
            faults.append(line.strip())

        if not REPORT.search(line):
            print(line, end="", flush=True)

    if checked == 0:
        faults.append("The compiler reported on no kernel")
    print("\n".join(faults) or f"None of the {checked} kernels uses scratch")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
