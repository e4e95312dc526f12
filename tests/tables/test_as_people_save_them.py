"""A table saved in another way is staged to the same rows, or refused with file, line and cause."""

import csv
import gzip
import io
import os
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labkit
from labkit import joins, tables
from labkit.errors import LabkitError
from labkit.tables import rewriting

SALES = [
    ["Store", "Dept", "Date", "Weekly_Sales", "IsHoliday"],
    ["1", "1", "05/02/2010", "24924.5", "FALSE"],
    ["1", "2", "12/02/2010", "-1046.25", "TRUE"],
    ["1", "2", "19/02/2010", "7", "FALSE"],
    ["12", "7", "05/03/2010", "1693099.36", "FALSE"],
]
FEATURES = [
    tables.FEATURES.header.split(","),
    ["1", "05/02/2010", "42.31", "2.572", "NA", "NA", "NA", "NA", "NA", "211.0963582", "8.106", "FALSE"],
    ["1", "12/02/2010", "-2.06", "3.548", "10382.9", "NA", "NA", "NA", "NA", "211.2421698", "8.106", "TRUE"],
    ["1", "19/02/2010", "39.93", "3", "NA", "NA", "NA", "NA", "NA", "211.2891429", "8.106", "FALSE"],
]


def text_of(rows):
    return "".join(",".join(row) + "\n" for row in rows)


def load(sales=None, features=None):
    for name, content, clean in (("s.csv", sales, SALES), ("f.csv", features, FEATURES)):
        content = text_of(clean) if content is None else content
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tables.load(sales="s.csv", features="f.csv")


styles = st.fixed_dictionaries(
    {
        "dates": st.sampled_from(
            [
                "%d/%m/%Y",
                "%Y-%m-%d",
                "%d-%m-%Y",
                "%d.%m.%y",
                "%m/%d/%Y",
                "%Y/%m/%d 00:00:00",
                "%d-%b-%y",
                "%B %d, %Y",
                "%Y%m%d",
            ]
        ),
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u202f", ","), ("'", ".")]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "start": st.sampled_from(["", "\ufeff", "Weekly figures by Store\n\n", "sep=;\n"]),
        "names": st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').lower()} "]),
        "missing": st.sampled_from(["NA", "", "#N/A"]),
        "reverse": st.booleans(),
        "added": st.booleans(),
        "empty_rows": st.booleans(),
    }
)


def resave(rows, style):
    def cell(name, text):
        if name == "Date":
            return datetime.strptime(text, "%d/%m/%Y").strftime(style["dates"])
        if text == "NA" or name in ("Store", "Dept", "IsHoliday"):
            return style["missing"] if text == "NA" else text.title()
        whole, point, fraction = text.partition(".")
        return (
            f"{int(whole):_}".replace("_", style["marks"][0])
            + point.replace(".", style["marks"][1])
            + fraction
        )

    table = [list(map(style["names"], rows[0])), *(list(map(cell, rows[0], row)) for row in rows[1:])]
    table = [row[:: -1 if style["reverse"] else 1] + ['a "note", é'] * style["added"] for row in table]
    if style["empty_rows"]:
        table[2:2] = [[], [""] * len(table[0])]
    text = io.StringIO()
    csv.writer(
        text, delimiter=style["separator"], quoting=style["quoting"], lineterminator=style["ending"]
    ).writerows(table)
    return style["start"] + text.getvalue()


@settings(max_examples=150)
@given(styles, styles)
def test_any_resaving_gives_the_clean_rows(sales_style, features_style):
    loaded = load(resave(SALES, sales_style), resave(FEATURES, features_style))
    assert loaded.sales.path.read_bytes().replace(b"\r\n", b"\n").decode() == text_of(SALES)
    assert loaded.features.path.read_bytes().replace(b"\r\n", b"\n").decode() == text_of(FEATURES)
    assert loaded.unmatched_sales == 1


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(["\r\n"] * 4 + ["\n", "\r", "\r\n\r\n", "\n\n", "\r\n \r\n"]), min_size=4, max_size=4
    ),
    st.sampled_from(["", "\r\n", "\r", "\r\n\r\n"]),
    st.sampled_from(["7", '"7"']),
)
def test_a_file_that_is_nearly_in_the_layout_is_tidied(endings, last_ending, amount):
    text = "".join(",".join(row) + ending for row, ending in zip(SALES, [*endings, last_ending], strict=True))
    staged = load(sales=text.replace(",7,F", f",{amount},F")).sales.path.read_bytes().decode()
    assert staged.replace("\r\n", "\n").removesuffix("\n") + "\n" == text_of(SALES)


