"""The benchmark and the library as a user meets them: by command line and variables."""

import gzip
import json
import math
import pathlib
import sys
import tempfile
import unittest

from user import SIMULATED, run, succeed

BENCH, EXAMPLE, BENCH_DROP_IN, VERSION = sys.argv[1:5]
FAMILY = "potrf,potrs,posv,mixed,trtri,lauum,potri,potrf-batched,potrs-batched"
FAMILY += ",potri-batched,potrf-vbatched,potrs-vbatched"


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def rows(self, *options, **variables):
        done = succeed(BENCH, "--json", "-r", "1", "-m", "host", *options, **variables)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def matrix(self, name, last):
        path = self.folder / name
        path.write_text(f"%%MatrixMarket matrix array real symmetric\n2 2\n4\n2\n{last}\n")
        return path


class Benchmark(InFolder):
    def test_every_combination_has_a_row(self):
        options = "-n 40:160,50:70:20 -p s,z -u L,U -g all --peers lapacke,gemm".split()
        rows = self.rows(*options, **SIMULATED)
        self.assertEqual(len(rows), 5 * 2 * 2 * 7 * 3)
        self.assertEqual({row["n"] for row in rows}, {40, 80, 160, 50, 70})
        for ours, lapacke in zip(rows[::3], rows[1::3]):
            self.assertEqual((ours["impl"], ours["info"], ours["right"]), ("tile", 0, True))
            self.assertIn("sim:0", ours["ran"])
            self.assertTrue(math.isclose(ours["logdet"], lapacke["logdet"], rel_tol=1e-3))
            ratio = lapacke["seconds"] / ours["seconds"]
            self.assertTrue(math.isclose(ours["speedup"]["lapacke"], ratio, rel_tol=1e-4))

    def test_every_routine_is_timed_and_checked_beside_lapacke(self):
        options = f"-R {FAMILY} -n 70 --nrhs 1,3 --batch 4 -p z -u U --layout row --peers lapacke"
        options += " --one-factor --check-last"
        rows = self.rows(*options.split(), "-g", "matern", "--condition", "100", **SIMULATED)
        self.assertEqual(len({row["routine"] for row in rows}), 12)
        self.assertEqual([row["impl"] for row in rows], ["tile", "lapacke"] * 17)
        for row in rows:
            self.assertTrue(row["right"] and row["residual"] > 0, row)
            self.assertEqual(row["iter"] > 0, row["routine"] == "mixed")

    def test_every_operation_is_timed_and_checked_beside_its_peer(self):
        peers = {
            "openblas": {"trsm", "matrix-trsm", "trsm-batched", "trmm", "syrk"},
            "lapacke": {"trtrs", "lansy", "pocon", "pstrf", "pstrf-low-rank", "sygst"},
            "potrf": {"adjoint", "extend", "update", "downdate"},
        }
        options = "-R all -n 70 --nrhs 3 --batch 2 -p s,z -u L,U --side L,R --trans N,T,C --pad 1"
        for layout in ("col", "row"):
            rest = f"--layout {layout} -g matern --peers {','.join(peers)}"
            rows = self.rows(*options.split(), *rest.split(), **SIMULATED)
            unmatched = [r["impl"] for r in rows if "logdet" in r["routine"]]
            self.assertEqual(unmatched, ["tile"] * 8)
            others = [*FAMILY.split(","), "logdet", "logdet-batched"]
            rows = [r for r in rows if r["routine"] not in others]
            self.assertEqual(len(rows), 2 * 2 * 2 * (4 * 6 + 2 * 3 + 9))
            self.assertEqual({row["routine"] for row in rows}, set().union(*peers.values()))
            for ours, peer in zip(rows[::2], rows[1::2]):
                self.assertTrue(ours["right"] and peer["right"], (ours, peer))
                self.assertIn("sim:0", ours["ran"])
                self.assertIn(ours["routine"], peers[peer["impl"]])
                self.assertEqual(peer["impl"] == "potrf", "potrf n=70 " in peer["ran"])
                ratio = peer["seconds"] / ours["seconds"]
                self.assertTrue(math.isclose(ours["speedup"][peer["impl"]], ratio, rel_tol=1e-4))
                ranks = {"pstrf": 70, "pstrf-low-rank": 3}
                self.assertEqual(ours.get("rank"), ranks.get(ours["routine"]))

    def test_what_cannot_be_measured_is_named(self):
        for options in ("-R extend --nrhs 9", "-R trsm -g scaled"):
            done = run(BENCH, "--json", "-n", "8", *options.split())
            self.assertEqual(done.stdout, "")
            self.assertIn(f"skipped {options.split()[1]}: ", done.stderr)

    def test_a_file_name_stays_text(self):
        path = self.matrix('a "b"\\\n\té\udcff.mtx', 5)
        (row,) = self.rows("--matrix", path, "--peers", "none")
        self.assertEqual(row["input"], str(path).replace("\udcff", "\ufffd"))
        self.assertAlmostEqual(row["logdet"], math.log(16))

    def test_a_gzipped_file_is_read_unless_it_is_damaged(self):
        path = self.folder / "a.mtx.gz"
        packed = gzip.compress(self.matrix("a.mtx", 5).read_bytes())
        path.write_bytes(packed)
        (row,) = self.rows("--matrix", path, "--peers", "none")
        self.assertAlmostEqual(row["logdet"], math.log(16))
        for damaged in (packed[:30], packed[:-4], packed[:-8] + bytes(4) + packed[-4:]):
            path.write_bytes(damaged)
            done = run(BENCH, "--matrix", path)
            self.assertEqual(done.returncode, 2)
            self.assertIn("gzip data is damaged", done.stderr)

    def test_rounding_between_the_triangles_is_noted(self):
        path = self.folder / "a.mtx"
        path.write_text("%%MatrixMarket matrix array real general\n2 2\n4\n2\n2.0000004\n4\n")
        done = succeed(BENCH, "--matrix", path, "-r", "1")
        self.assertIn("differ by up to 1e-07", done.stderr)

    def test_an_indefinite_file_reports_info(self):
        (row,) = self.rows("--matrix", self.matrix("a.mtx", 1), "--peers", "none")
        self.assertEqual((row["info"], row["logdet"]), (2, None))

    def test_a_wrong_result_fails_the_run(self):
        # 1e60 overflows single precision, so no factor can pass the check.
        options = ("--matrix", self.matrix("a.mtx", 1e60), "-p", "s", "--peers", "none")
        table, lines = run(BENCH, *options), run(BENCH, "--json", *options)
        self.assertEqual((table.returncode, lines.returncode), (1, 1))
        self.assertRegex(table.stdout, r"(?m)^tile .* failed ")
        self.assertEqual(json.loads(lines.stdout.splitlines()[0])["status"], "failed")

    def test_each_row_has_its_status_and_the_spread_of_its_times(self):
        options = "-R potrf,potrs -n 99 -r 9 -m host --peers lapacke,gemm".split()
        rows = self.rows(*options)
        self.assertEqual([row["status"] for row in rows], ["ok"] * 5)
        for row in rows:
            self.assertTrue(0 < row["least_seconds"] < row["seconds"] < row["most_seconds"], row)
        table = [line.split() for line in run(BENCH, *options).stdout.splitlines()]
        cells = next(row for row in table if row[:1] == ["lapacke"])
        self.assertTrue(float(cells[4]) <= float(cells[2]) <= float(cells[5]), cells)
        self.assertTrue(0 < float(cells[8]) <= float(cells[9]) * 1.1 <= 100, cells)
        self.assertEqual(cells[10], "ok")

    def test_the_table_names_the_machine_and_the_peers(self):
        table = run(BENCH, "-r", "1", "100").stdout
        for part in "OpenBLAS with,GFLOP/s,vs lapacke,least (ms),first (ms),status".split(","):
            self.assertIn(part, table)

    def test_each_program_tells_its_version(self):
        for program in (BENCH, BENCH_DROP_IN):
            done = run(program, "--version")
            self.assertEqual((done.returncode, done.stdout), (0, f"tile {VERSION}\n"))

    def test_mistakes_are_named(self):
        for options, cause in (
            (["-n", "12x"], "12x"),
            (["-n", "2000000000"], "too large"),
            (["-p", "q"], "--precision"),
            (["--nb", "0"], "TILE_NB"),
            (["--variant", "TILE_SYNC=never", "8"], "spin"),
            (["--matrix", self.folder / "none.mtx"], "No such file"),
            (["--matrix", self.folder], "Is a directory"),
            (["--matrix", self.matrix("cut.mtx", "")], "line 5: the file is truncated"),
        ):
            done = run(BENCH, *options)
            self.assertEqual(done.returncode, 2, options)
            self.assertIn(cause, done.stderr)
        self.assertIn("--matrix", run(BENCH, "--help").stdout)


