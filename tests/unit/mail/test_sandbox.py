"""The process that reads attachments: what it cannot do, and what its failures cost."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from spamfilter.mail.attachments import sandbox
from spamfilter.mail.attachments.record import MAX_FIELD_BYTES, as_field, from_field, from_json
from spamfilter.mail.files import File, FileLink, Trait
from spamfilter.mail.limits import Limit
from spamfilter.mail.parse import parse
from tests.support.mail import multipart, sample_text
from tests.support.site import wait_for


def started(seconds):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sandbox, "_PROGRAM", "tests.support.faulty_reader")
        own = sandbox.Sandbox(str(seconds))
        own.read(attached("nothing"))
    return own


@pytest.fixture(scope="module")
def faulty():
    return started(seconds=1)


@pytest.fixture(scope="module")
def patient():
    return started(seconds=60)


def readers_of(own):
    pid = own._process.pid
    return {*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())}


@contextmanager
def hanging(own):
    """Yields the answer to come, and what waits for the next process that reads for it."""
    wait_for(lambda: not readers_of(own))
    seen = set()

    def next_reader():
        (pid,) = wait_for(lambda: readers_of(own) - seen)
        wait_for(lambda: "Seccomp:\t2" in Path(f"/proc/{pid}/status").read_text())
        seen.add(pid)
        return pid

    with ThreadPoolExecutor() as pool:
        yield pool.submit(own.read, attached("hang")), next_reader


def attached(*names):
    return multipart("\nSee", *(f"Content-Type: a/b; name={name}\n\nx" for name in names))


@pytest.mark.parametrize("deed", ["open", "socket", "fork", "signal", "linger"])
def test_a_reader_reaches_nothing_outside(faulty, deed):
    assert faulty.read(attached(deed)) == [File((deed,), "barred")]


@pytest.mark.parametrize("deed", ["crash", "hang", "swell"])
def test_a_failure_costs_one_message_a_hit(faulty, deed):
    raw = attached(deed, "nothing")
    mail = parse(raw, asyncio.run(faulty.read_async(raw)))
    unread = {Trait.PAST_LIMIT}
    assert mail.files == [File((deed,), "begun", unread), File(("nothing",), "", unread)]
    assert (mail.text, mail.exceeded) == ("See", {Limit.FILE})
    assert faulty.read(attached("nothing")) == [File(("nothing",), "done")]


def test_a_killed_reader_is_our_fault_and_not_the_messages(patient):
    with hanging(patient) as (answer, next_reader):
        for _ in ("the first try", "the second"):
            os.kill(next_reader(), signal.SIGKILL)
        with pytest.raises(sandbox.SandboxDown):
            answer.result()


def test_a_reader_has_no_line_to_another_message(patient):
    with hanging(patient) as (answer, next_reader):
        other = next_reader()
        (found,) = patient.read(attached("descriptors"))
        os.kill(other, signal.SIGSEGV)
        answer.exception()
    assert found.type == "3"  # its own, and /dev/null twice


def test_forked_processes_share_one_process():
    own = sandbox.Sandbox("")
    child = multiprocessing.get_context("fork").Process(target=own.read, args=[attached("a.bin")])
    child.start()
    child.join()
    assert child.exitcode == 0
    assert own.read(attached("a.bin")) == [File(("a.bin",))] and not own._process


def test_no_second_process_is_started_while_the_first_starts(monkeypatch):
    own, popen, starts = sandbox.Sandbox(""), subprocess.Popen, []

    def start_as_another_comes(*words, **options):
        starts.append(words)
        if len(starts) == 1:
            own._connect(with_ocr=False).close()
        return popen(*words, **options)

    monkeypatch.setattr(subprocess, "Popen", start_as_another_comes)
    assert own.read(attached("a.bin")) == [File(("a.bin",))]
    assert len(starts) == 1


def test_its_process_is_started_again():
    own = sandbox.Sandbox("")
    files = own.read(attached("a.bin"))
    own._process.kill()
    own._process.wait()
    assert own.read(attached("a.bin")) == files == [File(("a.bin",))]


def test_a_process_that_cannot_start_is_our_fault(monkeypatch):
    monkeypatch.setattr(sandbox, "_PROGRAM", "tests.support.no_such_program")
    with pytest.raises(sandbox.SandboxDown, match="does not start"):
        sandbox.Sandbox("").read(attached("a.bin"))


@pytest.mark.parametrize(
    "part",
    [
        "Content-Type: text/x-patch; name=a.patch\n\n+ one line",
        "Content-Type: application/pgp-signature\n\n-----BEGIN PGP SIGNATURE-----",
        "Content-Type: text/html\n\n<p>No file",
    ],
)
def test_plain_text_needs_no_reader(part):
    assert not parse(multipart("\nSee", part)).has_unread_files


@pytest.mark.parametrize("content", ["MZ\0\0", "%PDF-1.4"])
def test_a_file_that_only_claims_to_be_text_is_read(content):
    assert parse(multipart(f"Content-Type: text/plain; name=a.txt\n\n{content}")).has_unread_files


@pytest.mark.parametrize("line", [b"", b"1", b'[[],"",[],"","",[]]', b'[["a"],1,[],"","",[]]'])
def test_an_answer_of_another_shape_is_refused(line):
    with pytest.raises(ValueError):
        from_json(line)


def test_the_record_in_a_kept_copy_is_cut_to_fit():
    link = FileLink("https://a.example/", "Open", True)
    small = [File(("a.pdf",), "pdf", frozenset([Trait.ACTIVE]), "Grüße", links=(link,))]
    assert from_field(as_field(small).decode().partition(":")[2]) == small
    many = [File(("a.zip", f"{n}.pdf"), text=sample_text("ham", n, 300)) for n in range(900)]
    value = as_field([*many, *small]).decode().partition(":")[2].strip()
    assert len(value) <= MAX_FIELD_BYTES and from_field(value)[0] == small[0]
