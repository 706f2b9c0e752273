"""Writes what was carried over from another filter, as new files for review."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from spamfilter.config import Config
from spamfilter.errors import UserError
from spamfilter.rules.lists import Entry, Kind
from spamfilter.util.access import copy_access
from spamfilter.util.yamlfile import merged, read_plain

SETTINGS_NAME = "config.imported.yaml"

_LIST_KEYS = {
    Kind.ALLOW_AUTHENTICATED: "allow_authenticated",
    Kind.ALLOW: "allow",
    Kind.BLOCK: "block",
    Kind.BLOCK_URL: "block_urls",
}


def rules_name(origin: str) -> str:
    return f"{origin}-rules.yaml"


def write_imported(
    origin: str,
    carried_over: dict[str, Any],
    all_entries: Collection[Entry],
    config: Config,
    current: Path | None,
    folder: Path,
    *,
    replace: bool,
    rule_file: dict[str, Any] | None = None,
) -> list[Path]:
    """The settings are the current ones with those that were carried over, and come last."""
    files: dict[Path, str] = {}
    settings = merged(read_plain(current) if current else {}, carried_over)
    if own := carried_over.get("thresholds"):
        # Mail may be neither held nor refused below the score at which it is tagged.
        raised = vars(config.thresholds.overridden(own)).items() - vars(config.thresholds).items()
        settings = merged(settings, {"thresholds": dict(sorted(raised))})
    if carried := carried_over.get("trusted_networks"):
        present = (str(network.range) for network in config.trusted_networks)
        settings = merged(settings, {"trusted_networks": [*dict.fromkeys([*present, *carried])]})
    for kind, key in _LIST_KEYS.items():
        if entries := [entry for entry in all_entries if entry.kind is kind]:
            file = folder / f"{origin}-{kind}.txt"
            lines = (
                f"{entry.value} for {entry.user}" if entry.user else entry.value
                for entry in entries
            )
            files[file] = "".join(f"{line}\n" for line in lines)
            paths = _with(getattr(config.lists, key), file)
            settings = merged(settings, {"lists": {key: paths}})
    if rule_file and any(rule_file.values()):
        files[folder / rules_name(origin)] = _dumped(rule_file)
        paths = _with(config.rules.paths, folder / rules_name(origin))
        settings = merged(settings, {"rules": {"paths": paths}})
    files[folder / SETTINGS_NAME] = _dumped(settings)
    if not replace and (existing := [file for file in files if file.exists()]):
        raise UserError(f"{existing[0]} exists; --force replaces it")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            _write(file, text, current)
    except OSError as error:
        raise UserError(f"{error.filename or folder}: {error.strerror}") from error
    return list(files)


def _write(path: Path, text: str, current: Path | None) -> None:
    """With the rights of the present settings, which the daemon can read and others may not."""
    path.unlink(missing_ok=True)
    with open(
        path, "x", encoding="utf-8", opener=partial(os.open, mode=0o600) if current else None
    ) as file:
        if current:
            with suppress(PermissionError):  # another account's, so the copy stays private
                copy_access(current, file.fileno())
        file.write(text)


def _with(paths: Sequence[Path], new: Path) -> list[str]:
    return list(dict.fromkeys(str(path.absolute()) for path in (*paths, new)))


def _dumped(content: object) -> str:
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    return yaml.dump(content, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1_000)
