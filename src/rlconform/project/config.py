"""Reads `[tool.rlconform]`, and says in one line what is wrong with it."""

import difflib
import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import check_table, read_toml, strings, suggestion
from rlconform.core.verdict import Facts

FORMAT = 1
#: In a command, a new folder for its logs.
LOGS = "{logs}"
_SECTIONS = ("environments", "algorithms", "commands")
_WAYS_TO_LOG = ("tune", "train")
#: A name goes into case IDs, where `-` separates two of them.
_NAME = re.compile(r"\w+")
_MENTION = re.compile(rb"(?im)^\W*tool\W+rl.?conf")


@dataclass(frozen=True)
class Environment:
    name: str
    #: A Gymnasium ID, `FILE.py:NAME` with an absolute path, or `package.module:NAME`.
    source: str
    config: Facts
    folder: Path

    def as_facts(self) -> Facts:
        return {"name": self.source, "config": self.config, "folder": str(self.folder)}


@dataclass(frozen=True)
class Training:
    """One algorithm on one environment."""

    name: str
    algorithm: str
    environment: Environment
    config: Facts
    #: Functions that take the algorithm's config and return it.
    functions: list[str]
    logs_through: str


@dataclass(frozen=True)
class Command:
    name: str
    words: list[str]
    folder: Path
    #: `runs`, `steps`, `timeout` and `compare`, as `rlconform repro` takes them.
    limits: Facts

    @property
    def logs(self) -> bool:
        return any(LOGS in word for word in self.words)


@dataclass(frozen=True)
class Project:
    environments: dict[str, Environment]
    trainings: dict[str, Training]
    commands: dict[str, Command]
    expectations: Path | None


def find_project(folder: Path) -> Path | None:
    """The nearest pyproject.toml, if it has our table or a misspelling of it."""
    files = (parent / "pyproject.toml" for parent in (folder, *folder.parents))
    if (file := next(filter(Path.is_file, files), None)) is None:
        return None
    try:
        tools = read_toml(file).get("tool")
    except InputError:  # a broken file that has nothing to do with us is not ours to report
        return file if _MENTION.search(file.read_bytes().replace(b"\0", b"")) else None
    return file if _like_ours(tools) else None


def _like_ours(tools: object) -> list[str]:
    names = list(tools) if isinstance(tools, dict) else []
    return [n for n in names if difflib.get_close_matches(n.lower(), ["rlconform"], cutoff=0.8)]


def load_project(path: Path) -> Project:
    file = (path / "pyproject.toml" if path.is_dir() else path).absolute()
    tools = read_toml(file).get("tool", {})
    for name in _like_ours(tools):
        if name != "rlconform":
            raise InputError(f"{file}: unknown table [tool.{name}]; did you mean 'rlconform'?")
    if not _like_ours(tools):
        raise InputError(f"{file}: it has no [tool.rlconform]")
    table, where, folder = tools["rlconform"], f"{file}, [tool.rlconform]", file.parent
    if isinstance(table, dict) and isinstance(v := table.get("format"), int) and v > FORMAT:
        raise InputError(f"{where}: format {v} is newer than this rlconform reads; upgrade it")
    keys = {"format": int, "expectations": str, **dict.fromkeys(_SECTIONS, dict)}
    check_table(where, table, keys)

    def entries(section: str) -> Iterator[tuple[str, str, Any, Path]]:
        for name, entry in table.get(section, {}).items():
            here = f"{file}, [tool.rlconform.{section}.{name}]"
            if not _NAME.fullmatch(name):
                raise InputError(f"{here}: a name should have only letters, digits and _")
            yield here, name, entry, folder

    environments = {e.name: e for e in (_environment(*row) for row in entries("environments"))}
    trainings = {t.name: t for row in entries("algorithms") for t in _trainings(*row, environments)}
    commands = {c.name: c for c in (_command(*row) for row in entries("commands"))}
    if not (environments or commands):
        raise InputError(f"{where}: it lists no environments and no commands, so nothing can run")
    expectations = folder / table["expectations"] if "expectations" in table else None
    return Project(environments, trainings, commands, expectations)


def _located(where: str, source: str, folder: Path) -> str:
    file, _, name = (part.strip() for part in source.rpartition(":"))
    if name.endswith(".py"):
        raise InputError(f"{where}: name what to take from the file, as in {name}:NAME")
    if not file.endswith(".py"):
        return source.strip()
    if not (path := folder / Path(file).expanduser()).is_file():
        raise InputError(f"{where}: there is no file {path}")
    return f"{path}:{name}"


def _plain(where: str, config: Facts) -> Facts:
    try:
        return json.loads(json.dumps(config))
    except TypeError:
        raise InputError(f"{where}: config holds a date or a time; put it in quotes") from None


def _environment(where: str, name: str, entry: Any, folder: Path) -> Environment:
    table: Any = {"source": entry} if isinstance(entry, str) else entry
    check_table(where, table, {"source": str, "config": dict}, required=["source"])
    config = _plain(where, table.get("config", {}))
    return Environment(name, _located(where, table["source"], folder), config, folder)


def _trainings(
    where: str, name: str, table: Any, folder: Path, environments: dict[str, Environment]
) -> Iterator[Training]:
    lists = dict.fromkeys(("environments", "functions"), list)
    check_table(where, table, {"algorithm": str, "config": dict, "logs_through": str, **lists})
    chosen = strings(f"{where}: environments", table.get("environments", list(environments)))
    if not chosen:
        raise InputError(f"{where}: it has no environment to train on")
    if (way := table.get("logs_through", "tune")) not in _WAYS_TO_LOG:
        raise InputError(f"{where}: logs_through is {way!r}; {suggestion(way, _WAYS_TO_LOG)}")
    config = _plain(where, table.get("config", {}))
    if misplaced := sorted({"env", "env_config"} & set(config)):
        raise InputError(f"{where}: {misplaced[0]} belongs under [tool.rlconform.environments]")
    named = strings(f"{where}: functions", table.get("functions", []))
    functions = [_located(where, function, folder) for function in named]
    for env in chosen:
        if env not in environments:
            raise InputError(f"{where}: no environment {env!r}; {suggestion(env, environments)}")
        algorithm = table.get("algorithm", name)
        yield Training(f"{name}-{env}", algorithm, environments[env], config, functions, way)


def _command(where: str, name: str, entry: Any, folder: Path) -> Command:
    table = dict(entry) if isinstance(entry, dict) else {"run": entry}
    if isinstance(table.get("run"), str):
        table["run"] = _split(where, table["run"])
    numbers = {"runs": 2, "steps": 1, "timeout": 1}
    keys = {"run": list, "compare": list, **dict.fromkeys(numbers, int)}
    check_table(where, table, keys, required=["run"])
    for key, least in numbers.items():
        if table.get(key, least) < least:
            raise InputError(f"{where}: {key} should be at least {least}")
    strings(f"{where}: compare", table.get("compare", []))
    return Command(name, strings(f"{where}: run", table.pop("run")), folder, table)


def _split(where: str, line: str) -> list[str]:
    try:
        words = shlex.split(line.replace("\xa0", " "))  # as pasted from a web page
    except ValueError as error:
        raise InputError(f"{where}: run cannot be split into words: {error}") from None
    if operators := sorted({"&&", "||", "|", ";", ">", ">>", "<", "&", "2>&1"} & set(words)):
        raise InputError(f"{where}: run has {operators[0]}, but no shell reads it; use a script")
    return words
