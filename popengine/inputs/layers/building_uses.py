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
        r"|(single|sngl|one|two|1|2) ?fa?m\w*|sfr|static caravan|mobile home|^farm$|ger|houseboat|rectory|parsonage"
        r"|hut|semi",
        "别墅|农房|民房|民居|平房|宅基地|自建房|农村住宅|独栋|联排",
    ),
    (
        "residential",
        r"res|resid\w*|housing|homes?|dwellings?|domestic|habita\w*|viviendas?|wohn\w*",
        "住宅|居住|住房|居民|小区|家属|安置房|商品房|保障房",
    ),
    (
        "other",
        # OpenStreetMap's and Overture's values, and the usual words of assessors.
        r"commerc\w*|retail|shops?|stores?|offices?|offi?c|industr\w*|factory|manufa\w*|manuf|plant|works|workshop|hangar"
        r"|storage|silo|tank|depot|utility|util|service|substation|transformer|kiosk|supermarket|market|mall|bank|bars?"
        r"|restaurant|cafe|eating|inn|auto|car|gas|fuel|garages?|carport|sheds?|roof|outbuilding|barn|stable|cowshed|sty"
        r"|agricultural|glasshouse|ruins?|construction|container|bunker|bridge|toilets|tower|school|college|university"
        r"|kindergarten|edu\w*|child care|library|museum|theat(re|er)|cinema|hall|civic|public|government|hospital"
        r"|clinic|medical|church|chapel|cathedral|mosque|temple|synagogue|shrine|religious|stadium|grandstand|pavilion"
        r"|sports?|club|station|transport\w*|terminal|military|lab|laboratory|high tech",
        "商业|商務|商务|商铺|商场|商店|办公|辦公|写字楼|工业|工業|厂|廠|车间|仓|倉|车库|停车|棚|学校|學校|教学|教育|幼儿园|医|醫"
        "|公共|公建|行政|市政|文化|体育|交通|车站|寺|庙|教堂|厕所|配电|设施",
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
        return group or "unknown"
    if label in residential:
        return group if group in HOME_GROUPS else "residential"
    return "unknown" if group == "unknown" else "other"


def _suggested(label: str) -> str:
    """The group that the label's words name, or "" if none of them is known."""
    words = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", label).casefold()).strip()
    group = next((group for group, pattern in _PATTERNS if pattern.search(words)), "")
    return "house" if group == "apartments" and _HOUSE_WITH_FLAT.search(words) else group
