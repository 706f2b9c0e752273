"""The web page's guards, the JSON API, and what monitoring reads."""

import os
import re
import signal
import socket
import time
import urllib.request
from contextlib import ExitStack, closing
from urllib.parse import urlencode

import pytest
from prometheus_client.parser import text_string_to_metric_families

from spamfilter.config import load_config
from spamfilter.daemon.meters import Meters
from spamfilter.engine.filter import filter_from_config
from spamfilter.learners.protocol import Clue
from spamfilter.store.database import Store
from spamfilter.web.app import create_app
from spamfilter.web.backend import Backend
from spamfilter.web.forms import local_path
from spamfilter.web.showing import Highlighter, cleaned
from tests.support.mail import encoded, is_tagged, message, multipart, sample
from tests.support.site import ROOT, wait_for
from tests.support.smtp import DROP, send
from tests.support.web import ANN, BOB, HOSTILE, Visitor, link_of, open_page, submit

pytestmark = pytest.mark.usefixtures("judging")

PAGES = ["/", "/history", "/quarantine", "/lists", "/rules", "/check", "/users", "/activity"]


def metrics(visitor):
    families = text_string_to_metric_families(visitor.ask("/metrics").text)
    samples = (point for family in families for point in family.samples)
    return {
        " ".join([point.name.removeprefix("spamfilter_"), *point.labels.values()]): point.value
        for point in samples
    }


def test_until_a_password_is_set_only_the_login_is_closed(site):
    visitor = Visitor(open_page(site, password=None))
    site.serve()
    scan_id = submit(site, "holdme")
    ends = ("", "/preview", "/source", "/attachment/0")
    for path in (*PAGES, *(f"/message/{scan_id}{end}" for end in ends)):
        answer = visitor.ask(path)
        assert answer.status == 403 and "spamfilter password" in answer.text
    assert [visitor.ask(path).status for path in ("/healthz", "/metrics")] == [200, 200]
    assert "holdme" in Visitor(link_of(site, ANN)).ask("").text
    assert "10 to 1,000 characters" in site.fails("password", mail="short")
    site.run("password", mail="\ufeffa new pa\u0308ssword\r\n")
    assert site.sql("SELECT substr(value, 1, 9) FROM secrets WHERE name = 'password'") == [
        (b"$argon2id",)
    ]
    assert "Overview" in visitor.log_in("a new pässword").text
    for path in PAGES:
        answer = visitor.ask(path)
        assert answer.url.endswith(path) and answer.status == 200
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    site.run("password", mail="another password")
    assert visitor.ask("/history").url.endswith("/login?back=/history")


def test_a_login_ends_on_the_server(site):
    base = open_page(site)
    site.serve()
    jar = urllib.request.HTTPCookieProcessor()
    admin, other = Visitor(base, jar), Visitor(base)
    admin.log_in()
    other.log_in()
    (cookie,) = jar.cookiejar

    def copy_is_let_in():
        return "/login" not in Visitor(base, Cookie=f"spamfilter={copied}").ask("/history").url

    copied = cookie.value
    assert copy_is_let_in()
    admin.post("/logout")
    assert not copy_is_let_in() and "/login" not in other.ask("/history").url
    site.sql("UPDATE secrets SET value = CAST('1' AS BLOB) WHERE name LIKE 'login %'")
    assert "/login" in other.ask("/history").url


def test_wrong_passwords_are_limited_whatever_the_client_claims(site):
    visitor = Visitor(open_page(site))
    daemon = site.serve()
    statuses = []
    for number in range(7):
        visitor.headers["X-Forwarded-For"] = f"192.0.2.{number}"
        statuses.append(visitor.log_in("wrong").status)
    assert statuses == [403] * 5 + [429] * 2 and visitor.log_in().status == 429
    assert daemon.log.count("a wrong password from 127.0.0.1") == 5


def test_stalled_clients_hold_up_no_one(site):
    visitor = Visitor(open_page(site))
    site.serve()
    with ExitStack() as stack:
        for _ in range(20):
            link = stack.enter_context(
                socket.create_connection(("127.0.0.1", int(visitor.base[-5:])))
            )
            link.sendall(b"POST /login HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n")
            link.sendall(b"Content-Type: application/x-www-form-urlencoded\r\n\r\npass")
        assert visitor.ask("/healthz").status == 200 and "Overview" in visitor.log_in().text
    assert Visitor(visitor.base).post("/login", "/login", password="x" * 70_000).status == 413


