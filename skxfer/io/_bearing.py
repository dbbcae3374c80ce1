"""A machine's bearings and forcing orders, as people type them."""

import math
import re
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from unicodedata import normalize

from skxfer._utils.errors import listing, located
from skxfer.io._text import clean_name, plain, read_rows, to_float
from skxfer.signal import BEARINGS, FaultOrders

_PARTS = ("outer", "inner", "ball", "cage")
_FIGURES = {
    "outer": r"outer( race)?|bpfo",
    "inner": r"inner( race)?|bpfi",
    "ball": r"ball",
    "cage": r"cage|ftf",
    "bsf": r"bsf",
    "n_balls": r"(n |number of )?(balls|rollers|(rolling )?elements)|n|z",
    "ball_diameter": r"(ball|roller|element) dia(meter)?( mm| in)?|bd",
    "pitch_diameter": r"pitch( dia(meter)?)?( mm| in)?|pd",
    "contact_angle": r"(contact )?angle( deg)?",
}
_DESIGNATION = r"designation|bearing|name|model|type"
_LONGEST_TEXT = 1000
_FORMS = (
    "four fault orders, as in 'outer=3.58 inner=5.42 ball=4.71 cage=0.40', its geometry, as in "
    "'balls=9 ball_diameter=7.94 pitch_diameter=39.04', or only '9 balls'"
)


Bearings = FaultOrders | dict[str, FaultOrders]


class PartlyUsable(ValueError):
    """Bearings that are well formed, but of which only `usable` can be used."""

    def __init__(self, message: str, usable: Bearings | None = None) -> None:
        super().__init__(message)
        self.usable = usable


def parse_bearing(text: str, bearings: Mapping[str, Bearings] | None = None) -> Bearings:
    """Read a bearing's designation, its four fault orders, its geometry or its number of balls.

    Parameters
    ----------
    text : str
        A designation, with or without a maker and a suffix. Or four multiples of the shaft speed,
        in the order outer, inner, ball, cage or each with its name. Or ``balls=9``, with
        ``ball_diameter``, ``pitch_diameter`` and ``contact_angle`` if they are known. Separate
        several bearings by ``;``, ``+`` or ``/``, and name them as in ``DE: 6205; NDE: 6203``.
    bearings : dict, default=None
        Designations to know beside 6205 and 6203, as from `read_bearings`.

    Returns
    -------
    FaultOrders or dict of them
        The bearing's orders, or those of several bearings by name. They are approximate if only
        the number of balls is given. ``ball`` is taken as stated. ``bsf``, the spin frequency, is
        doubled, because a defect on a ball strikes twice a turn, unless the races' orders show
        that the catalogue has doubled it already.

    Warns
    -----
    UserWarning
        If ``ball`` is so low that it is the spin frequency, or the bearing has a steep contact
        angle. The four orders cannot tell which.

    Examples
    --------
    >>> parse_bearing("SKF 6205-2RS").outer
    3.5848
    >>> parse_bearing("3.05 4.95 3.99 0.38")
    FaultOrders(outer=3.05, inner=4.95, ball=3.99, cage=0.38)
    >>> round(parse_bearing("balls=9 ball_diameter=7.94 pitch_diameter=39.04").inner, 3)
    5.415
    >>> list(parse_bearing("DE: 6205; NDE: 9 balls"))
    ['DE', 'NDE']
    """
    text = _one_line(text)
    known = {_compact(name): orders for name, orders in {**BEARINGS, **(bearings or {})}.items()}
    if single := _parse_one(text, known):
        return single
    usable: dict[str, FaultOrders] = {}
    for separator in (r"\|", "[;+&]| and ", r"/(?= ?(?:\d{3}|[A-Za-z]+[ :=]))", ",", "(?<![:=]) "):
        parts = [part.strip() for part in re.split(separator, text) if part.strip()]
        found = [_parse_named(part, known) for part in parts]
        named = {name: orders for group in found for name, orders in group.items()}
        if any(named[name] != orders for group in found for name, orders in group.items()):
            raise ValueError(f"In {text!r}, two bearings have the same name. Give each its own.")
        if parts and all(found):
            return named
        usable = usable or named
    message = (
        f"The bearing {text!r} is not known{' in full' * bool(usable)}. Give "
        f"{listing(sorted(known), 6)}, a designation from your own table (--bearings), {_FORMS}."
    )
    raise PartlyUsable(message, usable) if usable else ValueError(message)


