"""Checks the files that TestNumPyReadsOurFiles wrote in the given directory."""
import os
import sys

import numpy as np

os.chdir(sys.argv[1])
real = np.fromfunction(lambda i, j, k: i + 10 * j + 100 * k, (7, 5, 3))
for name, want in {
    "float64": real,
    "float32": real.astype("f4"),
    "complex128": real + 0.5j,
    "complex64": (real + 0.5j).astype("c8"),
    "plane": real[:, 2:3, :],
    "thinned": real[1::2, ::3, :],
}.items():
    for mode in (None, "r"):
        got = np.load(name + ".npy", mmap_mode=mode)
        if got.dtype != want.dtype or not np.array_equal(got, want):
            sys.exit(f"{name}: got {got!r}, want {want!r}")
print("checked")
