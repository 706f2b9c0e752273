"""Keys for a site, a DNS for them, and other programs' word on what they have signed."""

import re
import subprocess
from functools import cache

import dkim

from spamfilter.sender.key_folder import KeyFile, KeyFolder
from spamfilter.sender.keys import Key, KeyType, generate
from tests.support.site import free_port, is_listening, wait_for

_SIGNATURE = re.compile(rb"(?m)^DKIM-Signature:.*\n(?:\t.*\n)*")
_private_key = cache(generate)  # an RSA key takes a while


def give_keys(site, domain="example.test"):
    """Such as sign already."""
    for number, key_type in enumerate(KeyType, 1):
        file = KeyFile(site.folder / "dkim" / domain, number, key_type, key_type)
        site.write(file.path, Key(domain, key_type, _private_key(key_type)).pem)
        file.note_published()


def signers(site, raw):
    """The DNS name of each signature's key. All of them must hold."""
    files = KeyFolder(site.folder / "dkim").files()
    records = {f"{file.record_name}.".encode(): file.load().record.encode() for file in files}
    names, message = [], dkim.DKIM(raw)
    for number in range(len(re.findall(rb"(?im)^dkim-signature:", raw.partition(b"\r\n\r\n")[0]))):
        assert message.verify(number, dnsfunc=lambda name, **_: records[name])
        names.append(f"{message.selector.decode()}._domainkey.{message.domain.decode()}")
    return names


class Zone:
    """Unbound on loopback, with records that can be added while it runs."""

    def __init__(self, folder):
        self.port, self._settings = free_port(), folder / "conf"
        self._settings.write_text(f"""server:
  interface: 127.0.0.1@{self.port}
  username: ""
  chroot: ""
  pidfile: ""
  use-syslog: no
  module-config: iterator
  local-zone: . static
  local-zone: test. nodefault
remote-control:
  control-enable: yes
  control-interface: {folder}/control
""")
        self._process = subprocess.Popen(["unbound", "-d", "-c", self._settings])
        wait_for(lambda: is_listening(self.port) and (folder / "control").exists())

    @property
    def settings(self):
        return {"servers": [f"127.0.0.1:{self.port}"]}

    def publish(self, name, value):
        """In place of any earlier record."""
        self._control("local_data_remove", name)
        self._control("local_data", f'{name} TXT "{value[:255]}" "{value[255:]}"')

    def publish_below(self, name, value):
        """For every name that ends so."""
        self._control("local_zone", name, "redirect")
        self.publish(name, value)

    def _control(self, *words):
        command = ["unbound-control", "-c", self._settings, *words]
        subprocess.run(command, check=True, capture_output=True)

    def close(self):
        self._process.terminate()
        self._process.wait()


def opendkim_accepts(site, raw):
    """Each signature by itself, or one could pass for both. Returns how many there are."""
    files = KeyFolder(site.folder / "dkim").files()
    keys = site.write("records", "".join(f"{f.record_name} {f.load().record}\n" for f in files))
    settings = site.write("verify.conf", f"Mode v\nTestPublicKeys {keys}\n")
    end = raw.index(b"\r\n\r\n") + 2
    signatures, unsigned = _SIGNATURE.findall(raw[:end]), _SIGNATURE.sub(b"", raw[:end]) + raw[end:]
    for signature in signatures:
        file = site.write("signed.eml", signature + unsigned)
        done = subprocess.run(["opendkim", "-x", settings, "-t", file], capture_output=True)
        assert b"succeeded" in done.stdout, done
    return len(signatures)