def test_no_change_is_made_without_the_forms_token(site, hop):
    admin = Visitor(open_page(site))
    site.serve()
    path, user = f"/message/{submit(site, 'holdme')}", Visitor(link_of(site, ANN))
    assert admin.post("/login", None, password="correct horse battery").status == 400
    admin.log_in()
    form = {"do": "release", "kind": "allow", "entry": "example.org", "tag": "9", "message": "Hi"}
    others = admin.token()
    for visitor, paths in ((admin, ["/check", "/logout"]), (user, ["/threshold"])):
        for place in (path, "/lists", *paths):
            assert visitor.post(place, None, **form).status == 400
            visitor.ask(f"{place}?{urlencode(form)}")
    assert user.post(path, None, csrf_token=others, **form).status == 400
    assert (
        not hop.delivered
        and not site.lines("lists")
        and "choice" not in site.run("threshold", "--user", ANN).output
    )
    assert "Released for" in user.post(path, do="release").text


@pytest.mark.stores("sqlite", "postgresql")
def test_a_link_opens_nothing_of_anothers(site, hop):
    base = open_page(site)
    site.teach()
    site.run("allow", "secret.example", "--user", BOB)
    site.run("block", "private.example", "--user", "example.test")
    site.configure(thresholds={"quarantine": 10})
    site.serve()
    both = submit(site, "holdme", to=[ANN, BOB], raw=sample("spam", 99, Subject="holdme", To=BOB))
    bobs, good = (
        submit(site, "holdme", to=[BOB], raw=sample("spam", 98, Subject="holdme")),
        submit(site, "fine", raw=sample("ham", 99)),
    )
    site.run("learn", "--spam", "--id", both, "--user", BOB)
    ann = Visitor(link := link_of(site, ANN))
    for path in ("", "/quarantine", "/lists", f"/message/{both}", "/history?action=deliver"):
        answer = ann.ask(path)
        assert answer.status == 200
        assert not re.search(
            f"(?i)bob@|{bobs}|{good}|secret|private|taught", answer.text.replace("been taught", "")
        )
    assert bobs not in ann.ask(f"/history?address={BOB}").text
    for path in (f"/message/{bobs}", f"/message/{bobs}/preview", f"/message/{good}", "/rules"):
        assert ann.ask(path).status == 404
    assert [ann.ask(f"/message/{both}/{path}").status for path in ("source", "attachment/0")] == [
        404
    ] * 2
    for wish in ("release", "delete", "spam", "ham"):
        assert ann.post(f"/message/{bobs}", do=wish).status == 404
    ann.post(f"/message/{both}", do="release", recipient=BOB)
    for user in (BOB, "example.test"):
        assert (
            "only your own" in ann.post("/lists", kind="block", entry="x.example", user=user).text
        )
    assert len(site.lines("lists")) == 2 and not hop.copies_for(BOB)
    ann.post(f"/message/{both}", do="release")
    assert [row["recipients"] for row in site.held()] == [[BOB], [BOB]]
    assert [(lesson["label"], lesson["via"]) for lesson in site.lessons(ANN)] == [
        ("ham", "release")
    ]
    ann.base = base
    assert "/login" in ann.ask("/history").url
    mixed = link_of(site, BOB).rsplit(".", 1)[0] + "." + link.rsplit(".", 1)[1]
    assert [Visitor(url).ask("").status for url in (mixed, link[:-1], f"{base}/my/x")] == [403] * 3


def test_links_expire_and_can_be_revoked(site):
    open_page(site)
    daemon = site.serve()
    old, bobs = link_of(site, ANN), link_of(site, BOB)
    new = site.run("link", "--user", ANN, "--revoke").stdout.strip()
    assert [Visitor(url).ask("").status for url in (old, bobs, new)] == [403, 200, 200]
    site.configure(web=site.settings["web"] | {"link_days": 1 / 86_400})
    daemon.reload()
    wait_for(lambda: "has expired" in Visitor(new).ask("").text)
    assert new.rpartition("/")[2] not in daemon.log


@pytest.mark.stores("sqlite", "postgresql")
def test_a_users_threshold_holds_with_the_quarantine_off(site, hop):
    open_page(site)
    site.configure(thresholds={})
    site.serve()
    submit(site, "tagme")
    ann = Visitor(link_of(site, ANN))
    assert "tagme" in ann.ask("").text
    assert "between 2 and 15" in ann.post("/threshold", tag="0").text
    assert "expected a number" in ann.post("/threshold", tag="nan").text
    assert "give the whole domain" in ann.post("/lists", kind="allow", entry="com").text
    assert "from bob@a.example" in ann.post("/lists", kind="allow", entry="B <Bob@a.example>").text
    assert "can be read two ways" in site.fails("threshold", "--user", ANN, "5.000")
    ann.post("/threshold", tag="7,5")
    assert "tag from 7.5" in site.run("threshold", "--user", ANN).output

    def tagged():
        send(site.port, message(Subject="tagme"), to=[ANN, BOB])
        return [is_tagged(hop.copies_for(user)[-1]) for user in (ANN, BOB)]

    wait_for(lambda: tagged() == [False, True])
    assert site.check(message(Subject="tagme"), "--user", ANN)["required"] == 7.5
    site.run("threshold", "--user", ANN, "--reset")
    wait_for(lambda: tagged() == [True, True])


