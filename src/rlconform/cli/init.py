"""Writes a first [tool.rlconform] into this folder's pyproject.toml. It never overwrites."""

import argparse
import codecs
import json
import tomllib
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.core.tables import read_toml
from rlconform.core.text import read_text
from rlconform.project.config import has_our_table, project_in
from rlconform.project.first_table import first_table

_BYTE_ORDERS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--env", action="append", default=[], metavar="ID|FILE.py:CLASS", help="an environment")
    add("--agent", action="append", default=[], metavar="FILE.py:CLASS", help="a class of your own")
    add("--algorithm", default="", metavar="NAME", help="for a source that does not say")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "rlconform init [WHAT ...] [options] [-- COMMAND]"
    _add_options(parser)
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="WHAT",
        help="a config, a function that makes a config or a model, or an agent class, each as "
        "FILE.py:NAME or package.module:NAME; FILE.yaml:ENTRY; or an algorithm, such as SB3_PPO",
    )


def _table(options: argparse.Namespace, folder: Path) -> str:
    """argparse drops `--`, so the words before it are parsed in a second step."""
    end = [*options.words, "--"].index("--")
    parser = argparse.ArgumentParser(prog="rlconform init")
    _add_options(parser)
    parser.add_argument("targets", nargs="*", metavar="WHAT")
    parser.parse_intermixed_args(options.words[:end], options)
    command = options.words[end + 1 :]
    return first_table(
        folder, options.targets, options.agent, options.env, command, options.algorithm
    )


def _as_appended(old: bytes, table: str) -> bytes:
    """With the file's own encoding and line endings, after an empty line."""
    encoding = _BYTE_ORDERS.get(old[:2]) or json.detect_encoding(old).removesuffix("-sig")
    text = old.decode(encoding)
    gap = "" if not text.strip("\ufeff") else "\n" if text.endswith("\n") else "\n\n"
    return (gap + table).replace("\n", "\r\n" if "\r\n" in text else "\n").encode(encoding)


def run(options: argparse.Namespace) -> int:
    file = Path("pyproject.toml").absolute()
    if (exists := file.exists()) and has_our_table(read_toml(file)):
        raise InputError(f"{file} has [tool.rlconform] already, and stays as it is")
    table = _table(options, file.parent)
    try:
        project_in(tomllib.loads(f"{read_text(file) if exists else ''}\n{table}"), file)
        added = _as_appended(file.read_bytes() if exists else b"", table)
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{file} cannot take the table, and stays as it is: {error}") from None
    with file.open("ab" if exists else "xb") as opened:
        opened.write(added)
    print(f"{'Added to' if exists else 'Wrote'} {file.name}:\n\n{table}\nNow run: rlconform check")
    return 0
