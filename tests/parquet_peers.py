"""Parquet from pyarrow and DuckDB reads correctly here, and ours there. `.ci/run` runs this."""

import json
import subprocess
import sys
import tempfile
import unittest
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

BINARY = sys.argv.pop(1)


def convert(*arguments):
    output = subprocess.check_output([BINARY, "run", "convert", *arguments])
    return [json.loads(line, parse_float=Decimal) for line in output.splitlines()]


class Peers(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "a.parquet"

    def test_from_pyarrow(self):
        columns = {
            "city": pa.array(["Köln", None]).dictionary_encode(),
            "price": pa.array([Decimal("12345678901234567890.12"), None], pa.decimal128(30, 2)),
            "at": pa.array([datetime(2024, 3, 25, 10, tzinfo=UTC), None], pa.timestamp("us", "Europe/Berlin")),
            "local": pa.array([datetime(2024, 3, 25, 10, 0, 0, 5000), None], pa.timestamp("ns")),
            "day": [date(2024, 3, 25), None],
            "in": [{"list": [1, None], "text": "a"}, None],
            "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.uint64())),
            "ratio": [0.1, float("inf")],
        }
        first = {"city": "Köln", "price": Decimal("12345678901234567890.12"), "at": "2024-03-25T10:00:00Z"}
        first |= {"local": "2024-03-25T10:00:00.005", "day": "2024-03-25", "in": {"list": [1, None], "text": "a"}}
        right = [first | {"map": {"k": 1}, "ratio": Decimal("0.1")}, dict.fromkeys(first) | {"map": {}, "ratio": "inf"}]
        for compression in ("snappy", "zstd", "gzip", "brotli", "lz4"):
            pq.write_table(pa.concat_tables([pa.table(columns)] * 3000), self.path, 1000, compression=compression)
            self.assertTrue(convert(self.path, "--processes", "2") == right * 3000, compression)

    def test_from_duckdb(self):
        duckdb.sql(f"""
            copy (
                select i, (i / 4)::decimal(9, 2) price, if(i = 1, null, 'x')::enum('x') tag, [{{'n': i}}] items,
                    timestamp '2024-03-25 10:00:00' + to_days(i::int) "at"
                from range(2) t(i)
            ) to '{self.path}'""")
        right = [
            {"i": 0, "price": Decimal("0.00"), "tag": "x", "items": [{"n": 0}], "at": "2024-03-25T10:00:00"},
            {"i": 1, "price": Decimal("0.25"), "tag": None, "items": [{"n": 1}], "at": "2024-03-26T10:00:00"},
        ]
        self.assertEqual(convert(self.path), right)

    def test_to_both(self):
        records = [
            {"n": n, "big": 2**63 + n, "x": n / 3, "text": None if n < 9000 else "é", "in": {"list": [n, None]}}
            for n in range(10_000)
        ]
        source = self.path.with_suffix(".jsonl")
        source.write_text("".join(json.dumps(record) + "\n" for record in records))
        convert(source, "--output", self.path)
        self.assertTrue(pq.read_table(self.path).to_pylist() == records)
        self.assertTrue(duckdb.sql(f"from '{self.path}'").fetchall() == [tuple(row.values()) for row in records])


if __name__ == "__main__":
    unittest.main()
