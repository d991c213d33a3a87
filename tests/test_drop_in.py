"""NumPy and SciPy through libtile_lapack. Usage: test_drop_in.py LIBTILE_LAPACK"""

import importlib.util
import os
import subprocess
import sys
import unittest

DROP_IN = sys.argv[1]

FACTOR = """
import numpy, scipy.linalg
n = {n}
for kind in "fdFD":
    phases = 1j ** numpy.arange(n) if kind.isupper() else numpy.ones(n)
    exact = (numpy.tril(numpy.ones((n, n))) * numpy.outer(phases, phases.conj())).astype(kind)
    a = exact @ exact.conj().T
    assert numpy.allclose(numpy.linalg.cholesky(a), exact, atol=1e-4)
    assert numpy.allclose(scipy.linalg.cholesky(a), exact.conj().T, atol=1e-4)
a[n - 2, n - 2] = 0
assert scipy.linalg.lapack.zpotrf(a)[1] == n - 1
print("libtile.so" in open("/proc/self/maps").read())
"""

SOLVE = """
import ctypes, numpy, scipy.linalg
from scipy.linalg import lapack
n = {n}
steps = numpy.arange(1.0, n + 1)
a, ones = numpy.minimum.outer(steps, steps), numpy.triu(numpy.ones((n, n)))
b, x = a[:, [3, 8]], numpy.eye(n)[:, [3, 8]]
assert numpy.allclose(scipy.linalg.cho_solve((ones, False), b), x)
assert numpy.allclose(lapack.dposv(a, b, lower=True)[1], x)
assert numpy.allclose(lapack.dtrtri(ones)[0] @ ones, numpy.eye(n))
assert numpy.allclose(lapack.dlauum(ones.T, lower=True)[0][-1], 1)
assert numpy.allclose(lapack.dpotri(ones)[0][5, 5:8], [2, -1, 0])

# No package here calls the 64-bit names, and an `iter` of all ones shows a write of only 32 bits.
order, nrhs, iterations, info = (ctypes.c_int64(value) for value in (n, 2, -1, -1))
b, found, wide = b.copy("F"), numpy.zeros((n, 2), order="F"), ctypes.byref(order)
a_at, b_at, found_at = (ctypes.c_void_p(array.ctypes.data) for array in (a, b, found))
ctypes.CDLL(None).dsposv_64_(
    b"L", wide, ctypes.byref(nrhs), a_at, wide, b_at, wide, found_at, wide, None, None,
    ctypes.byref(iterations), ctypes.byref(info))
assert info.value == 0 and 0 <= iterations.value < 30 and numpy.allclose(found, x)
"""

SPELLINGS = """
from ctypes import *
narrow, wide = ("DPOTRF", "mkl_lapack__dpotrf_"), ("dpotrf_64", "DPOTRF_64", "mkl_lapack__dpotrf_64_")
for name in narrow + wide:
    pair = (c_int32 if name in narrow else c_int64) * 2
    n, info, a = pair(2, -1), pair(-1, -1), (c_double * 4)(4, 2, 2, 10)
    CDLL(None)[name](b"L", n, a, n, info)
    assert (list(info), list(a)) == ([0, -1], [2, 1, 2, 3]), name
assert not hasattr(CDLL(None), "dpotrf")
"""

REFUSED = """
import numpy
from scipy.linalg import lapack
a = numpy.asfortranarray(4 * numpy.eye({n}))
factor, info = lapack.dpotrf(a, clean=False)
assert info == 1 and (factor == a).all()
_, x, info = lapack.dposv(a, a)
assert info == 1 and (x == a).all()
x, info = lapack.dpotrs(a, a)
assert info == 0 and (16 * x == a).all()
square, info = lapack.dlauum(a)
assert info == 0 and (square == 4 * a).all()
assert lapack.dpotrf(a[:9, :9])[1] == 0
"""

SHORT_OF_SPACE = """
import ctypes, numpy, os, resource
a = 4 * numpy.eye({n})
ctypes.CDLL(os.environ["LD_PRELOAD"].replace("_lapack", ""))
numpy.linalg.cholesky(a[:9, :9])
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + (100 << 20), resource.RLIM_INFINITY))
assert (2 * numpy.linalg.cholesky(a) == a).all()
"""


def factor(n, program=FACTOR, **variables):
    plain = {k: v for k, v in os.environ.items() if not k.startswith("TILE_")}
    plain |= {"LD_PRELOAD": DROP_IN, "TILE_VERBOSE": "1", "TILE_DEVICES": "sim,sim"}
    command = [sys.executable, "-c", program.format(n=n)]
    done = subprocess.run(command, env=plain | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout == "True\n", done.stderr.splitlines()


class DropIn(unittest.TestCase):
    def test_large_calls_take_the_tiled_path(self):
        loaded, said = factor(300)
        self.assertTrue(loaded)
        self.assertEqual(len(said), 9)
        for line in said:
            self.assertIn("potrf n=300 devices=sim:0,sim:1", line)

    def test_so_do_solves_and_inverses(self):
        _, said = factor(100, SOLVE, TILE_MIN_N="100", TILE_NB="32")
        routines = [line.split()[1] for line in said if "devices=sim:0" in line]
        self.assertEqual(routines, ["dpotrs", "dposv", "dtrtri", "dlauum", "dpotri", "dsposv"])

    def test_mkl_s_spellings_are_served_at_their_widths(self):
        _, said = factor(2, SPELLINGS)
        self.assertEqual([line.split()[1] for line in said], ["dpotrf"] * 5)

    def test_small_calls_do_not_even_load_the_library(self):
        self.assertEqual(factor(255), (False, []))
        self.assertEqual(factor(300, TILE_MIN_N="301"), (False, []))

    def test_the_library_s_own_host_calls_do_not_come_back(self):
        _, said = factor(300, TILE_DEVICE_MEMORY="100")
        self.assertEqual(["devices=host" in line for line in said], [True] * 9)

    def test_with_no_device_the_program_s_lapack_runs(self):
        self.assertEqual(factor(300, TILE_DEVICES="host"), (True, []))

    def test_without_fallback_a_call_fails_only_where_lapack_s_can(self):
        no_room = {"TILE_FALLBACK": "0", "TILE_DEVICE_MEMORY": "100"}
        no_gpu = {"TILE_FALLBACK": "No", "TILE_DEVICES": "auto", "CUDA_VISIBLE_DEVICES": ""}
        for variables in (no_room, no_gpu):
            _, said = factor(300, REFUSED, TILE_VERBOSE="off", TILE_MIN_N="10", **variables)
            self.assertEqual(["TILE_FALLBACK" in line for line in said], [True] * 4, said)
            self.assertEqual(["runs instead" in line for line in said], [False, False, True, True])

    def test_short_of_address_space_the_program_s_lapack_runs(self):
        _, said = factor(300, SHORT_OF_SPACE, OPENBLAS_NUM_THREADS="1")
        self.assertRegex(said[-1], "address space.*runs instead")

    def test_a_bad_setting_is_named_once_and_the_answer_is_still_right(self):
        _, said = factor(300, TILE_NB="wide")
        self.assertEqual(len(said), 1)
        self.assertIn("TILE_NB", said[0])


if not importlib.util.find_spec("scipy"):
    print(f"skipped: {sys.executable} has no SciPy")
    sys.exit(77)
unittest.main(argv=sys.argv[:1])
