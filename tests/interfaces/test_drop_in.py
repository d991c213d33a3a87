"""NumPy and SciPy through libtile_lapack. Usage: test_drop_in.py LIBTILE_LAPACK"""

import importlib.util
import sys
import unittest

from user import succeed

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

WITH_A_FACTOR = """
import numpy
from scipy.linalg import lapack
n = {n}
steps = numpy.arange(1.0, n + 1)
for p, kind in zip("sdcz", "fdFD"):
    def call(name, *arguments, **options):
        return getattr(lapack, p + name)(*arguments, **options)
    a, ones = numpy.minimum.outer(steps, steps).astype(kind), numpy.triu(numpy.ones((n, n), kind))
    x, info = call("trtrs", ones, a, trans=2)
    assert info == 0 and numpy.allclose(x, ones)
    rcond, info = call("pocon", ones, steps.sum())
    assert info == 0 and 0.999 < 4 * steps.sum() * rcond < 2
    c, info = call("sygst" if p in "sd" else "hegst", a, ones)
    assert info == 0 and numpy.allclose(numpy.triu(c), numpy.eye(n))
    factor, pivots, rank, info = call("pstrf", numpy.outer(steps, steps).astype(kind))
    assert (pivots[0], rank, info) == (n, 1, 1) and numpy.allclose(factor[0], pivots)
    ones[7, 7] = 0
    x, info = call("trtrs", ones, a)
    assert info == 8 and (x == a).all()
"""

# This second difference is the inverse of min(i, j). The second band is as wide, but mostly zeros.
BANDS = """
import numpy, scipy.linalg
n = {n}
for kd in (1, 200):
    ab = numpy.zeros((kd + 1, n))
    ab[0], ab[1], ab[0, -1] = 2, -1, 1
    factor = scipy.linalg.cholesky_banded(ab, lower=True)
    x = scipy.linalg.cho_solve_banded((factor, True), numpy.eye(n)[-1])
    assert numpy.allclose(x, numpy.arange(1, n + 1))
"""

# Each integer is followed by one of all ones, which shows a read or a write of the wrong width.
EVERY_SPELLING = """
from ctypes import *
narrow = ("%s_", "scipy_%s_", "%S", "mkl_lapack__%s_")
wide = ("%s_64_", "scipy_%s_64_", "%s_64", "%S_64", "mkl_lapack__%s_64_")
for form in narrow + wide:
    def call(name, *arguments):
        info = integers(-1)
        CDLL(None)[form.replace("%s", name).replace("%S", name.upper())](*arguments, info)
        return list(info)
    def integers(*values):
        return ((c_int32 if form in narrow else c_int64) * (len(values) + 1))(*values, -1)
    def reals(*values):
        return (c_double * len(values))(*values)
    one, n, factor, work = integers(1), integers(2), reals(2, 1, 7, 3), reals(*[0] * 6)
    b, rcond, a = reals(2, 4), reals(-1), reals(4, 2, 7, 10)
    square = reals(4, 2, 7, 10)
    assert call("dpotrf", b"L", n, square, n) == [0, -1] and list(square) == list(factor)
    assert call("dtrtrs", b"l", b"n", b"n", n, one, factor, n, b, n) == [0, -1] and list(b) == [1, 1]
    assert call("dpocon", b"L", n, factor, n, reals(12), rcond, work, integers(0, 0)) == [0, -1]
    assert abs(rcond[0] - 1 / 4) < 1e-15
    assert call("dsygst", one, b"L", n, a, n, factor, n) == [0, -1]
    assert max(abs(x - y) for x, y in zip(a, (1, 0, 7, 1))) < 1e-15
    a, pivots, rank = reals(1, 2, 7, 4), integers(-1, -1), integers(-1)
    assert call("dpstrf", b"L", n, a, n, pivots, rank, reals(-1), work) == [1, -1]
    assert (list(pivots), list(rank), a[:3]) == ([2, 1, -1], [1, -1], [2, 1, 7])
for name in ("dtrsm_", "dtrmm_", "dsyrk_", "zherk_", "dlansy_", "dpotrf"):
    assert not hasattr(CDLL(None), name)
"""

