"""Times `evalstand dataset summary`, which reads every row as a case, on Parquet files of growing size.

Usage: python bench/parquet_rows.py [ROWS]
"""

import json
import sys

from support.folder import Folder, print_header, print_row

# In a process of its own, because a child's peak memory starts at its parent's.
WRITE = """
import sys, pyarrow, pyarrow.parquet
rows = range(int(sys.argv[1]))
table = pyarrow.table({
    "id": [f"q{n}" for n in rows],
    "question": [f"How long may I return the shoes of order {n}, if I have worn them?" for n in rows],
    "answer": [f"Within {n % 90} days." for n in rows],
    "category": [f"topic {n % 20}" for n in rows],
})
pyarrow.parquet.write_table(table, "cases.parquet", compression=sys.argv[2])
"""


def main(most: int) -> None:
    print_header("Parquet", "Rows", "Seconds", "Peak MB")
    for compression, rows in [("snappy", most // 10), ("snappy", most), ("zstd", most), ("gzip", most)]:
        with Folder() as folder:
            folder.time(sys.executable, "-c", WRITE, rows, compression)
            runs = [
                folder.time("evalstand", "dataset", "summary", "cases.parquet", "--output=json")
                for _ in range(3)
            ]
            median = sorted(runs, key=lambda it: it.seconds)[1]
            assert json.loads(median.printed)["total"] == rows, median.printed
            print_row(compression, f"{rows:,}", median.seconds, round(median.megabytes))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
