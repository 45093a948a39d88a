"""Words in labels and titles. They rank the choices that the values leave open, and declare units."""

import re
import unicodedata

from popengine.inputs.files.tables import folded
from popengine.inputs.files.tables.headers import YEAR

CODE = "code|^cod|^cd|id$|fips|^pac$|dm$|代码|代碼|编码|編碼|编号|編號|区划码|コード|코드"
SERIAL = "^(序号|序號|no\\.?|index|row|[of]id|objectid\\d*|ogcfid)$"
NAME = "name|^nom|^nm|mc$|名|地区|地區|分区|分區"
PARENT = (
    "parent|county|district|town|province|prefecture|region|state|city|municip|上级|所属|省|市|县|縣|区|區|镇|乡|街道"
)
NOT_PLACE = "level|type|class|sex|gender|note|remark|descr|层级|级别|类型|分类|城乡|性别|性別|备注"
PEOPLE = (
    "人口|人数|人數|인구|pop(?:ula[a-zçã]+|n)?|persons?|people|residents?|inhabitants|habitant[a-z]*|einwohner"
    "|poblaci[oó]n"
)
NOT_PEOPLE = (
    "比|率|%|密度|面积|面積|户数|戶數|[庭体]户|男|女|岁|歲|城镇|乡村|农业|流动|出生|死亡|增|人均|元|km"
    "|dens|share|percent|pct|(?<!t)ratio|rate|area$|households|male|women|(?<![a-z])age|urban|rural|growth|change|capita"
)
TOTAL = "合计|合計|总计|總計|总|總|total|tot|all"
RESIDENT = "常住|resident|dejure"
REGISTERED = "户籍|戶籍|regist|hukou"
RATE = "率|比|均|规模|密度|dens|ratio|rate$|average|mean|size"
PER_CENT = "%|比重|比例|占比|percent|pct"

_MULTIPLIERS = {
    1_000_000: r"百[万萬][人户戶]?|millions?",
    10_000: r"[万萬][人户戶]|(?<=[(:])[万萬](?![元亩吨平])|ten ?thousands?|10,?000 ?p",
    1_000: r"千[人户戶]|thousands?|['’(]000|(?:[(x]|in )1[, ]?000\b",
    1: r"\((?:[人户戶个]|persons?)\)",
}
_DECLARATION = re.compile(
    r"[(（].{1,25}?[)）]|[:：].{1,10}$|: (?:persons, |in )?(?:ten )?\S+(?: \S+)?$|\bin (?:ten )?\S+(?: 000)?"
    r"|^.{1,4}$|^(?:ten )?[a-z'0]+(?: persons)?$",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_BEFORE_OTHER_UNIT = r"(?!s? (?:of )?(?:km|sq|ha\b|hect|[$€£]|dollar|euro|yuan))"
_NOT_AFTER_AMOUNT = r"(?<![\d每/])(?<!\d )(?<!per )(?<!per_)"


def says(pattern: str, label: str) -> bool:
    return re.search(pattern, folded(label)) is not None


def is_plain(label: str) -> bool:
    """Whether a label says no more than that it counts all the people, as of some year and in some unit."""
    words = "|".join([PEOPLE, TOTAL, RESIDENT, REGISTERED, YEAR, r"\(.*\)|^[一二三四五]、|[数數年末万萬千人\W]"])
    return says(f"{PEOPLE}|{TOTAL}", label) and not re.sub(words, "", folded(label))


def years_in(text: str) -> set[int]:
    return set(map(int, re.findall(rf"(?<!\d)({YEAR})(?:[01]\d(?:[0-3]\d)?)?(?!\d)", text)))


def label_unit(label: str) -> int | None:
    """What 1 stands for in a column whose label says. `1.2 million` and `per thousand` declare nothing."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return next(
        (
            unit
            for unit, words in _MULTIPLIERS.items()
            if re.search(f"{_NOT_AFTER_AMOUNT}(?:{words}){_NOT_BEFORE_OTHER_UNIT}", text)
        ),
        None,
    )


def title_unit(title: str) -> int | None:
    """A title declares a unit only in brackets, after a colon or `in`, or as a line of its own."""
    declarations = re.findall(_DECLARATION, title)
    return next(filter(None, map(label_unit, declarations)), None)


def stated_basis(*texts: str) -> str | None:
    """Whom the table counts, from the first of the texts that names just one basis."""
    for text in texts:
        if (is_resident := says(RESIDENT, text)) != says(REGISTERED, text):
            return "resident" if is_resident else "registered"
    return None
