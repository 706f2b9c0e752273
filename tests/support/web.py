"""A site that tags, holds and refuses by a word in the subject, and a visitor to its web page."""

import json
import re
import urllib.error
import urllib.request
from typing import NamedTuple
from urllib.parse import urlencode

from tests.support.mail import message
from tests.support.site import free_port, wait_for
from tests.support.smtp import send

PASSWORD = "correct horse battery"
ANN, BOB = "ann@example.test", "bob@example.test"
POINTS = {"tagme": 6, "holdme": 11, "refuseme": 30}
HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(2)>\"'\x1b[2J\x1b]0;x\x07\r\nBcc: x\u202e"
)


def judge_by_subject(site):
    rules = ({"name": word.upper(), "subject": word, "points": POINTS[word]} for word in POINTS)
    site.use_rules(*rules)
    site.configure(thresholds={"quarantine": 10, "reject": 20})


def submit(site, subject, to=(ANN,), raw=None, **fields):
    """Returns the message's ID, once it is in the history."""
    known = {row["id"] for row in site.history()}
    reply = send(site.port, raw or message(Subject=subject, **fields), to=to)
    assert reply[:3] == ("550" if "refuseme" in subject else "250"), reply
    lines = _new_lines(site, known, to)
    return lines[0]["id"]


def _new_lines(site, known, to):
    def new():
        lines = [row for row in site.history() if row["id"] not in known]
        return len(lines) >= len(to) and lines

    return wait_for(new)


def open_page(site, password=PASSWORD, **settings):
    """Returns its address."""
    listen = f"127.0.0.1:{free_port()}"
    site.configure(web={"listen": listen, **settings})
    if password:
        site.run("password", mail=f"{password}\n")
    return f"http://{listen}"


def link_of(site, user):
    return site.run("link", "--user", user).stdout.strip()


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes
    url: str

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class Visitor:
    """Keeps cookies, follows redirects, and uses no proxy."""

    def __init__(self, base, *handlers, **headers):
        self.base = base
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}
        own = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        self._opener = urllib.request.build_opener(*own, *handlers)

    def ask(self, path, data=None, method=None):
        request = urllib.request.Request(self.base + path, data, self.headers, method=method)
        try:
            response = self._opener.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Answer(response.status, response.headers, response.read(), response.url)

    def token(self, path="/lists"):
        return re.search(r'name="csrf_token" value="([^"]+)"', self.ask(path).text)[1]

    def post(self, path, token_from="/lists", **form):
        if token_from:
            form["csrf_token"] = self.token(token_from)
        return self.ask(path, urlencode(form).encode())

    def log_in(self, password=PASSWORD):
        return self.post("/login", "/login", password=password)


def subjects(site, *words):
    return [row["subject"] for row in site.lines("history", *words)]
