"""Fuzzes each parser in turn. Needs atheris. An input that fails is saved in FOLDER."""

import argparse
import subprocess
import sys
from pathlib import Path

import atheris

from fuzz.seeds import SEEDS

MAX_INPUT_BYTES = 8_192
MAX_SECONDS_AN_INPUT = 5


def fuzz(name: str, seconds: int, folder: Path) -> None:
    """Ends the process."""
    with atheris.instrument_imports(include=["spamfilter"]):
        from fuzz.targets import TARGETS

    (corpus := folder / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", f"-max_len={MAX_INPUT_BYTES}"]
    options += [f"-timeout={MAX_SECONDS_AN_INPUT}", f"-artifact_prefix={corpus}-"]
    TARGETS[name](SEEDS[name][0])  # the first call loads rules, which is slow
    atheris.Setup([name, str(corpus), *options], TARGETS[name])
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("target", nargs="?", choices=SEEDS, help="by default, all")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--folder", type=Path, default=Path("var/fuzz"))
    given = parser.parse_args()
    if given.target:
        fuzz(given.target, given.seconds, given.folder)
    failed = [name for name in SEEDS if subprocess.call([*sys.orig_argv, name])]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
