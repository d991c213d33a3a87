"""The tutorial's code prints what the tutorial says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_tutorial_prints_what_it_says():
    pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs/tutorials/python.md").read_text(encoding="utf-8")
    code, expected = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("python", "text")
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == expected
