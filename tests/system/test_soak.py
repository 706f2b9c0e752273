"""The soak test's short form, in which each fault comes once."""

import os
import subprocess
import sys

from tests.support.site import ROOT


def test_nothing_is_lost_or_passes_unjudged(require):
    require("postfix", "mount", "clamd", "unbound", root=True)
    options = ["--messages", "300", "--pause", "0.3"]
    own_ports = os.environ | {"PYTEST_XDIST_WORKER": "gw9"}
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks/soak.py", *options],
        capture_output=True,
        text=True,
        env=own_ports,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    heads, _, row = done.stdout.split("\n\n")[2].splitlines()
    counts = dict(zip(heads.strip("| ").split(" | "), map(int, row.split()[1::2]), strict=True))
    assert counts["Taken"] + counts["Refused"] >= 300
    for name in ("Proxy", "Milter", "Refused", "Deferrals", "Held", "Sealed"):
        assert counts[name], name
