"""Running the `bodyprior` command in a process of its own, and measuring it."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    status: int
    seconds: float
    """Of processor time, over all cores."""
    megabytes: float
    """Peak resident memory."""

    def __str__(self) -> str:
        return f"exit status {self.status}, {self.seconds:.1f} s, {self.megabytes:.0f} MB"


def start(*arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-c", "from bodyprior.cli import app; app()", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def measured(*arguments: object) -> Cost:
    """Memory is read from /proc, because the figure that `wait4` gives starts from the parent's."""
    process, kilobytes = start(*arguments), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        kilobytes = int(peak[1]) if peak else kilobytes
        time.sleep(0.05)
    _, status, usage = ended
    return Cost(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, kilobytes / 1024)
