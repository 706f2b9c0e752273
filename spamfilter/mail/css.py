"""Just enough CSS to tell whether a reader can see a piece of text."""

import re
from typing import NamedTuple

Colour = tuple[int, int, int]
Declarations = dict[str, str]
# For a picture, or a colour that is not worked out here: text on it or in it counts as visible.
UNKNOWN: Colour = (-999, -999, -999)
TRANSPARENT: Colour = (999, 999, 999)

_SMALLEST_LEGIBLE_PIXELS = 2.5
_FAINTEST_LEGIBLE_OPACITY = 0.05
_SMALLEST_LEGIBLE_CONTRAST = 12  # of 255, in the channel that differs most
_OFF_SCREEN_PIXELS = -500
_PIXELS_PER_UNIT = {"pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16, "mm": 3.8, "cm": 38, "in": 96}

_PROPERTIES = frozenset(
    "background background-color background-image color display font font-size height left "
    "margin-left max-height max-width opacity overflow text-indent top visibility width".split()
)
_MAX_VALUE_CHARS = 80

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BRACES = re.compile(r"([{}])")
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*([.#][\w-]+)|(body|div|span|p|td|a)")
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*)")
_HEX = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})\b")
_RGB = re.compile(r"rgba?\(\s*(\d{1,3})[\s,]+(\d{1,3})[\s,]+(\d{1,3})(?:[\s,/]+([\d.]+))?")
_NAMED = {"white": (255, 255, 255), "black": (0, 0, 0), "transparent": TRANSPARENT}


class Style(NamedTuple):
    """The properties that decide visibility. None means inherited."""

    removed: bool | None = None  # with all that is inside; the others can be set back
    invisible: bool | None = None
    tiny: bool | None = None
    colour: Colour | None = None
    background: Colour | None = None

    def overlaid(self, other: "Style") -> "Style":
        return Style(*[old if new is None else new for old, new in zip(self, other, strict=True)])  # type: ignore[arg-type]

    def hides_text(self) -> bool:
        if self.removed or self.invisible or self.tiny or self.colour == TRANSPARENT:
            return True
        if self.colour is None or self.background is None or self.colour == UNKNOWN:
            return False
        contrast = max(abs(a - b) for a, b in zip(self.colour, self.background, strict=True))
        return contrast < _SMALLEST_LEGIBLE_CONTRAST


PAGE = Style(False, False, False, _NAMED["black"], _NAMED["white"])


def read_declarations(css: str) -> Declarations:
    """Only what bears on visibility, so that applying them costs little however long they are."""
    css = _COMMENT.sub("", css.lower()).replace("!important", "")
    split = (declaration.partition(":") for declaration in css.split(";"))
    stripped = ((name.strip(), value.strip()) for name, _, value in split)
    return {name: value[:_MAX_VALUE_CHARS] for name, value in stripped if name in _PROPERTIES}


def style_of(values: Declarations) -> Style:
    size = _pixels(values.get("font-size") or values.get("font"))
    background = (
        values.get("background-image") or values.get("background-color") or values.get("background")
    )
    return Style(
        removed=_is_removed(values),
        invisible=values["visibility"] in ("hidden", "collapse")
        if "visibility" in values
        else None,
        tiny=None if size is None else size < _SMALLEST_LEGIBLE_PIXELS,
        colour=read_colour(values.get("color")),
        background=read_background(background),
    )


def read_sheet(css: str) -> dict[str, Declarations]:
    """Declarations by tag, `.class` or `#id`. What depends on the device or on context is left."""
    sheet: dict[str, Declarations] = {}
    depth, selectors, before = 0, "", ""
    for piece in _BRACES.split(_COMMENT.sub("", css.lower())):
        if piece == "{":
            depth += 1
            if depth == 1:
                selectors = before.rpartition(";")[2]
        elif piece == "}":
            if depth == 1 and ":" in before and (values := read_declarations(before)):
                for selector in selectors.split(","):
                    if simple := _SIMPLE_SELECTOR.fullmatch(selector.strip()):
                        sheet.setdefault(simple[1] or simple[2], {}).update(values)
            depth = max(depth - 1, 0)
        before = piece
    return sheet


def read_colour(value: str | None) -> Colour | None:
    if not value or (value := value.strip().lower()) in ("inherit", "none", "currentcolor"):
        return None
    if found := _HEX.match(value):
        digits = found[1] if len(found[1]) == 6 else "".join(digit * 2 for digit in found[1])
        red, green, blue = bytes.fromhex(digits)
        return red, green, blue
    if found := _RGB.match(value):
        if found[4] and not found[4].strip("0."):
            return TRANSPARENT
        return int(found[1]), int(found[2]), int(found[3])
    return _NAMED.get(value, UNKNOWN)


def read_background(value: str | None) -> Colour | None:
    colour = UNKNOWN if value and "url(" in value else read_colour(value)
    return None if colour == TRANSPARENT else colour


def _is_removed(values: dict[str, str]) -> bool | None:
    opacity = _pixels(values.get("opacity"))
    if opacity is not None and opacity < _FAINTEST_LEGIBLE_OPACITY:
        return True
    if values.get("overflow") == "hidden":
        sizes = (
            _pixels(values.get(name)) for name in ("height", "max-height", "width", "max-width")
        )
        if any(size is not None and size < _SMALLEST_LEGIBLE_PIXELS for size in sizes):
            return True
    for name in ("left", "top", "text-indent", "margin-left"):
        if name in values and (_pixels(values[name]) or 0) < _OFF_SCREEN_PIXELS:
            return True
    return values["display"] == "none" if "display" in values else None


def _pixels(value: str | None) -> float | None:
    if not value:
        return None
    if found := _LENGTH.match(value):
        return float(found[1]) * _PIXELS_PER_UNIT.get(found[2], 1)
    return None if value == "inherit" else float("inf")  # a keyword, such as "small" or "auto"