class AccuracyCheck(InFolder):
    def judge(self, *rows):
        path = self.folder / "accuracy.json"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        done = run(sys.executable, pathlib.Path(__file__).parents[2] / "scripts/accuracy.py", path)
        return done.returncode, done.stdout

    def test_a_tolerance_is_not_held_to_the_peers_errors(self):
        options = "-n 200 -g matern --norm --peers lapacke --math emulated-always".split()
        variants = ("--variant", "TILE_NB=32", "--variant", "TILE_TOLERANCE=1e-8")
        rows = self.rows(*options, *variants, **SIMULATED)
        self.assertGreater(max(row["error"] for row in rows), 1000)
        status, report = self.judge(*rows)
        self.assertEqual((status, report), (0, "0 failures, with 2 errors compared\n"))

    def test_a_bad_pivot_that_a_tolerance_explains_has_no_rate(self):
        options = "-n 300 -g gaussian --peers lapacke --math emulated-always".split()
        variant = ("--variant", "TILE_NB=32 TILE_TOLERANCE=1e-3")
        ours, _ = self.rows(*options, *variant, **SIMULATED)
        self.assertGreater(ours["info"], 0)
        self.assertEqual((ours["right"], ours["gflops"], ours["speedup"]), (True, None, {}))

    def test_each_limit_follows_the_larger_peer_on_the_same_matrix(self):
        ours, peer = self.rows("-n", "50", "--norm", "--peers", "lapacke", **SIMULATED)
        peers = (
            peer | {"error": 20, "error_norm": 5},
            peer | {"impl": "cusolver", "error": 4, "error_norm": 10},
            peer | {"input": "another", "error": 99, "error_norm": 99},
        )
        ours |= {"error": 30, "error_norm": 30}
        self.assertEqual(self.judge(ours, *peers)[0], 0)
        self.assertEqual(self.judge(ours | {"error": 16}, peers[1])[0], 0)
        for change, message in (
            ({"error": 31}, "error is 31.0, over 30.0"),
            ({"error_norm": 31}, "error_norm is 31.0, over 30.0"),
            ({"error": None, "right": False}, "the result is wrong"),
            ({"n": 51}, "0 errors compared"),
        ):
            status, report = self.judge(ours | change, *peers)
            self.assertEqual(status, 1, report)
            self.assertIn(message, report)