@pytest.mark.stores("sqlite", "postgresql")
def test_corrections_are_counted_however_they_come(site, hop):
    admin = Visitor(open_page(site))
    site.serve()
    for number, subject in enumerate(["fine"] * 4 + ["tagme"] * 3):
        send(site.port, message(Subject=f"{subject} {number}"), to=[ANN])
    site.history(count=7)
    copies = hop.copies_for(ANN)
    site.run("learn", "--ham", "--user", ANN, mail=copies[4])
    site.run("learn", "--spam", mail=copies[5])  # which agrees
    site.run("learn", "--spam", "--user", BOB, mail=copies[0])  # who did not get it
    admin.log_in()

    def figures(path):
        return " ".join(re.sub("<[^>]*>", " ", admin.ask(path).text).split())

    for days in (1, 7, 30):
        shown = figures(f"/?days={days}")
        assert "Messages 7 3 tagged" in shown
        assert "taken for spam 20.00% of good mail; 1 corrected" in shown
        assert "Spam missed Not known No one has reported any" in shown
    assert "TAGME +6 3 0 1" in figures("/rules")
    site.run("forget", mail=copies[4])
    assert "TAGME +6 3 0 0" in figures("/rules")


def test_attachments_are_only_downloads(site):
    admin = Visitor(open_page(site))
    site.serve()
    part = f'Content-Type: text/html; name="{encoded(f"../{HOSTILE}é.html")}"\n\n<script>x</script>'
    scan_id = submit(site, "holdme", raw=multipart("\nHi", part, Subject="holdme"))
    admin.log_in()
    answer = admin.ask(f"/message/{scan_id}/attachment/0")
    assert answer.body == b"<script>x</script>" and "Bcc" not in answer.headers
    assert answer.headers["Content-Type"] == "application/octet-stream"
    assert re.fullmatch(r"attachment; [ -.0-~]+", answer.headers["Content-Disposition"])
    assert admin.ask(f"/message/{scan_id}/attachment/1").status == 404


def test_a_preview_keeps_nothing_that_loads_or_acts():
    page = cleaned([
        '<base href="//a.example"><meta http-equiv=refresh content="0;//a.example">'
        "<style>@import '//a.example';</style><link href=//a.example rel=stylesheet>"
        '<table background="//a.example"><td style="color:red;background:url(//a.example)">Hi'
        '<a href="//a.example" ping="//a.example" onclick="a.example">there</a>'
        '<img src="//a.example" srcset="//a.example 2x"><svg><image href="//a.example"/></svg>'
        '<form action="//a.example"><input></form><iframe src="//a.example"></iframe>'
    ])  # fmt: skip
    assert "a.example" not in page and "<input" not in page
    assert '<td style="color:red">Hi<a>there</a>' in page


def test_telling_words_are_marked_in_their_disguises():
    clues = [Clue("verify", "text", 2), Clue("verify your", "text", 1), Clue("lunch", "text", -1)]
    text = "V\u0435rify  your\nlunchbox at lunch."
    pieces = [*Highlighter({"text": clues}).pieces(text)]
    assert "".join(piece.text for piece in pieces) == text
    assert [piece for piece in pieces if piece.sign] == [("V\u0435rify  your", 1), ("lunch", -1)]


@pytest.mark.parametrize(
    "path", ["//a.example", "/\\a.example", "https://a.example", "/\t/a.example"]
)
def test_no_form_leads_to_another_site(path):
    assert local_path(path) is None and local_path("/history?q=a") == "/history?q=a"


def test_behind_a_reverse_proxy_under_a_path(site):
    base = open_page(site, url="https://mail.example.test/spam/", proxies=["127.0.0.1"])
    daemon = site.serve()
    assert link_of(site, ANN).startswith("https://mail.example.test/spam/my/")
    assert 'href="/spam/static/style.css"' in Visitor(base).ask("/login").text
    for number in range(6):
        visitor = Visitor(f"{base}/spam", X_Forwarded_For=f"10.0.0.1, 192.0.2.{number}")
        assert visitor.log_in("wrong").status == 403
    assert "from 192.0.2.5" in daemon.log
    assert visitor.log_in().url == f"{base}/spam/"


def test_off_loopback_a_page_needs_tls(site):
    site.configure(web={"listen": "192.0.2.1:8025", "proxies": ["192.0.2.2"]})
    config = load_config(site.config)
    readings = Meters().read
    with closing(Store(config.database)) as store:
        app = create_app(Backend(config, store, lambda: filter_from_config(config), None, readings))

        def text(url):
            return app.test_client().get(url, environ_base={"REMOTE_ADDR": "192.0.2.9"}).text

        assert "X-Forwarded-Proto" in text("http://a/login")
        assert "Login is closed" in text("https://a/login")
        assert '"status":"down"' in text("http://a/healthz")


