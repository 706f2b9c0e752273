"""`import rspamd`, for lists and thresholds."""

import json
import shutil

import pytest

from spamfilter.config import load_config
from spamfilter.config.thresholds import Thresholds
from spamfilter.rules.lists import read_list_files
from spamfilter.sender.keys import Key, KeyType, generate
from spamfilter.tools.rspamd import conversion

SENDERS = {"type": "from", "action": "reject"}


@pytest.fixture
def importing(site, monkeypatch):
    """JSON is a form of rspamd's own format, and needs no rspamadm."""
    monkeypatch.setattr(conversion, "read_ucl", lambda file, _: json.loads(file.read_text()))

    def run(**modules):
        for name, settings in modules.items():
            site.write(f"rspamd/local.d/{name}.conf", json.dumps(settings))
        return site.run("import", "rspamd", site.folder / "rspamd").output

    return run


def imported(site):
    return load_config(site.folder / "config.imported.yaml")


def entries(site):
    return {f"{entry.kind} {entry.value}" for entry in read_list_files(imported(site).lists)}


def test_maps_become_lists(site, importing):
    senders = site.write("senders", "\ufeff# Ours\r\nAnn@a.example\r\nb.example # why\r\n")
    importing(
        multimap={
            "GOOD": {"type": "header", "header": "From", "map": f"file://{senders}", "score": -9},
            "HOSTS": {"type": "ip", "map": ["192.0.2.0/24"], "action": "accept"},
            "BAD": [
                SENDERS | {"map": ["c.example"]},
                {"type": "url", "map": ["d.test"], "score": 15},
            ],
        }
    )
    assert entries(site) == {
        "allow ann@a.example",
        "allow b.example",
        "allow 192.0.2.0/24",
        "block c.example",
        "block-url d.test",
    }


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (SENDERS | {"map": ["info"]}, "not a whole domain"),
        (SENDERS | {"map": ["*.a.example"]}, "matches nothing there"),
        (SENDERS | {"filter": "email:addr"}, "matches only an address"),
        (SENDERS | {"filter": "email:user"}, "nothing like the filter"),
        (SENDERS | {"require_symbols": "R_SPF_FAIL"}, "nothing like require_symbols"),
        (SENDERS | {"map": "senders.map"}, "not a full path"),
        (SENDERS | {"enabled": False}, "switched off"),
        (SENDERS | {"regexp": True}, "no patterns"),
        (SENDERS | {"type": "rcpt"}, "no list of the type rcpt"),
        (SENDERS | {"map": "redis://senders"}, "only plain files"),
        (SENDERS | {"map": "/gone.map"}, "No such file"),
        (SENDERS | {"action": "greylist"}, "no action greylist"),
        ({"type": "from", "score": 7}, "neither allows nor refuses"),
        ({"type": "from", "score": 20, "map": ["a.example BAD:0.1"]}, "a weight of its own"),
        ({"type": "url", "action": "accept"}, "a link cannot allow"),
    ],
)
def test_what_would_match_more_than_it_did_is_left_out(site, importing, rule, reason):
    output = importing(multimap={"BAD": {"map": ["a.example"]} | rule})
    assert reason in output and "Imported: 0 on lists" in output
    assert not (site.folder / "config.imported.yaml").exists()


@pytest.mark.parametrize(
    ("actions", "expected", "left"),
    [
        ({"add header": 7, "reject": {"score": 20}, "greylist": 4}, Thresholds(7, None, 20), 1),
        ({"add_header": None, "rewrite_subject": 8, "reject": None}, Thresholds(8), 0),
        ({"greylist": None}, Thresholds(), 0),
        ({"add_header": 7, "rewrite_subject": 8, "reject": 3}, Thresholds(7), 2),
    ],
)
def test_thresholds(site, importing, actions, expected, left):
    assert f"Left: {left}." in importing(actions=actions | {"subject": "[JUNK] %s"})
    assert (imported(site).thresholds, imported(site).subject_tag) == (expected, "[JUNK]")


def test_overrides_win_and_keys_come_too_and_other_files_are_named(site, importing):
    site.write("a.example.dkim.key", Key("", "", generate(KeyType("ed25519"))).pem)
    site.write("rspamd/override.d/actions.conf", '{"reject": 30}')
    signing = {"path": f"{site.folder}/$domain.$selector.key"}
    output = importing(actions={"reject": 20}, dkim_signing=signing, ratelimit={})
    assert imported(site).thresholds.reject == 30
    assert "dkim._domainkey.a.example" in output
    assert "ratelimit.conf\n    Left out: set floods." in output
    assert "--force replaces it" in site.fails("import", "rspamd", site.folder / "rspamd")


def test_signing_that_is_off_is_no_error(site, importing):
    assert "signing is switched off" in importing(dkim_signing={"enabled": False})


def test_the_new_files_are_as_private_as_the_settings(site, importing):
    site.config.chmod(0o640)
    importing(multimap={"BAD": SENDERS | {"map": ["a.example"], "enabled": True}})
    for name in ("config.imported.yaml", "rspamd-block.txt"):
        assert (site.folder / name).stat().st_mode & 0o777 == 0o640


@pytest.mark.skipif(not shutil.which("rspamadm"), reason="rspamadm is not installed")
def test_rspamds_own_format(site):
    site.write("rspamd/local.d/a.map", "a.example\n")
    site.write("rspamd/local.d/actions.conf", "")
    rule = 'BAD { type = "from"; map = "${LOCAL_CONFDIR}/local.d/a.map"; action = "reject"; }\n'
    site.write("rspamd/local.d/multimap.conf", rule)
    site.run("import", "rspamd", site.folder / "rspamd")
    assert entries(site) == {"block a.example"}
