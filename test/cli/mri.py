#!/usr/bin/env python3
"""A real MRI volume, saved as .npy, gives through the example programs what SciPy gives."""

import argparse
import gzip
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

EXIT_SKIPPED = 77
NIFTI_UINT8 = 2


def read_nifti(path: Path) -> Any:
    """A gzipped, little-endian NIfTI-1 volume of bytes, in the Fortran order that it has."""
    data = gzip.decompress(path.read_bytes())
    shape = struct.unpack_from("<3h", data, 42)
    (datatype,) = struct.unpack_from("<h", data, 70)
    (offset,) = struct.unpack_from("<f", data, 108)
    if data[344:347] != b"n+1" or datatype != NIFTI_UINT8:
        sys.exit(f"{path} is not a little-endian NIfTI-1 volume of bytes")
    return np.ndarray(shape, np.uint8, data, int(offset), order="F")


def compare(volume: Any, programs: Path, folder: Path) -> bool:
    weight = np.random.default_rng(1).uniform(-1, 1, (3, 5, 3)).astype(np.float32)
    np.save(folder / "x.npy", volume)
    np.save(folder / "w.npy", weight)

    def gives(command: str, wanted: Any, dtype: type, tolerance: float) -> bool:
        program, *options = command.split()
        files = ["--input", "x.npy", "--output", "y.npy"]
        subprocess.run([str(programs / program), "0", *options, *files], cwd=folder, check=True)
        got = np.load(folder / "y.npy")
        error = np.abs(got - wanted).max() if got.shape == wanted.shape else np.inf
        right = bool(got.dtype == dtype and error <= tolerance)
        print(f"{'ok' if right else 'WRONG'}: {command}: {got.dtype}, off by {error:.2g}\n")
        return right

    # Sums in f32 of values up to 255 are good to about 1e-3; one wrong tap is off by far more.
    exact = volume.astype(np.float64)
    pool = "pool3d_fwd --stride 1"
    conv = "conv3d_fwd --weight w.npy --pad 1,2,1"
    average = f"{pool} --op avg --count-pad --window 5 --pad 2"
    verdicts = [
        gives(f"{pool} --window 3 --pad 1", ndimage.maximum_filter(exact, 3), np.uint8, 0),
        gives(average, ndimage.uniform_filter(exact, 5, mode="constant"), np.float32, 1e-4),
    ]
    for boundary, mode in (("zero", "constant"), ("replicate", "nearest"), ("reflect", "mirror")):
        wanted = ndimage.correlate(exact, weight, mode=mode)
        verdicts.append(gives(f"{conv} --boundary {boundary}", wanted, np.float32, 2e-3))
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volume", type=Path, help="such as ch2.nii.gz from mricron-data")
    parser.add_argument("programs", type=Path, help="the folder that holds pool3d_fwd")
    parser.add_argument("--crop", type=int, help="use only a central cube with this side")
    arguments = parser.parse_args()
    if not arguments.volume.is_file():
        print(f"Skipped: there is no {arguments.volume} (Debian: mricron-data)")
        return EXIT_SKIPPED

    volume = read_nifti(arguments.volume)
    if side := arguments.crop:
        starts = [max(0, (length - side) // 2) for length in volume.shape]
        volume = np.asfortranarray(volume[tuple(slice(start, start + side) for start in starts)])
    with tempfile.TemporaryDirectory() as folder:
        return 0 if compare(volume, arguments.programs.resolve(), Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
