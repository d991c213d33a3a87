"""CuPy's streams, views and memory pool."""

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
