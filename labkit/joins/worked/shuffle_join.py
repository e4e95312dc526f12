"""Exercise 6.1: join Sales and Features in the reducer."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from mrjob.job import MRJob


class ShuffleJoin(MRJob):
    def configure_args(self) -> None:
        super().configure_args()
        self.add_passthru_arg("--threshold", type=float, default=3.0)

    def mapper(self, _: None, line: str) -> Iterator[tuple[Any, Any]]:
        fields = line.split(",")
        if fields[0] == "Store":
            return
        if len(fields) == 5:
            yield (fields[0], fields[2]), ("sales", float(fields[3]))
        else:
            yield (fields[0], fields[1]), ("features", float(fields[3]))

    def reducer(self, store_date: list[str], tagged_values: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
        fuel_price = None
        amounts = []
        for table, number in tagged_values:
            if table == "sales":
                amounts.append(number)
            else:
                fuel_price = number
        if amounts and fuel_price is not None and fuel_price > self.options.threshold:
            yield store_date, (min(amounts), fmean(amounts), max(amounts))


if __name__ == "__main__":
    ShuffleJoin.run()
