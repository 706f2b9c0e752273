"""Where each target starts. All are model-written."""

import base64
import io
import zipfile
import zlib


def _packets(*packets: bytes) -> bytes:
    return b"".join(len(packet).to_bytes(4) + packet for packet in packets)


def _zip_file() -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("März/invoice.pdf.exe"), b"MZ")
    return file.getvalue()


_PLAIN = (
    b"Received: from a.example (a.example [192.0.2.7]) by mx.example.test with ESMTP id 1;\r\n"
    b"\tMon, 5 Jan 2026 10:00:00 +0000\r\n"
    b"Authentication-Results: (a (b)) mx.example.test; spf=pass\r\n"
    b"X-Spam-Flag: NO\r\n"
    b'From: "Ann (home)" <ann@example.org>\r\n'
    b"To: team: a@example.test, b@example.test;\r\n"
    b"Date: Mon, 5 Jan 2026 10:00:00 +0000\r\n"
    b"Subject: [SPAM] =?utf-8?q?Gr=C3=BC?= =?utf-8?b?w59l?=\r\n"
    b"\r\n"
    b">From here: http://xn--bnk-qla.example/a#b and www.example.org.\r\n"
)
_MIXED = (
    b"From: a@example.org\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
    b"--b\r\nContent-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
    b"<meta charset=3Dkoi8-r><base href=3D//a.example/><style>.a{color:#fff;top:-9em}</style>"
    b"<p class=3Da style=3D'font:0 a;background:rgba(0,0,0,0)'>a<a href=3Dgo>www.b.example</a>\r\n"
    b"--b\r\nContent-Type: application/zip; name*0*=utf-8''a%20b; name*1=.zip\r\n"
    b"Content-Transfer-Encoding: base64\r\n\r\n" + base64.b64encode(_zip_file()) + b"\r\n"
    b"--b\r\nContent-Type: message/rfc822\r\n\r\n" + _PLAIN + b"--b--\r\n"
)
_MBOX_LINE = b"From ann@example.org Mon Jan  5 10:00:00 2026\n"
_OFFER = b"O\0\0\0\6\0\0\1\xff\0\x1f\xff\xff"
_MILTER_MESSAGE = (
    b"DCj\0mx.example.test\0v\0Postfix\0",
    b"Ca.example\x004\x30\x39192.0.2.7\0",
    b"Ha.example\0",
    b"DMi\0Q1\0",
    b"M<ann@example.org>\0SIZE=1\0",
    b"R<user@example.test>\0",
    b"LSubject\0 Hello\n there\0",
    b"LX-Spam-Flag\0 NO\0",
    b"LAuthentication-Results\0 mx.example.test; none\0",
    b"BText\r\n",
    b"E",
)
_RULES = rb"""required_score 6.5
rewrite_header Subject [SPAM _SCORE_]
whitelist_from *@friend.example ann@example.org
unwhitelist_from ann@example.org
blacklist_uri_host bad.example
trusted_networks 192.168. 10/8
ifplugin Mail::SpamAssassin::Plugin::SPF
body __A /cheap\s+p[i1]lls\xc3\xa9$/i
else
uri __A m{^http://a}x
endif
header B From:addr !~ /a\@b/ [if-unset: x]
header C exists:ToCc
meta D (__A + B + C) >= 2 && !B
describe D Two of three
score D 1 2 3 4
"""

_REPORT = b"""<feedback><report_metadata><org_name>A</org_name><report_id>1</report_id>
<date_range><begin>1</begin><end>2</end></date_range></report_metadata>
<policy_published><domain>a.example</domain><p>none</p></policy_published>
<record><row><source_ip>2001:db8::1</source_ip><count>2</count></row>
<auth_results><spf><domain>b.example</domain><result>pass</result></spf></auth_results></record>
</feedback>"""

SEEDS = {
    "arc": [
        b"ARC-Seal: i=1; a=rsa-sha256; cv=none; d=a.example; s=s; t=1; b=AAAA\r\n"
        b"ARC-Message-Signature: i=1; a=rsa-sha256; d=a.example; s=s; h=from; bh=AA==; b=AAAA\r\n"
        b"ARC-Authentication-Results: i=1; mx; dmarc=pass (p=none) header.from=example.org\r\n"
        b"From: a@example.org\r\n\r\n; k=rsa; p=MIGf\r\n"
    ],
    "smtp-data": [b"a\r\n..b\r\n\n.\r\nc\r.\r\r\n.\r\nQUIT\r\n", b".\r\n"],
    "smtp-parameters": [
        b'FROM:<"a b"@example.org> SIZE=12 BODY=8BITMIME RET=HDRS',
        b"TO: @relay.example:b@example.test NOTIFY=NEVER ORCPT=rfc822;b+40example.test",
        b"ADDR=IPV6:2001:db8::1 HELO=a+2Eexample IDENT=[UNAVAILABLE]",
    ],
    "proxy-header": [
        b"PROXY TCP6 2001:db8::1 ::1 1234 25\r\nEHLO",
        b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c\xc0\0\2\7\x7f\0\0\1\4\0\0\x19EHLO",
    ],
    "milter": [_packets(_OFFER, *_MILTER_MESSAGE, b"A", b"K", b"Q")],
    "spamd": [
        b"PING SPAMC/1.5\r\n",
        b"PROCESS SPAMC/1.5\r\nUser: ann\r\nContent-length: %d\r\n\r\n%b" % (len(_PLAIN), _PLAIN),
        b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(_PLAIN),
        b"REPORT SPAMC/1.2\r\n\r\n%bX-Envelope-From: <a@b>\nX-Envelope-To: c@d,\n e@f\n\n"
        % _MBOX_LINE,
    ],
    "mbox": [
        _MBOX_LINE + _PLAIN + b"\n" + _MBOX_LINE + b"Content-Length: 7\n\nFrom a\n\n",
        _MBOX_LINE + b"X-IMAP: 1 2\n\n\nFrom \nSubject: a\n\n>>From b\n",
    ],
    "header-editing": [
        _PLAIN,
        b" folded\r\nX-Spam-A: b\r\n c\r\n",
        _MBOX_LINE + b"Subject:\n\nText",
    ],
    "spamassassin": [_RULES, b"if version >= 3.004\nrawbody T_A /(?#a)[[:alpha:]]\\Z/\nendif\n"],
    "mime": [_PLAIN, _MIXED],
    "dmarc-report": [_REPORT, zlib.compress(_REPORT, wbits=31)],
}