def parse_forcing_orders(text: str) -> dict[str, float]:
    """Read the orders at which a healthy machine is forced, such as a gear mesh or a pump's vanes.

    Parameters
    ----------
    text : str
        Multiples of the shaft speed, separated by ``;``, ``,`` or ``+``, each with or without
        a name.

    Returns
    -------
    dict of float
        By name. An order without a name is named as in ``"5X"``.

    Examples
    --------
    >>> parse_forcing_orders("gear mesh=23; 5 vanes; 7.5")
    {'gear mesh': 23.0, 'vanes': 5.0, '7.5X': 7.5}
    """
    text = re.sub(r"[{}'\"]", "", _one_line(text))
    # A comma between digits is a decimal mark only where something else separates the orders.
    has_decimal_commas = "." not in text and re.search(r"[;=:]|, ", text)
    spelled = re.sub(r"(?<=\d),(?=\d)", ".", text) if has_decimal_commas else text
    if re.fullmatch(r"\d+,\d+", spelled):
        raise ValueError(f"{text!r} could be one order or two. Write 2.5, or 2; 5.")
    number = r"(?P<order>\d{1,9}(?:\.\d{1,20})?)[xX×]?"
    forms = [rf"(?P<name>[^=:]*?[^\W\d][^=:]*?) ?[=:] ?{number}", rf"(?P<name>\D+) {number}"]
    forms += [rf"{number}(?: (?P<name>[^\W\d]\D*))?"]
    # A blank separates orders too, as in "23 5" and "mesh=23 vanes=5".
    separator = r"[;,+|]|(?<=\d) (?=\d[^=:]*$|[^\W\d][^;,]*=)"
    parts = [part.strip() for part in re.split(separator, spelled) if part.strip()]
    matches = [next(filter(None, (re.fullmatch(f, part) for f in forms)), None) for part in parts]
    pairs = [(m["name"] or f"{float(m['order']):g}X", float(m["order"])) for m in matches if m]
    if not (pairs and all(matches) and all(dict(pairs)[name] == n > 0 for name, n in pairs)):
        raise ValueError(
            f"The forcing orders {text[:80]!r} are unclear. Give positive multiples of the shaft "
            "speed, each with its own name, as in 'gear mesh=23; vanes=5'."
        )
    return dict(pairs)


def read_bearings(path: str | PathLike[str]) -> dict[str, Bearings]:
    """Read your own table of bearings.

    Parameters
    ----------
    path : str or path-like
        A CSV file or a workbook with the column ``designation``. Each row fills ``outer``,
        ``inner``, ``ball`` and ``cage`` (or BPFO, BPFI, BSF and FTF), or ``balls`` and, if they are
        known, ``ball_diameter``, ``pitch_diameter`` and ``contact_angle``. Rows that share a
        designation, such as a motor's, and differ in the column ``position`` are its bearings.

    Returns
    -------
    dict
        By designation, a `FaultOrders` or a dict of them by position.

    Examples
    --------
    >>> _ = Path("bearings.csv").write_text("designation,balls\\nFan DE,8\\n")
    >>> parse_bearing("fan de", read_bearings("bearings.csv")).approximate
    True
    """

    def is_header(cells: list[str], _: object) -> bool:
        named = any(re.fullmatch(_DESIGNATION, plain(cell)) for cell in cells)
        return named and any(map(_figure, cells))

    header, rows = read_rows(Path(path), is_header)
    if not rows:
        raise ValueError(f"{path}: Give a table with the column 'designation' and {_FORMS}.")
    key = next(h for n in _DESIGNATION.split("|") for h in header if plain(h) == n)
    place = next((h for h in header if re.fullmatch("position|location|end", plain(h))), "")
    table: dict[str, dict[str, FaultOrders]] = {}
    spellings: dict[str, str] = {}
    for line, row in rows:
        with located(f"{path}, line {line}"):
            try:
                orders = _orders({_figure(h): cell for h, cell in row.items() if _figure(h)})
            except PartlyUsable as error:
                warnings.warn(f"{path}, line {line}: Left out, as {error}", stacklevel=2)
                continue
            name = re.sub(r"\.0$", "", clean_name(row.get(key, "")))
            positions = table.setdefault(spellings.setdefault(_compact(name), name), {})
            if key not in row or positions.setdefault(row.get(place, ""), orders) != orders:
                raise ValueError("The designation is blank, or stands twice.")
    return {
        name: positions if len(set(positions.values())) > 1 else next(iter(positions.values()))
        for name, positions in table.items()
    }


def _one_line(text: object) -> str:
    if len(line := " ".join(str(text).split())) > _LONGEST_TEXT:
        raise ValueError(f"The text is past the limit of {_LONGEST_TEXT} characters.")
    return line


