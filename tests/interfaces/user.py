"""Runs a program as a user would, with none of the TILE_ variables that the tests have."""

import os
import subprocess

SIMULATED = {"TILE_DEVICES": "sim,sim", "TILE_MIN_N": "0", "TILE_NB": "64"}


def run(*command, **variables):
    plain = {k: v for k, v in os.environ.items() if not k.startswith("TILE_")}
    return subprocess.run(command, env=plain | variables, capture_output=True, errors="replace")


def succeed(*command, **variables):
    done = run(*command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    return done
