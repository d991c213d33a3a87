"""Reports how far a long call has come."""

import sys
import time
from collections.abc import Callable
from typing import TypeAlias

from .. import _tuning

# Takes the name of a stage, and the share of it that is done.
Progress: TypeAlias = Callable[[str, float], object]


class _Terminal:
    """Keeps one line on stderr up to date, once a call has gone on for a few seconds."""

    def __init__(self) -> None:
        self.began = self.next_report = 0.0
        self.is_idle = True

    def __call__(self, stage: str, share: float) -> None:
        now, ends = time.monotonic(), share == 1 and stage in ("factor", "gradient")
        if self.is_idle or (stage, share) == ("fill", 0):
            self.began, self.next_report = now, now
        self.is_idle = ends
        if now - self.began >= _tuning.SILENT_SECONDS and (
            share in (0, 1) or now >= self.next_report
        ):
            line = f"\rtilechol: {stage:8} {share:4.0%} after {now - self.began:.0f} s"
            print(line, end="\n" if ends else "", file=sys.stderr, flush=True)
            self.next_report = now + _tuning.SECONDS_BETWEEN_REPORTS


on_stderr = _Terminal()
