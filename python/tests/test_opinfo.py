"""install() and the cuSOLVER drop-in on PyTorch's own samples of each operator, beside PyTorch itself."""

import functools
import itertools
import re
import sys
import textwrap

import pytest
from support import installed, run_code

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")  # the samples' module imports it
pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|performance drop)")

NAMES = [
    "linalg.cholesky",
    "linalg.cholesky_ex",
    "cholesky_solve",
    "cholesky_inverse",
    "linalg.solve_triangular",
    "triangular_solve",
]


@functools.cache
def op_info(name):
    from torch.testing._internal.common_methods_invocations import op_db

    return next(op for op in op_db if op.name == name)


def both_ways(function):
    """What PyTorch gives, and then what it gives after install()."""
    theirs = function()
    with installed(min_n=1):
        return theirs, function()


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple) else (results,)


def outcome(function, *arguments, **keywords):
    try:
        return as_tuple(function(*arguments, **keywords))
    except RuntimeError as error:
        return type(error), str(error)


def form_of(t):
    return t.shape, t.stride(), t.dtype, t._is_view(), t.is_conj(), t.requires_grad


def samples(name, device, dtype, requires_grad):
    torch.manual_seed(0)
    for sample in op_info(name).sample_inputs(device, dtype, requires_grad=requires_grad):
        yield (sample.input, *sample.args), sample.kwargs


def disguises(arguments):
    """The arguments as they are, and with each matrix in the other layout and lazily conjugated."""
    changes = (
        lambda t: t,
        lambda t: t.mT.contiguous().mT,
        lambda t: t.mH.resolve_conj().contiguous().mH,
    )
    choices = [[c(a) for c in changes] if torch.is_tensor(a) else [a] for a in arguments]
    return itertools.product(*choices)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
def test_values_strides_and_views(device, name, dtype):
    op = op_info(name)
    cases = [
        (disguised, keywords)
        for requires_grad in (False, True)
        for arguments, keywords in samples(name, device, dtype, requires_grad)
        for disguised in disguises(arguments)
    ]
    results = both_ways(lambda: [as_tuple(op(*given, **keywords)) for given, keywords in cases])
    for theirs, ours in zip(*results, strict=True):
        assert list(map(form_of, ours)) == list(map(form_of, theirs))
        for found, expected in zip(ours, theirs, strict=True):
            size = float(expected.detach().abs().max()) if expected.numel() else 0
            torch.testing.assert_close(
                found, expected, rtol=0, atol=size * torch.finfo(dtype).eps ** 0.5
            )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_gradients_and_batched_ones(device, name, dtype):
    op = op_info(name)
    every = list(samples(name, device, dtype, True))
    with installed(min_n=1):
        for arguments, keywords in every[:: 1 + len(every) // 24]:
            function = functools.partial(op.gradcheck_wrapper, op.op, **keywords)
            for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
                assert check(function, arguments, fast_mode=True, check_batched_grad=True)


def spoiled(arguments, place):
    """The arguments with the matrix at `place` singular, indefinite, or of the wrong kind."""
    a = arguments[place]
    changes = [a[..., :-1], a.to(torch.int32), a[..., 0, 0]]
    for value in (0, -1, torch.inf, -torch.inf):
        changes.append(a.clone())
        changes[-1][..., -1, -1] = value
    return [(*arguments[:place], change, *arguments[place + 1 :]) for change in changes]


@pytest.mark.parametrize("name", NAMES)
def test_errors(device, name):
    op, place = op_info(name), int(name in ("cholesky_solve", "triangular_solve"))
    cases = [
        (given, keywords)
        for arguments, keywords in samples(name, device, torch.float64, False)
        if arguments[place].numel()
        for given in spoiled(arguments, place)
    ]
    results = both_ways(lambda: [outcome(op, *given, **keywords) for given, keywords in cases])
    assert any(isinstance(theirs[0], type) for theirs in results[0])
    for theirs, ours in zip(*results, strict=True):
        if isinstance(theirs[0], type) or isinstance(ours[0], type):
            assert ours == theirs
        elif name == "linalg.cholesky_ex":
            assert torch.equal(ours[1], theirs[1])


def test_the_samples_pass_through_the_cusolver_drop_in(gpu):
    code = f"""
        import torch
        from torch.testing._internal.common_methods_invocations import op_db

        for op in (op for op in op_db if op.name in {NAMES}):
            for dtype in (torch.float32, torch.float64, torch.complex64, torch.complex128):
                torch.manual_seed(0)
                for sample in op.sample_inputs("cuda", dtype):
                    given = sample.input, *sample.args
                    on_host = [a.cpu() if torch.is_tensor(a) else a for a in given]
                    results = [op(*arguments, **sample.kwargs) for arguments in (given, on_host)]
                    for found, expected in zip(*(r if isinstance(r, tuple) else (r,) for r in results)):
                        size = float(expected.abs().max()) if expected.numel() else 0
                        bound = size * torch.finfo(dtype).eps ** 0.5
                        torch.testing.assert_close(found.cpu(), expected, rtol=0, atol=bound)
    """
    command = sys.executable, "-c", textwrap.dedent(code)
    said = run_code("import _tile_run; _tile_run.main()", *command, TILE_MIN_N="0").stderr
    served = set(re.findall(r"cusolverDn.(\w+) .*  tile$", said, re.MULTILINE))
    assert served >= {"potrf", "potrs", "potrfBatched"}, said
    passed_on = re.findall(r"(\d+) +[\d.]+  cuSOLVER, because", said)
    assert set(passed_on) <= {"0"}, said  # the largest order: only empty problems
