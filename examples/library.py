"""Scans a message, teaches it as spam, and scans it again: python library.py CONFIG MESSAGE"""

import sys
from pathlib import Path

from spamfilter import SpamFilter, UserError


def main(config: str, file: str) -> None:
    message = Path(file).read_bytes()
    with SpamFilter(config) as spam_filter:
        print("Before:", spam_filter.scan(message).action)
        spam_filter.learn(message, "spam")
        result = spam_filter.scan(message)
    print("After:", result.action)
    for reason in result.reasons:
        print(f"{reason.points:+7.1f} {reason.description}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except UserError as error:
        sys.exit(str(error))