SPECIAL_CASES = """
from ctypes import *
def call(name, *arguments):
    info = c_int(-1)
    CDLL(None)[name](*(a if isinstance(a, bytes) else byref(a) for a in arguments), byref(info))
    return info.value
zero, one, a, work = c_int(0), c_int(1), c_double(0), (c_double * 3)()
rcond, rank, pivot = c_double(-1), c_int(-1), c_int(-1)
assert call("dpocon_", b"L", zero, a, one, a, rcond, work, pivot) == 0 and rcond.value == 1
assert call("dpocon_", b"L", one, c_double(2), one, a, rcond, work, pivot) == 0 and rcond.value == 0
assert call("dpocon_", b"L", one, a, one, c_double(1), rcond, work, pivot) == 0 and rcond.value == 0
assert call("dpstrf_", b"L", zero, a, one, pivot, rank, a, work) == 0 and rank.value == -1
assert call("dpstrf_", b"L", one, a, one, pivot, rank, a, work) == 1
assert (rank.value, pivot.value) == (0, 1)
assert call("dtrtrs_", b"L", b"N", b"N", one, zero, a, one, work, one) == 1
assert call("dtrtrs_", b"L", b"N", b"U", one, one, a, one, work, one) == 0
assert call("dsygst_", zero, b"L", one, a, one, a, one) == -1
assert call("dsygst_", c_int(4), b"L", one, a, one, a, one) == -1
assert call("dsygst_", one, b"/", one, a, one, a, one) == -2
assert call("dsygst_", one, b"L", c_int(-1), a, one, a, one) == -3
assert call("dsygst_", one, b"L", one, a, zero, a, one) == -5
assert call("zhegst_", one, b"L", one, work, one, work, zero) == -7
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
x, info = lapack.dtrtrs(a, a)
assert info == 1 and (x == a).all()
assert lapack.dtrtrs(a, a, unitdiag=True)[1] == lapack.dtrtri(a, unitdiag=True)[1] == 0
rcond, info = lapack.dpocon(a, 16)
assert abs(rcond - 1) < 1e-13 and info == 0, rcond
factor, _, rank, info = lapack.dpstrf(a)
assert (rank, info) == ({n}, 0) and (2 * factor == a).all()
c, info = lapack.dsygst(a, a)
assert info == 0 and (16 * c == a).all()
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
    variables = {"LD_PRELOAD": DROP_IN, "TILE_VERBOSE": "1", "TILE_DEVICES": "sim,sim"} | variables
    done = succeed(sys.executable, "-c", program.format(n=n), **variables)
    return done.stdout == "True\n", done.stderr.splitlines()


class DropIn(unittest.TestCase):
    def test_large_calls_take_the_tiled_path(self):
        loaded, said = factor(300, TILE_MIN_N="256")  # or else slow devices would lose calls
        self.assertTrue(loaded)
        self.assertEqual(len(said), 9)
        for line in said:
            self.assertIn("potrf n=300 devices=sim:0,sim:1", line)

    def test_so_do_solves_and_inverses(self):
        _, said = factor(100, SOLVE, TILE_MIN_N="100", TILE_NB="32")
        routines = [line.split()[1] for line in said if "devices=sim:0" in line]
        self.assertEqual(routines, ["dpotrs", "dposv", "dtrtri", "dlauum", "dpotri", "dsposv"])

    def test_so_do_the_routines_that_work_with_a_factor(self):
        _, said = factor(100, WITH_A_FACTOR, TILE_MIN_N="100", TILE_NB="32")
        routines = [line.split()[1] for line in said if "devices=sim:0" in line]
        self.assertEqual(len(routines), 16, said)
        self.assertEqual(routines[-4:], ["ztrtrs", "zpocon", "zhegst", "zpstrf"])
        singular = [line.split()[1] for line in said if "info=8" in line]
        self.assertEqual(singular, [p + "trtrs" for p in "sdcz"])
        self.assertEqual(factor(100, WITH_A_FACTOR), (False, []))

    def test_only_a_wide_band_leaves_the_callers_lapack(self):
        _, said = factor(1000, BANDS)
        self.assertEqual(
            [line.split()[1:4] for line in said], [["dpbtrf", "n=1000", "devices=sim:0"]]
        )

    def test_routines_have_every_spelling_and_blas_has_none(self):
        _, said = factor(2, EVERY_SPELLING, TILE_MIN_N="0")
        routines = [line.split()[1] for line in said if "devices=sim:0" in line]
        self.assertEqual(routines, ["dpotrf", "dtrtrs", "dpocon", "dsygst", "dpstrf"] * 9)

    def test_special_cases_and_bad_arguments_are_as_in_lapack(self):
        factor(1, SPECIAL_CASES, TILE_MIN_N="0")

    def test_small_calls_do_not_even_load_the_library(self):
        self.assertEqual(factor(255), (False, []))
        self.assertEqual(factor(300, TILE_MIN_N="301"), (False, []))

    def test_host_calls_of_the_library_do_not_come_back_to_it(self):
        _, said = factor(300, TILE_DEVICE_MEMORY="100", TILE_MIN_N="256")
        self.assertEqual(["devices=host" in line for line in said], [True] * 9)

    def test_with_no_device_the_original_lapack_runs(self):
        self.assertEqual(factor(300, TILE_DEVICES="host"), (True, []))

    def test_without_fallback_a_call_fails_only_where_lapack_can(self):
        no_room = {"TILE_FALLBACK": "0", "TILE_DEVICE_MEMORY": "100"}
        no_gpu = {"TILE_FALLBACK": "No", "TILE_DEVICES": "auto", "CUDA_VISIBLE_DEVICES": ""}
        for variables in (no_room, no_gpu):
            _, said = factor(300, REFUSED, TILE_VERBOSE="off", TILE_MIN_N="10", **variables)
            self.assertEqual(["TILE_FALLBACK" in line for line in said], [True] * 10, said)
            failed = [line.split()[1] for line in said if "runs instead" not in line]
            self.assertEqual(failed, ["dpotrf_", "dposv_", "dtrtrs_"])

    def test_short_of_address_space_the_original_lapack_runs(self):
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
