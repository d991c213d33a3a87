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


def factor(n, **variables):
    plain = {k: v for k, v in os.environ.items() if not k.startswith("TILE_")}
    plain |= {"LD_PRELOAD": DROP_IN, "TILE_VERBOSE": "1", "TILE_DEVICES": "sim,sim"}
    command = [sys.executable, "-c", FACTOR.format(n=n)]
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

    def test_small_calls_do_not_even_load_the_library(self):
        self.assertEqual(factor(255), (False, []))
        self.assertEqual(factor(300, TILE_MIN_N="301"), (False, []))

    def test_the_library_s_own_host_calls_do_not_come_back(self):
        _, said = factor(300, TILE_DEVICE_MEMORY="100")
        self.assertEqual(["devices=host" in line for line in said], [True] * 9)

    def test_with_no_device_the_program_s_lapack_runs(self):
        self.assertEqual(factor(300, TILE_DEVICES="host"), (True, []))

    def test_a_bad_setting_is_named_once_and_the_answer_is_still_right(self):
        _, said = factor(300, TILE_NB="wide")
        self.assertEqual(len(said), 1)
        self.assertIn("TILE_NB", said[0])


if not importlib.util.find_spec("scipy"):
    print(f"skipped: {sys.executable} has no SciPy")
    sys.exit(77)
unittest.main(argv=sys.argv[:1])
