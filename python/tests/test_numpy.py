"""NumPy's odd arrays, and the process around the package."""

import shutil
import sys
import textwrap
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
from numpy.linalg import cholesky, solve
from support import WRONG_OPTIONS, assert_close, by_columns, definite, random, run_code

import tilechol


def in_records(a):
    records = numpy.zeros(a.shape, [("value", a.dtype), ("weight", "f8")])
    records["value"] = a
    return records["value"]


def unaligned(a):
    return numpy.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


@pytest.mark.parametrize(
    "disguise",
    [
        by_columns,
        in_records,
        unaligned,
        lambda a: numpy.flip(numpy.flip(a).copy()),
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.repeat(2, -1)[..., ::2],
        lambda a: a.repeat(2, 1)[:, :3:2],
        lambda a: numpy.asfortranarray(a),
        lambda a: numpy.broadcast_to(a, a.shape),
        lambda a: a.astype(a.dtype.newbyteorder(">")),
    ],
)
def test_any_strides_and_byte_order(disguise):
    a, b = definite(3, 2, 9, dtype="complex128"), random(3, 2, 9, 2, dtype="complex128")
    assert_close(tilechol.cholesky(disguise(a)), cholesky(a))
    assert_close(tilechol.Factor(disguise(cholesky(a))).solve(disguise(b)), solve(a, b))


def test_zero_strides():
    a, b = numpy.broadcast_to(definite(9), (4, 9, 9)), numpy.broadcast_to(1.0, (4, 9, 2))
    assert_close(tilechol.solve(a, b), solve(a, b))
    ones = numpy.broadcast_to(1.0, (9, 9))
    assert_close(tilechol.Factor(ones).sample(b), numpy.tril(ones) @ b)


def test_arrays_that_would_mislead_are_refused():
    for a in (numpy.ma.array(definite(2)), definite(2).astype("g"), [["a"]]):
        with pytest.raises(TypeError):
            tilechol.cholesky(a)


@pytest.mark.parametrize("order", "CF")
def test_the_result_is_the_only_copy(order):
    a = definite(300).copy(order)
    tracemalloc.start()
    lower = tilechol.cholesky(a)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lower.strides == a.strides and a.nbytes <= peak < 1.1 * a.nbytes


def test_several_devices_and_out_of_core():
    a = definite(900)
    with tilechol.settings(devices=["sim", "sim"], device_memory="2M", fallback=False):
        assert len(tilechol.devices()) == 2
        assert_close(tilechol.cholesky(a), cholesky(a))
    assert "sim:0,sim:1" in tilechol.last_run() and "out of core" in tilechol.last_run()
    tilechol.release()


def test_large_array_on_a_gpu(any_gpu):
    a = definite(3000)
    with tilechol.settings(device_memory="48M", fallback=False):
        assert_close(tilechol.cholesky(a), cholesky(a))
    assert "out of core" in tilechol.last_run() and "host" not in tilechol.last_run()


def test_threads(simulated):
    matrices = [definite(n) for n in range(40, 48)]
    with ThreadPoolExecutor(4) as pool:
        for a, lower in zip(matrices, pool.map(tilechol.cholesky, matrices), strict=True):
            assert_close(lower, cholesky(a))


def test_a_native_routine_checks_its_arguments():
    arrays = definite(3), random(3, 2), random(3, 2)
    for arguments, message in [
        *((("trsm", arrays, options), message) for options, message in WRONG_OPTIONS),
        (("potrs", arrays[:2], {}), "potrs takes 3 arrays"),
        (("getrs", arrays, {}), "there is no routine getrs"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            tilechol._native.run(*arguments)


def test_a_back_end_is_one_file(tmp_path):
    package = shutil.copytree(Path(tilechol.__file__).parent, tmp_path / "tilechol")
    back_end = """
        from .numpy import NumPy
        from .registry import Framework, register
        class Doubling(NumPy):
            def convert(self, *values):
                return super().convert(*(2 * float(value) * self.xp.eye(1) for value in values))
        register(Framework("fractions", "Fraction", lambda: Doubling))
    """
    (package / "_backends/fractions.py").write_text(textwrap.dedent(back_end))
    code = "import fractions, tilechol; print(tilechol.cholesky(fractions.Fraction(8)))"
    assert run_code(code, PYTHONPATH=str(tmp_path)).stdout == "[[4.]]\n"


def test_the_gil_is_released():
    a, inverse, info = definite(600), numpy.zeros((600, 600)), numpy.zeros((), "int32")
    seen, interval = threading.Event(), sys.getswitchinterval()

    def invert_until_seen():
        for _ in range(1000):
            if not seen.is_set():
                tilechol._native.run("potri", (a, inverse, info), {})

    # The worker is never made to give way, so this thread runs only if the call lets it.
    worker = threading.Thread(target=invert_until_seen)
    sys.setswitchinterval(1000)
    worker.start()
    ran_beside_it = worker.is_alive()
    seen.set()
    sys.setswitchinterval(interval)
    worker.join()
    assert ran_beside_it


@pytest.mark.parametrize("modules", ["tilechol, torch", "torch, tilechol"])
def test_imports_beside_pytorch(modules):
    pytest.importorskip("torch")
    code = f"""
        import {modules}
        a = torch.eye(300, device="cuda" if torch.cuda.is_available() else "cpu")
        assert torch.equal(tilechol.cholesky(4 * a) @ a, 2 * a)
        with open("/proc/self/maps") as maps:
            paths = {{line.split()[-1] for line in maps}}
        cublas = [path for path in paths if "libcublas.so.13" in path]
        assert len(cublas) == 1 and "/nvidia/" in cublas[0], cublas
        assert any(path.endswith("/tilechol/libscipy_openblas.so") for path in paths)
    """
    run_code(code)
