"""CuPy's streams, views and memory pool."""

import time

import pytest
from functions import FUNCTIONS
from numpy.linalg import cholesky, solve
from support import assert_close, definite, random

import tilechol


def test_work_follows_the_current_stream(cupy):
    a = definite(700)
    given, late, slow = cupy.array(a), cupy.zeros((700, 700)), cupy.ones((6000, 6000))
    tilechol.cholesky(given)
    with cupy.cuda.Stream(non_blocking=True):
        slow = slow @ slow @ slow
        late += given
        assert_close(tilechol.cholesky(late, check=False).get(), cholesky(a))


def test_negative_and_zero_strides(cupy):
    a, b = definite(3, 40), random(40, 2)
    flipped = cupy.array(a[::-1, ::-1, ::-1].copy())[::-1, ::-1, ::-1]
    assert_close(
        tilechol.solve(flipped, cupy.broadcast_to(b := cupy.array(b), (3, 40, 2))).get(),
        solve(a, b.get()),
    )
    lower = cupy.array(cholesky(a)[:, ::-1].copy())[:, ::-1]
    assert_close(tilechol.Factor(lower).solve(b).get(), solve(a, b.get()))


def test_workspace_comes_from_the_pool(cupy):
    f = tilechol.factor(cupy.array(definite(1500)))
    sizes = []

    def allocate(size):
        sizes.append(size)
        return cupy.get_default_memory_pool().malloc(size)

    with cupy.cuda.using_allocator(allocate):
        f.inverse()
    assert len(sizes) > 2  # the inverse and its info are two


@pytest.mark.parametrize("name", sorted({*FUNCTIONS, "cholesky_ex"} - {"upper"}))  # jitter waits
def test_a_graph_owns_the_memory_that_it_uses(cupy, name):
    function = FUNCTIONS.get(name, lambda a, b: tilechol.cholesky_ex(a)[0])
    pool = cupy.get_default_memory_pool()
    # These would capture a temporary of the test's own.
    function = {
        "extend": lambda a, b: tilechol.factor(a).extend(b, a[:2, :2]).lower,
        "downdate": lambda a, b: tilechol.factor(a).downdate(b).lower,
        "gram": lambda a, b: tilechol.gram(b),
    }.get(name, function)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, b = cupy.array(definite(700)), cupy.array(random(700, 2) / 99)
        expected = function(a, b).get()
        tilechol.release()
        function(a, b)
        before = pool.used_bytes()
        stream.begin_capture()
        result = function(a, b)
        graph = stream.end_capture()
        bystanders = [cupy.ones(1 << bits, "u1") for bits in range(23, 8, -1) for _ in range(8)]
        graph.launch()
        assert_close(result.get(), expected)
        assert all(other.all() for other in bystanders)
        del graph, result, bystanders
        for _ in range(100):  # CUDA lets go of a graph on a thread of its own
            stream.synchronize()
            tilechol.release()
            if pool.used_bytes() <= before:
                break
            time.sleep(0.02)
        assert pool.used_bytes() <= before
