"""Players' names: visible, and not to be mistaken for one another."""

import itertools
import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

from lanelife.kernel.errors import InputError

MAX_NAME = 32

# Joiners, variation selectors and flags' tags. They shape Arabic, Indic and Mongolian scripts, Chinese and
# emoji.
_SHAPING = "\u200c\u200d\u180b-\u180f\ufe00-\ufe0f\U000e0020-\U000e007f\U000e0100-\U000e01ef"
# The rest of Unicode's default-ignorable code points, and the blank Braille pattern.
_BLANK = (
    "\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164\ufeff"
    "\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d159\U0001d173-\U0001d17a\U000e0000-\U000e001f"
)
_BLANKS, _SHAPERS = re.compile(f"[{_BLANK}]"), re.compile(f"[{_SHAPING}]")
# They do nothing at the start of a word, or after a Latin, Greek or Cyrillic letter.
_IDLE_SHAPERS = re.compile(f"(?:^|(?<=[\x00-\u058f]))[{_SHAPING}]+")
_LOOKALIKES = str.maketrans(
    "АВЕКМНОРСТУХЅІЈаеорсухѕіјԁһӏΑΒΕΖΗΙΚΜΝΟΡΤΥΧονικɑɡı",
    "ABEKMHOPCTYXSIJaeopcyxsijdhlABEZHIKMNOPTYXovikagi",
)
_NARROW = str.maketrans("i1|0", "lllo")


def clean_name(name: str) -> str:
    """The name without what cannot be seen. It is empty if nothing is left."""
    name = _IDLE_SHAPERS.sub("", _BLANKS.sub("", name))
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if len(name) > MAX_NAME or not (shown := _SHAPERS.sub("", name)).isprintable():
        raise InputError(f"a name is at most {MAX_NAME} printable characters")
    return name if any(unicodedata.category(each)[0] in "LNPS" for each in shown) else ""


@lru_cache(1 << 15)
def appearance(name: str) -> str:
    """A key that is equal for names that look alike, whatever their letter case or alphabet."""
    plain = unicodedata.normalize("NFKD", _SHAPERS.sub("", name)).translate(_LOOKALIKES)
    return " ".join(plain.casefold().translate(_LOOKALIKES).translate(_NARROW).split())


def unique_name(name: str, taken: Container[str], *, is_reserved: bool = False) -> str:
    """The name, with a number after it if it is reserved or its appearance is among those taken."""
    numbered = (f"{name[: MAX_NAME - len(str(n)) - 1].rstrip()} {n}" for n in itertools.count(2))
    choices = itertools.chain([] if is_reserved else [name], numbered)
    return next(each for each in choices if appearance(each) not in taken)
