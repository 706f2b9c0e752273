"""How `setup` edits settings, and takes its changes back."""

import os
import struct
from pathlib import Path

import pytest

from spamfilter.config.sender import PRESETS
from spamfilter.errors import UserError
from spamfilter.tools.setup.files import Change, Conflict, change_to, read, without, write
from spamfilter.tools.setup.record import Record
from spamfilter.tools.setup.server import relays_among
from spamfilter.tools.setup.services import TERMS
from spamfilter.tools.setup.yaml_edit import with_setting


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("", 1, "a:\n  b: 1\n"),
        ("# é\nc: 2", 1, "# é\nc: 2\na:\n  b: 1\n"),
        ("c: 2\n...\n", 1, "c: 2\na:\n  b: 1\n...\n"),
        ("# é\na:\n  b: null   # why\n", "::1", "# é\na:\n  b: '::1'   # why\n"),
        ("A:\n  b:\nc: 2\n", True, "A:\n  b: true\nc: 2\n"),
        ("a:\n    c: 2  # x\n\n# y\nd: 3\n", 1, "a:\n    c: 2  # x\n    b: 1\n\n# y\nd: 3\n"),
        ("a:\n  c: |\n    x\nd: 3\n", 1, "a:\n  c: |\n    x\n  b: 1\nd: 3\n"),
        ("a: {c: 2}  # x\n", 1, "a: {c: 2, b: 1}  # x\n"),
        ("a: {}\n", 1, "a: {b: 1}\n"),
        ("a:\nc: 2\n", 1, "a: {b: 1}\nc: 2\n"),
        ("a: {b: []}\n", ["{x}"], "a: {b: ['{x}']}\n"),
        ("a: {b: [x]}\n", ["y", "z"], "a: {b: [x, y, z]}\n"),
        ("a: {b: x}\n", ["y"], "a: {b: [x, y]}\n"),
        ("a:\n  b:\n  - x  # one\n# c\n", ["y"], "a:\n  b:\n  - x  # one\n  - y\n# c\n"),
    ],
)
def test_a_setting_is_edited_in_place(before, value, after):
    assert with_setting(before, "a.b", value) == after


CHANGE = Change(Path(), "a\nb\nc\nd\ne\n", "a\nB\nc\ne\nf\ng\n")


def test_later_edits_to_other_lines_are_kept():
    assert (
        without(CHANGE, "new\na\nB\nmine\nc\ne\nf\ng\nlast\n") == "new\na\nb\nmine\nc\nd\ne\nlast\n"
    )


@pytest.mark.parametrize("text", ["a\nBB\nc\ne\nf\ng\n", "a\nB\nc\ne\nf\nmine\ng\n", None])
def test_later_edits_to_the_same_lines_are_not_overwritten(text):
    with pytest.raises(Conflict):
        without(CHANGE, text)


def test_a_file_keeps_its_link_its_mode_and_its_bytes(tmp_path):
    (real := tmp_path / "real").write_bytes(b"caf\xe9\r\n")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    write(link, read(link) + "more\n")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"caf\xe9\r\nmore\n", 0o640)
    assert link.is_symlink()


def test_a_file_keeps_its_access_list(tmp_path):
    (file := tmp_path / "config.yaml").touch()
    # The owner, user 783, the group, the mask and the others, as the kernel stores them.
    rights = ((1, 6, -1), (2, 4, 783), (4, 0, -1), (16, 4, -1), (32, 0, -1))
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *right) for right in rights)
    try:
        os.setxattr(file, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this file system has no access lists")
    write(file, "new\n")
    assert os.getxattr(file, "system.posix_acl_access") == acl


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a link away")
@pytest.mark.parametrize(("target", "name"), [("real", "link"), (".", "link/real")])
def test_another_accounts_link_is_not_followed(tmp_path, target, name):
    (real := tmp_path / "real").write_text("root's\n")
    (tmp_path / "link").symlink_to(target)
    os.lchown(tmp_path / "link", 783, 783)
    with pytest.raises(UserError, match="another account"):
        read(tmp_path / name)
    with pytest.raises(UserError, match="another account"):
        write(tmp_path / name, None)
    assert real.read_text() == "root's\n"


@pytest.mark.parametrize(
    ("line", "mode"),
    [
        ("database: postgresql://filter:sesame@db/mail", 0o644),
        ("smtp_sasl_password_maps = static:ann:sesame", 0o644),
        ("doveadm_password = sesame", 0o644),
        ("hide mysql_servers = db/mail/exim/sesame", 0o644),
        ("hide other = sesame", 0o644),
        ("ANYTHING = sesame", 0o640),
    ],
)
def test_a_diff_shows_no_password(tmp_path, line, mode):
    write(file := tmp_path / "file", f"{line}\n", mode)
    shown = "\n".join(change_to(file, f"{line}\nnew\n").diff())
    assert "+new" in shown and "sesame" not in shown
    copy = change_to(tmp_path / "copy", line, 0o600)
    assert "sesame" not in "".join(copy.diff())


def test_a_network_with_an_exception_is_no_relay():
    words = ["127.0.0.0/8", "!10.0.0.1", "10.0.0.0/24", "192.0.2.7", "[2001:db8::]/32", "0.0.0.0/0"]
    assert relays_among(words) == ["192.0.2.7", "2001:db8::/32"]


def test_a_record_that_others_could_have_written_is_refused(tmp_path):
    Record(tmp_path / "setup.json", changes=[("postfix", CHANGE)]).save()
    assert Record.beside(tmp_path / "config.yaml").changes == [("postfix", CHANGE)]
    (tmp_path / "setup.json").chmod(0o666)
    with pytest.raises(UserError, match="another account"):
        Record.beside(tmp_path / "config.yaml")


def test_every_dns_list_has_its_terms():
    assert TERMS.keys() == PRESETS.keys()