class Library(InFolder):
    def test_it_is_silent_unless_asked(self):
        self.assertEqual(run(EXAMPLE, **SIMULATED).stderr, "")
        said = run(EXAMPLE, TILE_VERBOSE="1", **SIMULATED).stderr
        self.assertRegex(
            said, r"\Atile: dpotrf n=1000 devices=sim:0,sim:1 nb=64 math=native .*\n\Z"
        )

    def test_without_a_gpu_the_host_does_the_work_and_says_why(self):
        done = succeed(EXAMPLE, TILE_VERBOSE="1", CUDA_VISIBLE_DEVICES="")
        self.assertRegex(done.stderr, "devices=host .*host because .*(CUDA|GPU)")

    def test_a_bad_variable_is_an_error(self):
        done = run(EXAMPLE, TILE_MATH="fast")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, "TILE_MATH.*fast.*auto, native, emulated")

    def test_the_trace_has_every_call_and_a_row_for_each_stream(self):
        path = self.folder / "trace.json"
        path.write_text("an older trace")
        self.rows("-n", "256", "--peers", "none", TILE_TRACE=str(path), **SIMULATED)
        events = json.loads(path.read_text())["traceEvents"]
        named = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
        spans = [e for e in events if e["ph"] == "X"]
        self.assertEqual(len(named), 1 + 2 * 7)
        self.assertLessEqual({(e["pid"], e["tid"]) for e in spans}, named)
        factored = [e for e in spans if e["name"] == "potrf"]
        self.assertEqual([e["pid"] for e in factored], [1, 2, 1, 2] * 2)
        # Only the times of one device in one call come from one clock.
        for first in (0, 1, 4, 5):
            earlier, later = factored[first], factored[first + 2]
            self.assertLess(earlier["ts"] + earlier["dur"], later["ts"])


unittest.main(argv=sys.argv[:1])
