"""Which calls a setting governs."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
import inspect
import pydoc
import re
from pathlib import Path

import numpy
import pytest
from support import definite, installed, run_code

import tilechol

# A factor made under these has about five digits.
COARSE = {"devices": "sim", "min_n": 0, "nb": 16, "math": "emulated-always", "tolerance": 1e-4}
A = definite(64)


def is_coarse(lower):
    return abs(numpy.asarray(lower) - numpy.linalg.cholesky(A)).max() > 1e-10


def factors_coarsely():
    return is_coarse(tilechol.cholesky(A))


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_settings_nest_and_survive_errors(simulated):
    with tilechol.settings(devices="host"):
        assert tilechol.devices() == []
    with pytest.raises(ValueError, match="TILE_MATH=.fast. is not valid"):
        tilechol.settings(devices="host", math="fast").__enter__()
    with pytest.raises(ValueError, match="TILE_COLOUR. is not a setting"):
        tilechol.settings(colour=1).__enter__()
    assert len(tilechol.devices()) == 2


def test_a_fallback_warns_once_or_is_refused():
    code = """
        import sys, warnings, numpy, tilechol
        warnings.simplefilter("always")
        a = numpy.eye(600)
        with tilechol.settings(devices="host"):
            tilechol.cholesky(a)
        with tilechol.settings(devices="sim", device_memory="1K"):
            tilechol.cholesky(a[:9, :9])
            for _ in range(2):
                try:
                    with tilechol.settings(fallback=False):
                        tilechol.cholesky(a)
                except MemoryError:
                    print("refused", file=sys.stderr)
                assert (tilechol.cholesky(a) == a).all()
        assert not {"torch", "jax", "cupy"} & set(sys.modules)
    """
    lines = [line for line in run_code(code).stderr.splitlines() if not line.startswith(" ")]
    assert lines[0] == lines[2] == "refused" and len(lines) == 3
    assert lines[1].startswith("<string>:")
    assert "FallbackWarning: tilechol is computing on the host" in lines[1]
    assert "TILE_DEVICE_MEMORY" in lines[1]


def test_blocks_of_two_threads_may_overlap():
    first, second = tilechol.settings(**COARSE), tilechol.settings(nb=32)
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        assert factors_coarsely() and not other.submit(factors_coarsely).result()
        first.__exit__(None, None, None)
        other.submit(second.__exit__, None, None, None).result()
        assert not factors_coarsely() and not other.submit(factors_coarsely).result()


def test_calls_at_the_same_time_keep_their_own():
    start = threading.Barrier(4)

    def repeat(coarse):
        with tilechol.settings(**COARSE | ({} if coarse else {"math": "native"})):
            start.wait()
            return {factors_coarsely() for _ in range(10)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(repeat, [True, False] * 2)) == [{True}, {False}] * 2


def test_tasks_and_generators_may_leave_in_any_order():
    async def task(values):
        with tilechol.settings(**values):
            await asyncio.sleep(0)
            return factors_coarsely()

    async def both():
        return await asyncio.gather(task(COARSE), task({"nb": 32}))

    def generator(values):
        with tilechol.settings(**values):
            yield

    assert asyncio.run(both()) == [True, False]
    first, second = generator(COARSE), generator({"nb": 16})
    for step in (first, second, first, second):
        next(step, None)
    assert not factors_coarsely()


def test_configure_holds_in_every_thread_beneath_their_blocks():
    tilechol.configure(**COARSE)
    try:
        assert factors_coarsely() and in_another_thread(factors_coarsely)
        assert not tilechol.settings(tolerance=0)(factors_coarsely)()
        with pytest.raises(ValueError, match="TILE_NB"):
            tilechol.configure(math="native", nb="huge")
        assert factors_coarsely()
    finally:
        tilechol.configure(**dict.fromkeys(COARSE))
    assert not factors_coarsely()


def test_a_block_that_is_never_entered_warns():
    with pytest.warns(RuntimeWarning, match="had no effect.*configure") as warned:
        tilechol.settings(**COARSE)
    assert warned[0].filename == __file__ and not factors_coarsely()


def test_a_value_stays_text(tmp_path):
    path = tmp_path / "a=b, é\nTILE_NB"
    with tilechol.settings(devices="sim", min_n=0, trace=path):
        tilechol.cholesky(A)
    assert "potrf" in path.read_text()
    with pytest.raises(ValueError, match="NUL"):
        tilechol.settings(trace="a\0TILE_NB\0001")


def adjoints_traced(path):
    """Of the tasks that a factorization and its gradient make, only the gradient's add."""
    return path.read_text().count('"add"')


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("routed", [False, True])
def test_pytorchs_backward_follows_its_forward(tmp_path, compiled, routed):
    torch = pytest.importorskip("torch")
    a, trace = torch.tensor(A, requires_grad=True), tmp_path / "trace.json"

    def factor(a):
        return (torch.linalg.cholesky if routed else tilechol.cholesky)(a)

    torch.compiler.reset()
    function = torch.compile(factor, fullgraph=True, backend="aot_eager") if compiled else factor
    with installed(min_n=4):
        with tilechol.settings(**COARSE, trace=trace):
            inside = function(a)
            outside = in_another_thread(lambda: function(a))
            outside.sum().backward()
        assert is_coarse(inside.detach()) and not is_coarse(outside.detach())
        assert not adjoints_traced(trace) and not is_coarse(function(a).detach())
        in_another_thread(inside.sum().backward)
        assert adjoints_traced(trace)


def test_jax_keeps_no_blocks_settings_in_its_caches(tmp_path, monkeypatch):
    jax = pytest.importorskip("jax")
    monkeypatch.setattr("tilechol._tuning.MAX_SMALL_ORDER", 0)  # so that it takes tile's adjoint
    a, trace = jax.device_put(A, jax.devices("cpu")[0]), tmp_path / "trace.json"
    function = jax.jit(tilechol.cholesky)
    for _ in range(2):
        with tilechol.settings(**COARSE, trace=trace):
            inside, backward = jax.vjp(function, a)
            assert is_coarse(function(a)) and not is_coarse(in_another_thread(lambda: function(a)))
        assert is_coarse(inside) and not is_coarse(function(a))
    assert not adjoints_traced(trace)
    jax.block_until_ready(backward(inside))
    assert adjoints_traced(trace)


def test_jax_may_first_be_imported_inside_a_block():
    pytest.importorskip("jax")
    code = """
        import tilechol
        with tilechol.settings(devices="sim", device_memory="1K", fallback=False):
            import jax
            function, a = jax.jit(tilechol.cholesky), jax.numpy.eye(600)
            try:
                function(a).block_until_ready()
            except Exception as error:
                print(error)
        assert (function(a) == a).all()
    """
    assert "TILE_DEVICE_MEMORY" in run_code(code, JAX_PLATFORMS="cpu").stdout


@pytest.mark.parametrize("function", [tilechol.settings, tilechol.configure])
def test_help_lists_every_setting_of_one_process(function):
    page = (Path(__file__).parents[2] / "docs/reference/settings.md").read_text()
    names = set(re.findall(r"^\| `TILE_(\w+)`", page, re.MULTILINE)) - {"TRANSPORT", "TIMEOUT"}
    assert set(inspect.signature(function).parameters) == {name.lower() for name in names}
    assert "device_memory: int | str" in pydoc.render_doc(function)
