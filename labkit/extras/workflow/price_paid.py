"""Synthetic house sales in the layout of HM Land Registry's Price Paid data, and the answer without Hive."""

import csv
import io
import random
import re
import uuid
from pathlib import Path

from labkit import workspace
from labkit.errors import LabkitError
from labkit.files import write_text

COLUMNS = (
    *("id", "price", "sold", "postcode", "kind", "is_new", "tenure", "house", "flat"),
    *("street", "locality", "town_city", "district", "county", "category", "status"),
)
_PLACES = (
    ("LEEDS", "LEEDS", "WEST YORKSHIRE"),
    ("OTLEY", "LEEDS", "WEST YORKSHIRE"),
    ("TRURO", "CARRICK", "CORNWALL"),
    ("LONDON", "CAMDEN", "GREATER LONDON"),
    ("LONDON", "HACKNEY", "GREATER LONDON"),
    ("HULL", "KINGSTON UPON HULL, CITY OF", "HUMBERSIDE"),
)

TopPrice = tuple[int, str, str, str, str]
"""max_price, month, town_city, district, county"""


def sample(rows: int = 2000, seed: int = 1995) -> Path:
    """16 quoted columns and no header. Some addresses have a comma in them, as real ones do."""
    chance, text = random.Random(seed), io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    for _ in range(rows):
        house = f"{'THE OLD MILL, ' * (chance.random() < 0.05)}{chance.randint(1, 120)}"
        sold = f"1995-{chance.randint(1, 12):02}-{chance.randint(1, 28):02} 00:00"
        identifier = f"{{{uuid.UUID(int=chance.getrandbits(128))}}}".upper()
        price = 250 * chance.randint(10, 30) * chance.randint(8, 40)
        writer.writerow(
            [
                identifier,
                price,
                sold,
                "",
                chance.choice("DSTF"),
                "N",
                "F",
                house,
                "",
                "HIGH STREET",
                "",
                *chance.choice(_PLACES),
                "A",
                "A",
            ]
        )
    path = workspace.current().state / "workflow" / "synthetic-price-paid.csv"
    write_text(path, text.getvalue())
    return path


def top_prices(path: Path) -> list[TopPrice]:
    """The top price for each month and place, by the csv module. A file in another layout is refused."""
    best: dict[tuple[str, str, str, str], int] = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(file)
        for row in filter(None, reader):
            if len(row) != len(COLUMNS) or not re.fullmatch(r"\d+ \d{4}-\d\d-\d\d.*", f"{row[1]} {row[2]}"):
                raise LabkitError(
                    f"{path.name}, line {reader.line_num}: a row has 16 columns, "
                    "with the price second and a yyyy-mm-dd date third, and there is no header."
                )
            place = (row[2][:7], row[11], row[12], row[13])
            best[place] = max(best.get(place, 0), int(row[1]))
    return sorted(((price, *place) for place, price in best.items()), key=lambda row: row[1:])
