"""tile beside a BLAS with 64-bit integers. Arguments: LIBTILE LIBTILE_LAPACK FOLDER_OF_GUESTS"""

import importlib.util
import os
import pathlib
import re
import sys
import tempfile
import textwrap
import unittest

from user import SIMULATED, succeed

LIBTILE, DROP_IN, GUESTS = map(pathlib.Path, sys.argv[1:4])
WIDE, NARROW = GUESTS / "libwide_plugin.so", GUESTS / "libnarrow_plugin.so"


def python(program, **variables):
    return succeed(sys.executable, "-c", "from ctypes import *\n" + program, **variables)


class Linked(unittest.TestCase):
    def test_a_wide_program_gets_right_answers(self):
        for program in ("wide_with_tile", "wide_with_tile_static"):
            succeed(GUESTS / program, TILE_DEVICES="host")
            succeed(GUESTS / program, **SIMULATED)

    def test_not_even_the_internals_of_openblas_are_shared(self):
        for program in ("wide_with_tile", "wide_with_tile_static"):
            log = succeed(GUESTS / program, TILE_DEVICES="host", LD_DEBUG="bindings").stderr
            targets = set(re.findall(r"file \S*/libopenblas\.so\S* \S+ to \S*/(\w+)\.so", log))
            self.assertEqual({name for name in targets if "blas" in name}, {"libopenblas"})

    def test_a_later_plug_in_does_not_reach_our_openblas(self):
        python(f"CDLL('{LIBTILE}', RTLD_GLOBAL); assert CDLL('{WIDE}').factors_rightly(2)")

    def test_a_wide_library_named_like_our_openblas_is_passed_over(self):
        wide = re.search(r"=> (\S*libopenblas64\S*)", succeed("ldd", WIDE).stdout)[1]
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "libopenblas.so.0").symlink_to(wide)
            path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"
            succeed(GUESTS / "wide_with_tile", TILE_DEVICES="host", LD_LIBRARY_PATH=path)


def preloaded(program, **variables):
    """The orders of the calls that tile took."""
    variables = {"LD_PRELOAD": DROP_IN, "TILE_VERBOSE": "1", "TILE_DEVICES": "sim"} | variables
    said = python(f"wide, narrow = '{WIDE}', '{NARROW}'\n" + textwrap.dedent(program), **variables)
    return [int(n) for n in re.findall(r"tile: dpotrf n=(\d+)", said.stderr)]


class DropIn(unittest.TestCase):
    def test_each_plug_in_reaches_its_own_lapack_at_its_own_width(self):
        for order in ("wide, narrow", "narrow, wide"):
            program = f"""
                plugins = [CDLL(path) for path in ({order})]
                assert all(p.factors_rightly(n) for n in (2, 300, 3) for p in plugins)
            """
            self.assertEqual(preloaded(program), [300, 300])
            self.assertEqual(preloaded(program, TILE_DEVICES="host"), [])

    def test_a_global_lapack_of_the_other_width_does_not_capture_a_plug_in(self):
        for first, second in (("wide", "narrow"), ("narrow", "wide")):
            preloaded(f"CDLL({first}, RTLD_GLOBAL); assert CDLL({second}).factors_rightly(2)")

    def test_a_plug_in_can_be_unloaded_and_another_take_its_place(self):
        preloaded("""
            import _ctypes
            for path in (wide, narrow) * 2:
                plugin = CDLL(path)
                assert plugin.factors_rightly(2)
                _ctypes.dlclose(plugin._handle)
                assert path not in open("/proc/self/maps").read()
        """)

    def test_an_unknown_caller_is_wide_only_while_every_lapack_in_use_is(self):
        program = """
            def factor(integer):
                n, info = (integer * 2)(2, -1), (integer * 2)(-1, -1)
                a = (c_double * 4)(4, 2, 2, 10)
                CDLL(None).dpotrf_(b"L", n, a, n, info)
                assert (list(info), list(a)) == ([0, -1], [2, 1, 2, 3])
            CDLL(wide).factors_rightly(300)
            factor(c_int64)
            CDLL(narrow)
            factor(c_int32)
        """
        self.assertEqual(preloaded(program), [300])

    @unittest.skipUnless(importlib.util.find_spec("threadpoolctl"), "there is no threadpoolctl")
    def test_a_limit_on_threads_reaches_the_openblas_that_is_loaded_later(self):
        program = """
            from threadpoolctl import threadpool_info, threadpool_limits
            plugin = CDLL(wide)
            for limit in (1, 3):
                with threadpool_limits(limit):
                    assert plugin.factors_rightly(300)
                    assert [pool["num_threads"] for pool in threadpool_info()] == [limit] * 2
        """
        self.assertEqual(preloaded(program, OPENBLAS_NUM_THREADS="2"), [300, 300])

    def test_a_wide_program_needs_no_change(self):
        said = succeed(GUESTS / "wide_with_tile", LD_PRELOAD=DROP_IN, TILE_VERBOSE="1", **SIMULATED)
        self.assertEqual(said.stderr.count("tile: dpotrf n=150"), 2)


if not WIDE.exists():
    print("skipped: libopenblas64.so.0 was not found")
    sys.exit(77)
unittest.main(argv=sys.argv[:1])
