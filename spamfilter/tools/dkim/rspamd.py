"""Reads the settings of rspamd's module dkim_signing, or its folder of keys."""

import json
import subprocess
from pathlib import Path
from typing import Any

from spamfilter.config import Config
from spamfilter.errors import UserError, cause_of
from spamfilter.sender.key_folder import naming
from spamfilter.sender.keys import parse_private_key
from spamfilter.tools.dkim.importing import Takeover, files_by_domain, read_key
from spamfilter.tools.dkim.opendkim import Entry, add_networks, add_tables, read_table
from spamfilter.util.textfile import read_text
from spamfilter.util.yamlfile import Place

_DEFAULTS = {"path": "/var/lib/rspamd/dkim/$domain.$selector.key", "selector": "dkim"}


def read_path(config: Config, path: Path) -> Takeover:
    if path.is_dir() or path.suffix == ".key":
        return _by_file_names(sorted(path.glob("*.key")) if path.is_dir() else [path])
    return from_settings(config, Place(path), read_ucl(path, "dkim_signing"))


def from_settings(config: Config, place: Place, given: dict[str, Any]) -> Takeover:
    try:
        return _takeover(config, place, given)
    except (AttributeError, TypeError):
        raise UserError(f"{place}: these are not settings of dkim_signing") from None


def _takeover(config: Config, place: Place, given: dict[str, Any]) -> Takeover:
    settings, takeover = _DEFAULTS | given, Takeover()
    for store in ("redis", "vault"):
        if settings.get(f"use_{store}"):
            raise UserError(f"{place}: save the keys from {store} as DOMAIN.SELECTOR.key first")
    if "signing_table" in settings:
        keys, senders = (_map(place, settings.get(f"{name}_table")) for name in ("key", "signing"))
        selector = str(settings["selector"])
        add_tables(config, takeover, keys, senders, has_wildcards=True, selector=selector)
    else:
        _add_domains(config, takeover, place, settings)
    is_local = settings.get("sign_local", True)
    add_networks(takeover, [Entry(place, "127.0.0.1")] if is_local else [])
    add_networks(takeover, _map(place, settings.get("sign_networks")))
    return takeover


def _add_domains(
    config: Config, takeover: Takeover, place: Place, settings: dict[str, Any]
) -> None:
    usual = {name: settings[name] for name in _DEFAULTS}
    mapped: dict[str, dict[str, str]] = {}
    for name in _DEFAULTS:
        for _, domain, value in _map(place, settings.get(f"{name}_map")):
            mapped.setdefault(domain, {})[name] = value
    domains: dict[str, Any] = {domain: {} for domain in mapped}
    for block in _listed(settings.get("domain")):
        domains |= block
    if settings.get("try_fallback", True):
        template = _filled(usual["path"], "$domain", usual["selector"])
        if "$domain" in template:
            found = [domain for domain, _ in files_by_domain(template, "$domain")]
        else:
            found = sorted(config.all_own_domains)
        domains |= {domain: {} for domain in found if domain not in domains}
    for domain, own in domains.items():
        single = [own] if own.keys() & _DEFAULTS.keys() or not own.get("selectors") else []
        for given in (*single, *_listed(own.get("selectors"))):
            key = usual | mapped.get(domain, {}) | given
            with naming(place):
                if "rawkey" in key:
                    private = parse_private_key(key["rawkey"].encode())
                else:
                    private = read_key(Path(_filled(key["path"], domain, key["selector"])))
                takeover.add(place, domain, str(key["selector"]), private)


def _by_file_names(files: list[Path]) -> Takeover:
    """The latest first, since that is the one in use."""
    takeover, keys = Takeover(), {file: read_key(file) for file in files}
    for file in sorted(files, key=lambda file: -file.stat().st_mtime):
        domain, _, selector = file.stem.rpartition(".")
        if "." not in domain:
            raise UserError(f"{file}: not named DOMAIN.SELECTOR.key; import rspamd's settings")
        with naming(file):
            takeover.add(file, domain, selector, keys[file])
    return takeover


def read_ucl(file: Path, module: str) -> dict[str, Any]:
    """A module's settings, as read by rspamd itself, which knows its variables and its includes."""
    if not read_text(file).strip():  # rspamadm fails on an empty file
        return {}
    folder = file.absolute().parent
    is_in_place = folder.name in ("local.d", "override.d")
    # So that a copy from another host is read with its own maps.
    variables = [f"--var=LOCAL_CONFDIR={folder.parent}"] if is_in_place else []
    command = ["rspamadm", *variables, "configdump", "--json", "--config", str(file)]
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        settings = dict(json.loads(done.stdout))
        return dict(settings.get(module, settings))
    except OSError as error:
        cause = f"rspamadm: {cause_of(error)}; without it, only a folder of keys can be imported"
    except (TypeError, ValueError):
        cause = f"rspamadm cannot read it: {' '.join((done.stderr + done.stdout).split())}"
    raise UserError(f"{file}: {cause}")


def _map(place: Place, sources: object) -> list[Entry]:
    """Files, or the lines themselves."""
    entries = []
    for source in _listed(sources):
        if (path := source.removeprefix("file://")).startswith("/"):
            entries += read_table(Path(path))
        elif "://" in source:
            raise UserError(f"{place}: save {source} in a file, and name that")
        else:
            entries.append(Entry(place, *source.split(maxsplit=1)))
    return entries


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _filled(path: str, domain: str, selector: object) -> str:
    for name, value in (("domain", domain), ("selector", str(selector))):
        path = path.replace(f"${{{name}}}", value).replace(f"${name}", value)
    return path