def _parse_named(text: str, known: dict[str, Bearings]) -> dict[str, FaultOrders]:
    """Read one of several bearings. Without a name, it is named by its text."""
    readings = [(text, text)]
    if named := re.fullmatch(r"(?![^:=]*\d{4})([^:=;|+,/]+?) ?[:=] ?(.+)", text):
        readings.append((named[1], named[2]))
    if named := re.fullmatch(r"(.+?) ?\(([^()]+)\)", text):
        readings.append((named[2], named[1]))
    for name, rest in readings:
        if isinstance(found := _parse_one(rest, known), dict):
            return {f"{name} {position}": orders for position, orders in found.items()}
        if found:
            return {name: found}
    return {}


def _parse_one(text: str, known: dict[str, Bearings]) -> Bearings | None:
    typed = text.lower()
    # A maker is dropped, but not a type such as the "NU" of "NU 205". Then a suffix is dropped,
    # unless it holds a number that could be another designation.
    bare = re.sub(r"^(?!(n[ujf]?p?|qj)[ -](?!6\d{3}))[a-z]+[ -]", "", typed)
    core = re.sub(r"(?<=\d{3})([.,]0+|(?!.*(\d{4}|\b\d{3}))[-/ .a-z][-/ \w]*)$", "", bare)
    for name in (typed, bare, core):
        if _compact(name) in known:
            return known[_compact(name)]
    number = r"\d{0,9}\.\d{1,20}|\d{1,9}" if "." in typed else r"\d{1,9}(?:,\d{1,20})?"
    item = rf"(?:([a-z][a-z_ -]{{0,30}}?) ?[=: ] ?)?({number})(?: ?(?:mm|°))?(?:[ ,;/]+|$)"
    typed = re.sub(r"^(\d+) ?(balls|rollers)\b", r"balls=\1", typed)
    items = re.findall(item, typed) if re.fullmatch(f"(?:{item}){{1,5}}", typed) else []
    names = [_figure(name) for name, _ in items]
    if len(items) == len(_PARTS) and not any(name for name, _ in items):
        names = [] if all(value in known for _, value in items) else list(_PARTS)
    is_designation = re.fullmatch(r"[nz][ -]\d{3,}", typed)  # and no number of balls
    if not names or not all(names) or len(set(names)) < len(names) or is_designation:
        return None
    return _orders(dict(zip(names, (value for _, value in items), strict=True)))


def _compact(designation: str) -> str:
    return re.sub(r"\W", "", normalize("NFKC", designation).lower())


def _figure(heading: str) -> str:
    return next((key for key, names in _FIGURES.items() if re.fullmatch(names, plain(heading))), "")


def _orders(texts: dict[str, str]) -> FaultOrders:
    given = {name: to_float(text.replace(",", "."), ".") for name, text in texts.items()}
    is_spin = "bsf" in given and "ball" not in given
    if is_spin:
        given["ball"] = given["bsf"]
    if all(0 < given.get(part, 0) < math.inf for part in _PARTS):
        outer, inner, ball, cage = (given[part] for part in _PARTS)
        # The races' orders give r = (d / D) cos(angle), and twice the spin frequency is then
        # (1 / r - r) cos(angle). So a figure near half of 1 / r - r is a spin frequency, or
        # belongs to an angle near 60 degrees.
        r = (inner - outer) / (inner + outer)
        is_low = r > 0 and ball < 0.6 * (1 / r - r)
        if is_low and is_spin:
            ball *= 2
        elif is_low and abs(cage * (inner + outer) / outer - 1) < 0.05:
            warnings.warn(
                f"The ball order {ball:g} is used as stated, and fits only a steep contact angle. "
                f"If it is the ball's spin frequency, name it 'bsf' or give {2 * ball:g}.",
                stacklevel=2,
            )
        try:
            return FaultOrders(outer=outer, inner=inner, ball=ball, cage=cage)
        except ValueError as error:
            raise PartlyUsable(str(error)) from None
    n_balls = given.pop("n_balls", math.nan)
    if n_balls % 1 == 0 and set(given) - {"contact_angle"} == {"ball_diameter", "pitch_diameter"}:
        return FaultOrders.from_geometry(int(n_balls), **given)
    if n_balls % 1 == 0 and set(given) <= {"contact_angle"}:
        return FaultOrders.from_ball_count(int(n_balls))
    unreadable = [texts[name] for name in texts if not math.isfinite(given.get(name, n_balls))]
    cause = f"is unreadable: {unreadable[0]!r}" if unreadable else "is missing"
    raise ValueError(f"A figure of the bearing {cause}. Give {_FORMS}.")
