"""What a building is used for, from its label in English, Chinese, OpenStreetMap or an assessor's shorthand."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

HOME_GROUPS = ("house", "apartments", "residential", "mixed", "communal")

# The first rule that matches decides. Each has whole words, then Chinese terms, which may stand anywhere.
_RULES = (
    ("unknown", r"^(yes|building|unknown|unclassified|none|null|nan|n a|na|others?|[\d ]*)$", "未知|不详|^其[他它]$"),
    (
        "other",
        r"non ?res\w*|res\w* (and )?dev\w*|vacant|pkg|parking|(ware|green|club|light|guest|court|boat|fire|opera"
        r"|public|coffee|power|pump|gate|slaughter|ice|out) ?house|farm auxiliary|hotel|motel",
        "非住宅|非居住|酒店|宾馆|旅馆",
    ),
    ("mixed", r"mxd|mixed\w*|multi ?use|shop ?house|live work", "商住|混合|综合楼|底商|住商"),
    (
        "communal",
        r"dorm\w*|boarding|rooming|lodging|nursing|assisted|(care|retirement) home|soror\w*|fraternity|barracks"
        r"|monastery|convent|prison|student (hall|housing|residence)s?|halls? of residence|group quarters",
        "宿舍|养老|敬老|福利院|营房|监狱|学生公寓",
    ),
    (
        "apartments",
        r"apartments?|apts?|flats?|condo\w*|tenement|multi\w* ?(fam\w*|res\w*)|mfr|(three|four|[3-9]) ?fa?m\w*|triplex",
        "公寓|[多高]层住宅|单元楼|居民楼|住宅楼|共同住宅",
    ),
    (
        "house",
        r"houses?|hse|(semi ?)?detached|terraced?|bungalow|villa|cottage|cabin|duplex|(town|row|farm) ?(house|home)s?"
        r"|(single|sngl|one|two|1|2) ?fa?m\w*|sfr|static caravan|mobile home|^farm$|ger|houseboat|rectory|parsonage",
        "别墅|农房|民房|民居|平房|宅基地|自建房|农村住宅|独栋|联排",
    ),
    (
        "residential",
        r"res|resid\w*|housing|homes?|dwellings?|domestic|habita\w*|viviendas?|wohn\w*",
        "住宅|居住|住房|居民|小区|家属|安置房|商品房|保障房",
    ),
)
_PATTERNS = [(group, re.compile(rf"(?<![^ ])(?:{words})(?![^ ])|{chinese}")) for group, words, chinese in _RULES]
_HOUSE_WITH_FLAT = re.compile(r"(single|sngl|one) ?fa?m")


def use_groups(labels: Iterable[object], residential: Collection[str] | None = None) -> NDArray[np.object_]:
    """Each label's group: one of `HOME_GROUPS`, "other" or "unknown".

    `residential`, when given, lists exactly the labels that are homes, and overrules the suggestions.
    """
    codes, distinct = pd.factorize(pd.Series(labels), use_na_sentinel=False)
    texts = ["" if pd.isna(label) else str(label) for label in distinct]
    return np.array([_chosen(text, residential) for text in texts], dtype=object)[codes]


def _chosen(label: str, residential: Collection[str] | None) -> str:
    group = _suggested(label)
    if residential is None:
        return group
    if label in residential:
        return group if group in HOME_GROUPS else "residential"
    return "other" if group in HOME_GROUPS else group


def _suggested(label: str) -> str:
    words = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", label).casefold()).strip()
    group = next((group for group, pattern in _PATTERNS if pattern.search(words)), "other")
    return "house" if group == "apartments" and _HOUSE_WITH_FLAT.search(words) else group