@pytest.mark.parametrize(
    ("table", "old", "new", "message"),
    [
        (SALES, "19/02/2010", "03/04/2010", "s.csv, line 2: the order of day and month cannot be told"),
        (SALES, "05/03/2010", "02/26/2010", "s.csv, line 5: the order of day and month changes"),
        (SALES, "05/03/2010", "03/05/2010", "s.csv, line 5: the order of day and month changes"),
        (SALES, "12/02/2010", "2010-12-02", "s.csv, line 3: the order of day and month changes"),
        (SALES, "12/02/2010", "40221", "s.csv, line 3: .* count of days"),
        (SALES, "12/02/2010", "", "s.csv, line 3: 1 row has no Date"),
        (
            SALES,
            "1,2,19/02/2010,7",
            "\n\n1,2,19/02/2010,seven",
            "s.csv, line 6: Weekly_Sales should be a number, but is 'seven'",
        ),
        (SALES, ",7,F", ",inf,F", "s.csv, line 4: Weekly_Sales should be a number"),
        (SALES, ",7,F", ',"7,5",F', "s.csv, line 4: .*decimal comma"),
        (SALES, ",7,F", ",7,500,F", "s.csv, line 4: this row has 6 fields"),
        (SALES, "12,7", "Total,7", "s.csv, line 5: Store should be a whole number"),
        (SALES, "Weekly_Sales", "Takings", "s.csv, line 1: the column Weekly_Sales is missing"),
        (SALES, "IsHoliday", "date", "s.csv, line 1: there are two columns called Date"),
        (
            FEATURES,
            "1,19/02/2010",
            "01,5/2/2010",
            "f.csv, line 4: Store 1 on 05/02/2010 has two features rows; the other is on line 2",
        ),
        (FEATURES, "39.93", "mild", "f.csv, line 4: Temperature should be a number"),
    ],
)
def test_faults_are_named(table, old, new, message):
    with pytest.raises(LabkitError, match=message):
        load(**{"sales" if table is SALES else "features": text_of(table).replace(old, new)})


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (text_of(SALES[:1]), "header and no rows"),
        (text_of(SALES[1:]), "no header row"),
        (text_of(FEATURES), "swapped"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
        (text_of(SALES).encode("utf-16"), "CSV UTF-8"),
        (text_of(SALES).replace("24924", "24\xa0924").encode("cp1252"), "line 2: this is not UTF-8"),
        (zipped(**{"xl/workbook.xml": ""}), "workbook"),
        (gzip.compress(text_of(SALES).encode())[:-9], "cannot be unpacked"),
        ("Store;Dept;Date;Weekly_Sales\n1;1;19/02/2010;1.234\n", "line 2: .*decimals or thousands"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_files_that_cannot_be_read(content, message):
    with pytest.raises(LabkitError, match=f"s.csv.*{message}"):
        load(sales=content)


def test_missing_figures_are_left_out_and_counted():
    loaded = load(text_of(SALES).replace(",7,F", ",NA,F"), text_of(FEATURES).replace("3.548", ""))
    assert repr(loaded).count("1 row with no") == 2
    assert (loaded.sales.rows, loaded.features.rows, loaded.unmatched_sales) == (3, 2, 2)
    assert joins.rows(labkit.cache_join(data=loaded, threshold=0))["Max"].tolist() == [24924.5]


def test_a_clean_file_is_not_copied_and_is_checked_once(monkeypatch):
    assert load().sales.path == Path("s.csv").absolute()
    with monkeypatch.context() as patch:
        patch.delattr(rewriting, "survey")
        assert tables.load(sales="s.csv", features="f.csv").sales.rows == 4
    before = Path("s.csv").stat()
    Path("s.csv").write_text(text_of(SALES).replace(",7,F", ",x,F"), newline="")
    os.utime("s.csv", ns=(before.st_atime_ns, before.st_mtime_ns + 1000))
    with pytest.raises(LabkitError, match="line 4"):
        tables.load(sales="s.csv", features="f.csv")


def test_the_competitions_nested_zips():
    members = {
        "train.csv.zip": zipped(**{"train.csv": text_of(SALES)}),
        "in/features.csv.gz": gzip.compress(text_of(FEATURES).encode()),
        "test.csv": "Store,Dept,Date,IsHoliday\n1,1,2012-11-02,FALSE\n",
        "sampleSubmission.csv": "Id,Weekly_Sales\n1_1_2012-11-02,0\n",
        "__MACOSX/._train.csv": "\0",
    }
    Path("walmart.zip").write_bytes(zipped(**members))
    loaded = tables.load("walmart.zip")
    assert (loaded.sales.path.read_text(), loaded.features.path.read_text()) == (
        text_of(SALES),
        text_of(FEATURES),
    )


def test_files_dropped_into_the_workspace():
    Path("labkit.toml").touch()
    Path("data/archive").mkdir(parents=True)
    assert tables.current().label == "synthetic sample"
    Path("data/archive/sales data-set.csv").write_text(text_of(SALES))
    with pytest.raises(LabkitError, match="no Features table"):
        tables.current()
    Path("data/archive/Features data set.csv").write_text(text_of(FEATURES))
    assert tables.current().sales.rows == 4
    Path("data/archive/copy.csv").write_text(text_of(SALES[:3]))
    with pytest.raises(LabkitError, match="two different Sales tables"):
        tables.current()


@pytest.mark.parametrize("name", ["features-day-unpadded.csv", "features-mixed-padding.csv"])
def test_published_copies(name, shared, real_tables):
    run = labkit.cache_join(data=real_tables, features=shared / "data/retail/resaved" / name)
    assert len(joins.rows(run)) == 4562


def test_the_published_copy_that_lost_its_dates(shared, real_tables):
    with pytest.raises(LabkitError, match="line 4: 4,905 rows have no Date"):
        tables.load(real_tables, features=shared / "data/retail/resaved/features-dates-lost.csv")
