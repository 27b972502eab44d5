"""Saves a[i, j, k] = i + 10j + 100k (+ 0.5j) in the given directory, in every way that NumPy can."""
import os
import sys

import numpy as np

os.chdir(sys.argv[1])
real = np.fromfunction(lambda i, j, k: i + 10 * j + 100 * k, (7, 5, 3))
for code in ("f4", "f8", "c8", "c16"):
    a = real + 0.5j if code[0] == "c" else real
    for endian, mark in (("little", "<"), ("big", ">")):
        for order in "CF":
            np.save(f"{code}_{endian}_{order}.npy", a.astype(mark + code, order=order))
for major in (2, 3):
    with open(f"f8_version{major}.npy", "wb") as file:
        np.lib.format.write_array(file, real, version=(major, 0))
np.save("plane.npy", real[:, 2, :])
