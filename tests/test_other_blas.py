"""tile beside a BLAS with 64-bit integers. Usage: test_other_blas.py LIBTILE FOLDER_OF_GUESTS"""

import os
import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

LIBTILE, GUESTS = sys.argv[1], pathlib.Path(sys.argv[2])
WIDE = GUESTS / "libwide_plugin.so"
SIMULATED = {"TILE_DEVICES": "sim,sim", "TILE_MIN_N": "0", "TILE_NB": "64"}


def run(*command, **variables):
    plain = {k: v for k, v in os.environ.items() if not k.startswith("TILE_")}
    done = subprocess.run(command, env=plain | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    return done


def python(program, **variables):
    return run(sys.executable, "-c", "from ctypes import *\n" + program, **variables)


class Linked(unittest.TestCase):
    def test_a_wide_program_gets_right_answers(self):
        for program in ("wide_with_tile", "wide_with_tile_static"):
            run(GUESTS / program, TILE_DEVICES="host")
            run(GUESTS / program, **SIMULATED)

    def test_not_even_openblas_s_internals_are_shared(self):
        for program in ("wide_with_tile", "wide_with_tile_static"):
            log = run(GUESTS / program, TILE_DEVICES="host", LD_DEBUG="bindings").stderr
            targets = set(re.findall(r"file \S*/libopenblas\.so\S* \S+ to \S*/(\w+)\.so", log))
            self.assertEqual({name for name in targets if "blas" in name}, {"libopenblas"})

    def test_a_later_plug_in_does_not_reach_tile_s_openblas(self):
        python(f"CDLL('{LIBTILE}', RTLD_GLOBAL); assert CDLL('{WIDE}').factors_rightly(2)")

    def test_a_wide_library_under_our_openblas_s_name_is_passed_over(self):
        wide = re.search(r"=> (\S*libopenblas64\S*)", run("ldd", WIDE).stdout)[1]
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "libopenblas.so.0").symlink_to(wide)
            path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"
            run(GUESTS / "wide_with_tile", TILE_DEVICES="host", LD_LIBRARY_PATH=path)


if not WIDE.exists():
    print("skipped: libopenblas64.so.0 was not found")
    sys.exit(77)
unittest.main(argv=sys.argv[:1])
