"""The process around the package: its variables, its exit and its forks."""

import subprocess
from pathlib import Path

import sys

import pytest
from support import run_code


@pytest.mark.parametrize("library", ["torch", "jax", "cupy"])
def test_forcing_tf32_on_cublas_changes_no_result(any_gpu, library):
    pytest.importorskip(library)
    code = f"""
        import sys; sys.path.append({str(Path(__file__).parent)!r})
        import numpy, tilechol, support, {library} as library
        a, b = support.definite(64, 256, dtype="float32"), support.random(64, 256, 256, dtype="float32")
        put = {{"torch": lambda x: library.tensor(x).cuda(), "jax": lambda x: library.device_put(x)}}
        put = put.get("{library}") or library.array
        sample = tilechol.factor(put(a)).sample(put(b))
        support.assert_close(numpy.float32(sample.tolist()), numpy.linalg.cholesky(a) @ b)
    """
    run_code(code, NVIDIA_TF32_OVERRIDE="1", JAX_ENABLE_X64="0")


@pytest.mark.parametrize(
    ("n", "devices"), [(8, "host"), (1500, "host"), (700, "sim"), (700, "auto")]
)
def test_python_may_exit_while_daemon_threads_are_in_calls(n, devices):
    code = f"""
        import threading, time, numpy, tilechol
        def work():
            a = numpy.eye({n})
            while True:
                tilechol.cholesky(a)
                started.set()
        started = threading.Event()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
        time.sleep(0.05)
    """
    run_code(code, TILE_DEVICES=devices, OMP_NUM_THREADS="2")


def test_a_child_that_cannot_start_cuda_names_the_fork(any_gpu):
    pytest.importorskip("torch")
    code = """
        import numpy, torch, tilechol
        torch.ones(1, device="cuda")
        loader = torch.utils.data.DataLoader([0], num_workers=1, multiprocessing_context="fork",
                                             collate_fn=lambda _: tilechol.cholesky(numpy.eye(600)).sum())
        assert list(loader) == [600]
    """
    assert "forked after CUDA had started" in run_code(code).stderr


def test_a_build_for_cuda_12_takes_the_frameworks_libraries(tmp_path):
    libraries = ["cuda_runtime/lib/libcudart", "cublas/lib/libcublasLt", "cublas/lib/libcublas"]
    paths = [tmp_path / "nvidia" / f"{library}.so.12" for library in libraries]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", path], check=True)
    code = f"""
        import sys, tilechol
        sys.path.insert(0, {str(tmp_path)!r})
        tilechol._nvidia.load(12)
        print(open("/proc/self/maps").read())
    """
    mapped = run_code(code).stdout
    assert all(str(path) in mapped for path in paths)


def test_the_package_brings_tile_run():
    code = "import numpy; assert numpy.linalg.cholesky(4 * numpy.eye(300))[-1, -1] == 2"
    done = run_code(
        "import _tile_run; _tile_run.main()", sys.executable, "-c", code, TILE_DEVICES="sim"
    )
    assert "tile took 1 of 1 call" in done.stderr
