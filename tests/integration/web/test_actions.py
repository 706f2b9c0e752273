"""What is done on the page: its undo, its reach, and its limits."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mail import is_tagged, mbox, message
from tests.support.site import wait_for
from tests.support.smtp import DROP, send
from tests.support.web import ANN, BOB, Visitor, link_of, open_page, submit

pytestmark = pytest.mark.usefixtures("judging")


def administrator(site):
    admin = Visitor(open_page(site))
    site.serve()
    admin.log_in()
    return admin


def undo(visitor, answer):
    return visitor.post(re.search(r"/activity/\d+/undo", answer.text)[0])


@pytest.mark.stores("sqlite", "postgresql")
def test_an_undo_restores_the_earlier_lesson_and_spares_those_of_others(site):
    admin = administrator(site)
    path, ann = f"/message/{submit(site, 'tagme')}", Visitor(link_of(site, ANN))
    ann.post(path, do="ham")
    first, second = admin.post(path, do="spam"), admin.post(path, do="ham")
    assert undo(ann, second).status == 404 and "administrator" not in ann.ask("/activity").text
    assert "changed again since" in undo(admin, first).text
    undo(admin, second)
    lessons = "SELECT username, label FROM lessons ORDER BY username"
    assert site.sql(lessons) == [("", "spam"), (ANN, "ham")]
    undo(admin, first)
    assert site.sql(lessons) == [(ANN, "ham")] and ANN in admin.ask("/activity").text


def test_an_undo_restores_the_earlier_lesson_of_mail_outside_the_history(site):
    site.run("learn", "--ham", mail=(raw := message(Subject="fine")))
    admin = administrator(site)
    undo(admin, admin.post("/check", do="spam", message=raw))
    assert site.sql("SELECT label FROM lessons") == [("ham",)]
    assert "1 already known" in site.run("learn", "--ham", mail=raw).output


@pytest.mark.stores("sqlite", "postgresql")
def test_commands_are_listed_and_undone_on_the_page(site, hop, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "carla")
    admin = administrator(site)
    first, second, tagged = (submit(site, word) for word in ("holdme", "holdme too", "tagme"))
    site.run("learn", "--ham", mail=mbox(message(Subject=word) for word in ("one", "two")))
    site.run("learn", "--spam", mail=(raw := message(Subject="three")))
    site.run("forget", mail=raw)
    site.run("forget", mail=raw)
    site.run("block", "shop.example")
    site.run("block", "shop.example")
    site.run("allow", "shop.example", "club.example")
    site.run("quarantine", "release", first)
    site.run("quarantine", "delete", second)
    site.run("learn", "--spam", "--id", tagged.lower(), "--user", ANN)
    site.run("threshold", "--user", ANN, "8")
    site.run("link", "--user", ANN, "--revoke")
    listed = admin.ask("/activity").text
    assert re.findall(r'id="action\d+">([^<]+)', listed)[::-1] == [
        "Imported 2 messages as good mail",
        "Taught 1 message as spam",
        "Forgot 1 message",
        "Added the list entry block shop.example",
        "Added 2 list entries: allow club.example, allow shop.example",
        f"Released {first} for {ANN}",
        f"Deleted {second} for {ANN}",
        f"Taught {tagged} as spam for {ANN}",
        f"Set the threshold of {ANN} to 8",
        f"Revoked the links of {ANN}",
    ]
    assert listed.count("carla, by command") == 10 and f"/message/{first}" in listed
    for path in re.findall(r"/activity/\d+/undo", listed)[:4]:
        admin.post(path)
    assert site.run("lists").output == "block shop.example\n"
    assert site.sql("SELECT label FROM lessons") == [("ham",)] * 2
    assert "tag from 5," in site.run("threshold", "--user", ANN).output


def test_points_from_the_page_hold_in_trials_too(site):
    administrator(site).post("/rules/TAGME", points="2")
    spam, ham = (site.write(name, message(Subject=name)) for name in ("tagme", "fine"))
    tried = site.lines("rules", "try", "--spam", spam)
    assert {row["name"]: row["points"] for row in tried}["TAGME"] == 2
    scores = site.folder / "scores"
    site.run("evaluate", "--untaught", "--spam", spam, "--ham", ham, "--scores", scores)
    rows = (line.split("\t") for line in scores.read_text().splitlines())
    assert {row[0]: float(row[1]) for row in rows} == {"spam": 2, "ham": 0}


def test_an_undo_brings_back_the_entry_that_was_replaced(site):
    site.run("block", "shop.example")
    admin = administrator(site)
    undo(admin, admin.post("/lists", kind="allow", entry="shop.example"))
    assert site.run("lists").output == "block shop.example\n"


@pytest.mark.stores("sqlite", "postgresql")
def test_points_reach_every_worker_and_give_way_to_the_settings(site, hop):
    site.configure(workers=2, rules=site.settings["rules"] | {"points": {"refuseme": 0}})
    admin = administrator(site)
    hit, other = submit(site, "tagme"), submit(site, 'fine ["TAGME",')
    found = admin.ask("/history?rule=TAGME").text
    assert hit in found and other not in found
    assert admin.ask("/history?link=a.example&sort=lowest").status == 200
    assert "between -100 and 100" in admin.post("/rules/TAGME", points="101").text
    assert "expected a number" in admin.post("/rules/TAGME", points="nan").text
    assert "change them there" in admin.post("/rules/REFUSEME", points="9").text
    assert admin.post("/rules/NOTHING", points="9").status == 404
    admin.post("/rules/TAGME", points="0")
    for _ in range(6):
        send(site.port, message(Subject="tagme"))
        assert not is_tagged(hop.delivered[-1].raw)
    assert site.hits(message(Subject="tagme")) == []
    admin.post("/rules/TAGME", points="7")
    assert site.check(message(Subject="tagme"))["score"] == 7
    site.configure(rules=site.settings["rules"] | {"points": {"tagme": 2}})
    assert site.check(message(Subject="tagme"))["score"] == 2


def test_clicks_at_once_release_once_and_a_stale_form_is_no_fault(site, hop):
    admin = administrator(site)
    path = f"/message/{submit(site, 'holdme')}"
    form = {"csrf_token": admin.token(), "do": "release", "page_mark": "a"}  # of one page
    with ThreadPoolExecutor() as pool:
        answers = [*pool.map(lambda _: admin.post(path, None, **form), range(3))]
    answers.append(admin.post(path, do="release", page_mark="b"))
    assert len(hop.delivered) == 1 and not any('"alert"' in answer.text for answer in answers)
    assert "it has been released" in answers[-1].text


def test_a_selection_reaches_only_the_users_own_and_stops_at_an_outage(site, hop):
    administrator(site)
    for user in (ANN, ANN, ANN, BOB):
        submit(site, "holdme", to=[user])
    ann, form = Visitor(link_of(site, ANN)), {"do": "release", "all": 1, "latest": 99, "sure": 1}
    path = f"/quarantine/selected?user={BOB}"
    assert "Select at least one" in ann.post(path, do="delete", latest=99).text
    hop.answers["MAIL"] = DROP
    assert "2 more were not tried" in ann.post(path, **form).text
    hop.reset()
    ann.ask(f"{path}&do=release&all=1&latest=99&sure=1")
    assert not hop.delivered
    ann.post(path, **form)
    assert [row["recipients"] for row in site.held()] == [[BOB]]


def test_asking_for_a_link_tells_nothing_and_is_limited(site, hop):
    site.configure(own_domains=["example.test"])
    visitor = Visitor(open_page(site))
    daemon = site.serve()
    submit(site, "holdme", to=[ANN, BOB])
    submit(site, "fine", to=["out@elsewhere.example"])
    hop.delivered.clear()
    asked = [ANN, ANN, "nobody@example.test", "out@elsewhere.example", BOB]
    assert len({visitor.post("/link", "/link", address=typed).text for typed in asked}) == 1
    wait_for(lambda: f"mailed to {BOB}" in daemon.log)
    assert [copy.recipients for copy in hop.delivered] == [[ANN], [BOB]]
    assert visitor.post("/link", "/link", address="a\r\nb").status == 400
    statuses = [visitor.post("/link", "/link", address=ANN).status for _ in range(26)]
    assert statuses == [200] * 25 + [429]
