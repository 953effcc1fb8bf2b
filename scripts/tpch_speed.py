#!/usr/bin/env python3
"""Times the table commands beside DuckDB, and compares their answers.

FOLDER has TPC-H's lineitem.parquet and part.parquet, at any scale. A packed copy and a partitioned one are
added to it. DuckDB comes from PyPI.
"""

import argparse
import csv
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from tpch import REVENUE, SENNIT, queries

COLUMNS = "l_partkey,l_quantity,l_extendedprice,l_discount,l_tax,l_returnflag,l_linestatus,l_shipdate"
TOTALS = {
    "1": f"l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum({REVENUE}),"
    f" sum({REVENUE} * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)",
    "6": "sum(l_extendedprice * l_discount)",
    "14": f"sum(case when p_type like 'PROMO%' then {REVENUE} else 0 end) as promo, sum({REVENUE}) as total,"
    " 100 * (promo / total)",
    "key": "sum(l_extendedprice)",
    "text": "count(*)",
    "by text": "l_comment, count(*)",
    "partition": "sum(l_extendedprice)",
}
CASES = {
    "key": ["--where=l_orderkey = 3000001", "--sum=l_extendedprice"],
    "text": ["--where=l_comment = 'carefully final'", "--count"],
    "by text": ["--where=l_partkey = 77", "--by=l_comment", "--count"],
    "partition": ["--where=month = 199509", "--sum=l_extendedprice"],
}
# Of the columns that queries 1 and 6 read, only the price has more than 12 bits. These do the rest of their work.
WITHOUT_PRICE = {1: ["--sum=l_quantity, 1 - l_discount, 1 + l_tax", "--count"], 6: ["--sum=l_discount"]}
WHOLE_PROCESS = "import csv, sys, duckdb; csv.writer(sys.stdout).writerows(duckdb.execute(sys.argv[1]).fetchall())"


def option(options: list[str], name: str) -> str | None:
    return next((text.removeprefix(f"--{name}=") for text in options if text.startswith(f"--{name}=")), None)


def sql(name: str, options: list[str], lineitem: str, part: str) -> str:
    join = f" join {part} on {option(options, 'on')}" if option(options, "on") else ""
    by = f" group by {option(options, 'by')} order by all" if option(options, "by") else ""
    return f"select {TOTALS[name]} from {lineitem}{join} where {option(options, 'where')}{by}"


def run(*command: str | Path) -> list[str]:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def cells(lines: list[str]) -> list[str]:
    return [cell for row in csv.reader(lines) for cell in row]


def require_equal(name: str, ours: list[str], theirs: list[str]) -> None:
    """DuckDB's means and ratios are rounded more than once."""
    if not all(a == b or math.isclose(float(a), float(b), rel_tol=1e-14) for a, b in zip(ours, theirs, strict=True)):
        sys.exit(f"{name}: the answers differ: {ours} and {theirs}")


def median_time(work: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def report(work: str, ours: float, peer: str, theirs: float, remark: str = "") -> None:
    print(f"{work:30} {ours * 1e3:9.2f} ms, {peer} {theirs * 1e3:9.2f} ms: {theirs / ours:6.2f} {remark}", flush=True)


def resident(table: Path, device: str, options: list[str], runs: int) -> tuple[float, list[str]]:
    """The time of each query after the first, and its answer. Queries are sent ten at a time."""
    others = [text for text in options if not text.startswith("--where=")]
    command: list[str | Path] = [SENNIT, "reduce", table, "--device", device, "--queries", "-", *others]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(count: int) -> list[str]:
            assert process.stdin and process.stdout
            print(f"{option(options, 'where')}\n" * count, file=process.stdin, flush=True)
            for _ in range(count):
                lines = list(iter(lambda: process.stdout.readline().strip(), ""))  # type: ignore[union-attr]
            return cells(lines[1:])

        answer = ask(1)
        return median_time(lambda: ask(10), runs) / 10, answer


def time_resident(folder: Path, devices: list[str], runs: int) -> None:
    database = duckdb.connect()
    database.execute(f"create table lineitem as select {COLUMNS} from '{folder}/lineitem.parquet'")
    database.execute(f"create table part as select p_partkey, p_type from '{folder}/part.parquet'")
    for query, options in queries(folder).items():

        def ask(text: str = sql(str(query), options, "lineitem", "part")) -> list[str]:
            return [str(cell) for row in database.execute(text).fetchall() for cell in row]

        expected, theirs = ask(), median_time(ask, runs)
        for device in devices:
            ours, answer = resident(folder / "lineitem.sennit", device, options, runs)
            require_equal(f"query {query} on {device}", answer, expected)
            report(f"{query}, resident, {device}", ours, "DuckDB", theirs)
            if query == 14:
                continue
            rough, bounds = resident(folder / "lineitem.sennit", device, [*options, "--approx", "--bits=12"], runs)
            exact, ends = ([float(cell) for cell in row if not cell.isalpha()] for row in (answer, bounds))
            error = max(abs(end / exact[place // 2] - 1) for place, end in enumerate(ends))
            report(f"{query}, bounds, {device}", rough, " exact", ours, f"within {error:.3%}")
            rest = [text for text in options if text.startswith(("--where=", "--by="))] + WITHOUT_PRICE[query]
            least, _ = resident(folder / "lineitem.sennit", device, rest, runs)
            report(f"{query}, without the price, {device}", least, " exact", ours)


def time_processes(folder: Path, runs: int) -> None:
    for name, options in ({str(query): options for query, options in queries(folder).items()} | CASES).items():
        table = folder / ("months" if name == "partition" else "lineitem.parquet")
        files = f"'{table}/*/*.parquet'" if table.is_dir() else f"'{table}'"

        def ours(arguments: tuple[str | Path, ...] = (table, *options)) -> list[str]:
            return cells(run(SENNIT, "reduce", *arguments)[1:])

        def theirs(text: str = sql(name, options, files, f"'{folder}/part.parquet'")) -> list[str]:
            return cells(run(sys.executable, "-c", WHOLE_PROCESS, text))

        require_equal(name, ours(), theirs())
        report(f"{name}, whole process", median_time(ours, runs), "DuckDB", median_time(theirs, runs))


def prepare(folder: Path) -> None:
    if not (folder / "lineitem.sennit").exists():
        run(SENNIT, "pack", folder / "lineitem.parquet", "--columns", COLUMNS, "--out", folder / "lineitem.sennit")
    if not (folder / "months").exists():
        duckdb.execute(
            "copy (select l_extendedprice, 100 * year(l_shipdate) + month(l_shipdate) as month"
            f" from '{folder}/lineitem.parquet') to '{folder}/months' (format parquet, partition_by month)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--resident", metavar="DEVICE", nargs="+", help="time queries on a table that is loaded")
    parser.add_argument("--processes", action="store_true", help="time whole processes, from Parquet")
    parser.add_argument("--runs", type=int, default=3, help="each time is the median of so many")
    arguments = parser.parse_args()
    prepare(arguments.folder)
    if arguments.resident:
        time_resident(arguments.folder, arguments.resident, arguments.runs)
    if arguments.processes:
        time_processes(arguments.folder, arguments.runs)


if __name__ == "__main__":
    main()
