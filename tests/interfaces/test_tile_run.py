"""Usage: test_tile_run.py TILE_RUN FOLDER_OF_PLUG_INS"""

import importlib.util
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from user import run, succeed

TILE_RUN, PLUG_INS = map(Path, sys.argv[1:3])
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
FACTOR = """
import numpy, os
def factor(n):
    assert (numpy.linalg.cholesky(4 * numpy.eye(n)) == 2 * numpy.eye(n)).all()
"""
IN_THREADS = """
from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(8).map(factor, [300] * 200))
"""
CALLER = """
void dpotrf_(const char *, const int *, double *, const int *, int *, long);
int main(void) { int n = 1, info = 1; double a = 4; dpotrf_("L", &n, &a, &n, &info, 1); return info; }
"""


def python(program, launcher=TILE_RUN, **variables):
    return run(launcher, sys.executable, "-c", FACTOR + program, **variables)


def rows(done):
    """Returns each row's routine, calls, largest order and server."""
    found = re.findall(r"^  (\w+) +(\d+) +(\d+) +\d+\.\d+  (.*)$", done.stderr, re.MULTILINE)
    return [(routine, int(calls), int(n), server) for routine, calls, n, server in found]


class Summary(unittest.TestCase):
    def test_it_lists_what_tile_took_and_why_it_passed_the_rest_on(self):
        done = python("factor(9); factor(300); factor(20); print('out')", TILE_DEVICES="sim")
        self.assertEqual((done.returncode, done.stdout), (0, "out\n"))
        self.assertIn("tile took 1 of 3 calls", done.stderr)
        passed = ("dpotrf", 2, 20, "LAPACK, because n is below TILE_MIN_N")
        self.assertEqual(rows(done), [("dpotrf", 1, 300, "tile"), passed])
        self.assertGreater(float(re.search(r"(\S+)  tile$", done.stderr, re.MULTILINE)[1]), 0)

    def test_children_count_and_so_does_a_program_that_is_killed(self):
        done = python("factor(9); child = os.fork(); factor(8)\nif child: os.wait(); os.abort()")
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertEqual([row[:3] for row in rows(done)], [("dpotrf", 3, 9)])

    def test_threads_that_meet_at_the_gpu_try_their_own_cores(self):
        done = python(IN_THREADS, TILE_DEVICES="sim")
        self.assertEqual((done.returncode, sum(row[1] for row in rows(done))), (0, 200))
        self.assertIn("LAPACK, because the GPU is busy", done.stderr)
        done = python(IN_THREADS, TILE_DEVICES="sim", TILE_MIN_N="256")
        self.assertEqual(rows(done), [("dpotrf", 200, 300, "tile")])

    def test_a_call_that_tile_finishes_on_the_host_is_not_claimed(self):
        done = python("factor(300)", TILE_DEVICES="sim", TILE_DEVICE_MEMORY="100")
        self.assertRegex(done.stderr, "(?s)took 0 of 1 call.*tile's OpenBLAS, because .*too few")

    def test_it_says_that_there_is_no_gpu(self):
        done = python("factor(300)", **NO_GPU)
        self.assertEqual(rows(done), [("dpotrf", 1, 300, "LAPACK, because tile has no GPU")])
        self.assertRegex(done.stderr, r"tile-run: tile has no GPU, because \w+")
        self.assertRegex(succeed(TILE_RUN, "true", **NO_GPU).stderr, "(?s)no call reached.*no GPU")

    def test_it_finds_a_static_lapack_even_if_stripped_and_behind_a_launcher(self):
        with tempfile.TemporaryDirectory() as folder:
            source, static, shared = (Path(folder, name) for name in ("a.c", "static", "shared"))
            source.write_text(CALLER)
            succeed("cc", "-s", source, "-l:libopenblas.a", "-lm", "-lpthread", "-o", static)
            succeed("cc", source, "-lopenblas", "-o", shared)
            self.assertIn("static LAPACK", succeed(TILE_RUN, "env", static).stderr)
            self.assertIn("static LAPACK", succeed(TILE_RUN, "static", PATH=folder).stderr)
            self.assertNotIn("static LAPACK", succeed(TILE_RUN, shared).stderr)
            for size in (0, 10, 100, 5000):
                source.write_bytes(static.read_bytes()[:size])
                self.assertIn("no call reached", succeed(TILE_RUN, "true", source).stderr)

    @unittest.skipUnless((PLUG_INS / "libsolver_plugin_11.so").exists(), "there is no cuSOLVER")
    def test_each_plug_in_gets_the_cusolver_that_it_links_to(self):
        program = f"""import ctypes
for version, mode in ((11, ctypes.RTLD_GLOBAL), (12, ctypes.RTLD_LOCAL), (11, ctypes.RTLD_GLOBAL)):
    plug_in = ctypes.CDLL(f"{PLUG_INS}/libsolver_plugin_{{version}}.so", mode)
    assert plug_in.version_reached() == version
assert "libtile.so" not in open("/proc/self/maps").read()"""
        done = python(program)
        self.assertEqual(done.returncode, 0, done.stderr)
        reason = "cuSOLVER, because the thread has no current GPU"
        self.assertEqual(rows(done), [("cusolverDnDpotrf", 3, 300, reason)])


class Launching(unittest.TestCase):
    def test_the_program_keeps_its_arguments_status_and_preloads(self):
        script = 'echo "$1" "$LD_PRELOAD"; exit 7'
        done = run(
            TILE_RUN, "--quiet", "sh", "-c", script, "sh", "--help $x", LD_PRELOAD="libm.so.6"
        )
        self.assertEqual((done.returncode, done.stderr), (7, ""))
        self.assertRegex(done.stdout, r"^--help \$x libm.so.6:/.*libtile_lapack")
        self.assertEqual(run(TILE_RUN, "sh", "-c", "exit 7").returncode, 7)

    def test_mistakes_are_named(self):
        for arguments, status, words in (
            ((), 125, "Usage"),
            (("--loud", "true"), 125, "--loud"),
            (("no such program",), 127, "cannot run no such program"),
            (("/",), 126, "cannot run /"),
        ):
            done = run(TILE_RUN, *arguments)
            self.assertEqual(done.returncode, status)
            self.assertIn(words, done.stderr)
        self.assertIn("Usage", succeed(TILE_RUN, "--help").stdout)
        self.assertRegex(succeed(TILE_RUN, "--version").stdout, r"^tile \d")

    def test_a_signal_reaches_the_program(self):
        script = "trap 'exit 9' TERM; echo; while :; do sleep 0.05; done"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([TILE_RUN, "sh", "-c", script], **pipes) as running:
            running.stdout.readline()
            running.terminate()
            self.assertEqual(running.wait(60), 9)

    def test_it_works_from_a_folder_with_a_space(self):
        with tempfile.TemporaryDirectory(" of mine") as folder:
            for path in (TILE_RUN, *TILE_RUN.parent.glob("libtile*.so.0")):
                shutil.copy(path, folder)
            done = python("factor(300)", Path(folder, "tile-run"), TILE_DEVICES="sim")
            self.assertEqual(rows(done), [("dpotrf", 1, 300, "tile")])


if not importlib.util.find_spec("numpy"):
    print(f"skipped: {sys.executable} has no NumPy")
    sys.exit(77)
unittest.main(argv=sys.argv[:1])
