import pytest

from popengine.workspace.editing.usual_groups import groups_among

BANDS = {"0-4": 10, "5-14": 20, "15-59": 50, "60-64": 5, "65-79": 11, "80+": 4}
SHARES = {"Total": 1, "Male": 0.48, "Female": 0.52}


def columns(sexes, by_age):
    pairs = [(sex, band) for sex in sexes for band in BANDS]
    pairs = sorted(pairs, key=lambda pair: list(BANDS).index(pair[1])) if by_age else pairs
    return {f"{sex} {band} (2020)": 1000 * BANDS[band] * SHARES[sex] for sex, band in pairs}


@pytest.mark.parametrize("by_age", [False, True])
@pytest.mark.parametrize("sexes", [["Total"], ["Male", "Female"], ["Total", "Male", "Female"]])
def test_every_layout_of_ages_counts_each_person_once(sexes, by_age):
    totals = {
        "All": 100_000,
        "Households of 1": 9000,
        "Households of 2": 8000,
        **columns(sexes, by_age),
        "Aged 65+ %": 90,
    }
    groups = groups_among(totals, "All")

    sums = {name: round(sum(totals[column] for column in parts)) for name, parts in groups.items()}
    ages = {"0-14": 30_000, "15-64": 55_000, "60+": 20_000, "65+": 15_000}
    assert sums == (ages if sexes == ["Total"] else {"Males": 48_000, "Females": 52_000, **ages})


def test_labels_alone_suggest_nothing():
    totals = {"人口": 1000, "文盲_男": 10, "文盲_女": 30, "比重_0-14岁": 60, "比重_15-64岁": 200, "比重_65岁及以上": 40}

    assert groups_among(totals, "人口") == {}
    assert groups_among(totals | {"男": 510, "女": 490}, "人口") == {"Males": ("男",), "Females": ("女",)}


def test_a_last_column_that_is_part_of_the_one_before_is_not_added_to_it():
    totals = {"人口": 1000, "0-14岁": 180, "15-59岁": 630, "60岁及以上": 190, "其中：65岁及以上": 135}

    assert groups_among(totals, "人口") == {"0-14": ("0-14岁",), "60+": ("60岁及以上",), "65+": ("其中：65岁及以上",)}
