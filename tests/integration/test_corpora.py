"""Real mail, from the folder that CORPORA names. docs/benchmarks.md says what goes there."""

import os
import re
from pathlib import Path

import pytest

from spamfilter.tools.evaluation.index import read_index
from tests.support.smtp import Client

# Other filters' verdicts that the corpora still have.
VERDICT = re.compile(rb"(?im)^x-(?:rspamd-[\w-]+|[\w-]*mailscanner-spamcheck):.*\n(?:[ \t].*\n)*")


def as_delivered(raw):
    header, blank, body = re.sub(rb"\r(?!\n)", b"\r\n", raw).partition(b"\n\r\n")
    return VERDICT.sub(b"", header + blank) + body


@pytest.mark.parametrize("name", ["sa", "recent-spam", "recent-ham"])
def test_real_mail_passes_unchanged(site, hop, name):
    if "CORPORA" not in os.environ:
        pytest.skip("CORPORA does not name a folder of corpora")
    daemon = site.serve()
    with Client(site.port) as client:
        for listed in read_index(Path(os.environ["CORPORA"], name, "index")):
            # Bare CRs go on the wire as they are.
            raw = (
                re.sub(rb"\r?\n", b"\r\n", listed.path.read_bytes()).removesuffix(b"\r\n") + b"\r\n"
            )
            assert client.send(raw).startswith("250"), listed.name
            assert hop.delivered.pop().raw.endswith(as_delivered(raw)), listed.name
    assert "PARTLY_SCANNED" not in daemon.log