@pytest.mark.stores("sqlite", "postgresql")
def test_the_api(site, hop):
    base = open_page(site, password=None)
    site.serve()
    token = site.run("token", "create", "helpdesk").stdout.strip()
    narrow = site.run("token", "create", "webmail", "--only", "check,learn").stdout.strip()
    assert token not in str(site.sql("SELECT * FROM secrets")) + site.run("token", "list").output
    api, webmail = (
        Visitor(f"{base}/api", Authorization=f"Bearer {secret}") for secret in (token, narrow)
    )
    raw = message("x" * 100_000, Subject="tagme")
    assert {"name": "-"} | webmail.ask("/check", raw).json == site.check(raw) | {"name": "-"}
    assert webmail.ask(f"/learn?label=spam&user={ANN}", raw).json == {"outcome": "new"}
    assert [lesson["via"] for lesson in site.lessons(ANN)] == ["api"]
    assert [webmail.ask(path).status for path in ("/history", "/quarantine")] == [403, 403]
    for visitor in (Visitor(f"{base}/api"), Visitor(f"{base}/api", Authorization="Bearer é")):
        assert visitor.ask("/check", raw).status == 401

    held, refused = submit(site, "holdme", to=[ANN, BOB]), submit(site, "refuseme")
    assert api.ask("/history?action=reject").json == {"messages": site.history(refused)}
    assert api.ask(f"/history?to={BOB}").json == {"messages": site.history("--to", BOB)}
    assert [api.ask(f"/history/{refused}").json] == site.lines("explain", refused)
    assert api.ask(f"/learn?label=ham&id={refused}", b"").json == {"outcome": "new"}
    assert api.ask("/quarantine").json == {"messages": site.held()}
    assert api.ask(f"/quarantine/{held}").body.endswith(message(Subject="holdme"))
    assert api.ask(f"/quarantine/{held}?recipient={BOB}", method="DELETE").status == 200
    assert api.ask(f"/quarantine/{held}/release?recipients={BOB}", b"").status == 400
    assert api.ask(f"/quarantine/{held}/release", f"recipient={BOB}".encode()).status == 415
    as_json = Visitor(api.base, **api.headers, **{"Content-Type": "application/json"})
    assert as_json.ask("/learn?label=spam", b'{"id": "1"}').status == 415
    hop.answers["MAIL"] = DROP
    assert api.ask(f"/quarantine/{held}/release", b"").status == 409
    hop.reset()
    assert api.ask(f"/quarantine/{held}/release", b"").json == {"id": held, "recipients": [ANN]}
    for path, data, status in [
        (f"/quarantine/{held}/release", b"", 404),
        ("/learn?label=junk", raw, 400),
        ("/check", b"", 400),
        ("/check?client=x", raw, 400),
        ("/history?limit=x", None, 400),
        ("/history?limit=0", None, 400),
        ("/history?since=%00", None, 400),
        ("/history?q=%00", None, 400),
        ("/nothing", None, 404),
    ]:
        answer = api.ask(path, data)
        assert answer.status == status and answer.json["error"]
    site.run("token", "revoke", "helpdesk")
    assert api.ask("/history").status == 401


def test_metrics_add_up_over_workers_kills_and_reloads(site, hop):
    visitor = Visitor(open_page(site))
    site.configure(workers=3)
    daemon = site.serve()
    for _ in range(2):
        for subject in ["private"] * 10 + ["tagme", "holdme", "refuseme"]:
            send(site.port, message(Subject=subject))
        for pid in daemon.workers:
            os.kill(pid, signal.SIGKILL)
        daemon.reload()
    hop.answers["MAIL"] = DROP
    assert send(site.port, message()).startswith("451")
    site.run("learn", "--spam", mail=message())
    wait_for(
        lambda: visitor.ask("/healthz").json == {"status": "ok", "workers": 3, "database": True}
    )
    found = metrics(visitor)
    counts = [
        found[f"messages_total {action}"] for action in ("deliver", "tag", "quarantine", "reject")
    ]
    assert counts == [20, 2, 2, 2] and found["message_seconds_count"] == 26
    assert (found["next_hop_failures_total"], found["quarantine_messages"]) == (1, 2)
    assert found["lessons spam"] == 1 and found["last_lesson_timestamp_seconds"] > time.time() - 600
    assert not re.search("example|private", visitor.ask("/metrics").text)
    alerts = (ROOT / "examples/prometheus/alerts.yaml").read_text()
    assert set(re.findall(r"spamfilter_(\w+)", alerts)) <= {name.split()[0] for name in found}
