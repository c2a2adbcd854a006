"""Reads `[tool.rlconform]`, and says in one line what is wrong with it."""

import difflib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.tables import read_toml, suggestion, validated
from rlconform.probe.protocol import EnvRequest, Settings
from rlconform.questions.audit.outcome import KINDS
from rlconform.questions.models.layouts import parse_layouts

FORMAT = 1
#: In a command, this stands for a new folder that takes its logs.
LOGS = "{logs}"
PROJECT_CASES = paths.PROJECT_CASES
_YAML = (".yaml", ".yml")
_YAML_ENTRY = re.compile(r"(?i)(.*\.ya?ml)\s*:\s*(.*)")
_WAYS_TO_LOG = ("tune", "train")
#: A name goes into case IDs, where `-` separates two of them.
_NAME = re.compile(r"\w+")
_CLASS = re.compile(r"(.*\.py|[\w.]+):[\w.]+")
_MENTION = re.compile(rb"(?im)^\W*tool\W+rl.?conf")


class _Top(TypedDict, total=False):
    format: int
    expectations: str
    plugins: list[str]
    imports: list[str]
    environments: Settings
    algorithms: Settings
    commands: Settings


class _EnvironmentTable(TypedDict):
    source: str
    config: NotRequired[Settings]
    layouts: NotRequired[Settings]


class _AlgorithmTable(TypedDict, total=False):
    algorithm: str
    agent: str
    source: str
    layouts: Settings
    environments: list[str]
    config: Settings
    functions: list[str]
    logs_through: str


class Limits(TypedDict, total=False):
    """As `rlconform repro` takes them."""

    runs: int
    steps: int
    timeout: int
    compare: list[str]


class _CommandTable(Limits):
    run: list[str]
    allow: NotRequired[list[str]]


@dataclass(frozen=True)
class Environment:
    name: str
    #: A registered name, `FILE.py:NAME` with an absolute path, `package.module:NAME`, or the
    #: `source` of an algorithm.
    source: str
    config: Settings
    folder: Path
    #: Modules to import first, for the names that they register.
    imports: Sequence[str] = ()
    layouts: dict[str, str] = field(default_factory=dict)

    def as_facts(self) -> EnvRequest:
        facts: EnvRequest = {"name": self.source, "config": self.config, "folder": str(self.folder)}
        return facts | {"imports": list(self.imports), "layouts": self.layouts}


@dataclass(frozen=True)
class Training:
    """One algorithm on one environment."""

    name: str
    algorithm: str
    environment: Environment
    config: Settings
    #: Functions that take the algorithm's config and return it.
    functions: list[str]
    logs_through: str
    #: The team's own config. If this is the environment's `source` too, the training runs on the
    #: environment that the config itself sets.
    source: str = ""
    layouts: dict[str, str] = field(default_factory=dict)
    #: The user's own class. `config` then has the keywords of its constructor.
    agent: str = ""


@dataclass(frozen=True)
class Command:
    name: str
    words: list[str]
    folder: Path
    limits: Limits
    #: The kinds of finding that the audit waives.
    allow: Sequence[str] = ()

    @property
    def logs(self) -> bool:
        return any(LOGS in word for word in self.words)


@dataclass(frozen=True)
class Project:
    environments: dict[str, Environment]
    trainings: dict[str, Training]
    commands: dict[str, Command]
    expectations: Path | None
    #: Files with rlconform's pytest hooks.
    plugins: tuple[Path, ...] = ()

    @property
    def algorithms(self) -> dict[str, Training]:
        """The trainings that a library runs."""
        return {name: training for name, training in self.trainings.items() if not training.agent}

    @property
    def agents(self) -> dict[str, Training]:
        return {name: training for name, training in self.trainings.items() if training.agent}


def find_project(folder: Path) -> Path | None:
    """The nearest pyproject.toml, if it has our table or a misspelling of it."""
    files = (parent / "pyproject.toml" for parent in (folder, *folder.parents))
    if (file := next(filter(Path.is_file, files), None)) is None:
        return None
    try:
        document = read_toml(file)
    except InputError:  # a broken file that has nothing to do with us is not ours to report
        return file if _MENTION.search(file.read_bytes().replace(b"\0", b"")) else None
    return file if has_our_table(document) else None


def _like_ours(tools: object) -> list[str]:
    """The names under [tool] that are "rlconform" or look like a misspelling of it."""
    names = list(tools) if isinstance(tools, dict) else []
    return [n for n in names if difflib.get_close_matches(n.lower(), ["rlconform"], cutoff=0.8)]


def load_project(path: Path) -> Project:
    file = (path / "pyproject.toml" if path.is_dir() else path).absolute()
    return project_in(read_toml(file), file)


def has_our_table(document: dict[str, Any]) -> bool:
    """A misspelling of it counts too."""
    return bool(_like_ours(document.get("tool")))


def project_in(document: dict[str, Any], file: Path) -> Project:
    """`document` is what `file` holds, or will hold."""
    tools = document.get("tool", {})
    if not has_our_table(document):
        raise InputError(f"{file}: it has no [tool.rlconform]")
    for name in _like_ours(tools):
        if name != "rlconform":
            raise InputError(f"{file}: unknown table [tool.{name}]; did you mean 'rlconform'?")
    table, where, folder = tools["rlconform"], f"{file}, [tool.rlconform]", file.parent
    if isinstance(table, dict) and isinstance(v := table.get("format"), int) and v > FORMAT:
        raise InputError(f"{where}: format {v} is newer than this rlconform reads; upgrade it")
    top = validated(where, table, _Top)

    def entries(section: str) -> Iterator[tuple[str, str, Any, Path]]:
        for name, entry in table.get(section, {}).items():
            here = f"{file}, [tool.rlconform.{section}.{name}]"
            if not _NAME.fullmatch(name):
                raise InputError(f"{here}: a name should have only letters, digits and _")
            yield here, name, entry, folder

    imports = [_located_module(where, name, folder) for name in top.get("imports", ())]
    listed = {e.name: e for e in (_environment(*row, imports) for row in entries("environments"))}
    rows = entries("algorithms")
    trainings = {t.name: t for row in rows for t in _trainings(*row, listed, imports)}
    environments = listed | {t.environment.name: t.environment for t in trainings.values()}
    commands = {c.name: c for c in (_command(*row) for row in entries("commands"))}
    plugins = tuple(folder / name for name in top.get("plugins", ()))
    if not (environments or commands or plugins):
        raise InputError(f"{where}: it lists no environments and no commands, so nothing can run")
    expectations = folder / top["expectations"] if "expectations" in top else None
    return Project(environments, trainings, commands, expectations, plugins)


def _located_module(where: str, name: str, folder: Path) -> str:
    if not name.strip().lower().endswith((".py", *_YAML)):
        return name.strip()
    if not (path := folder / Path(name.strip()).expanduser()).is_file():
        raise InputError(f"{where}: there is no file {path}")
    return str(path)


def _located(where: str, source: str, folder: Path) -> str:
    """The source, with an absolute path for the file that it names, if it names one."""
    if entry := _YAML_ENTRY.fullmatch(source.strip()):  # an environment's ID may have a colon
        return f"{_located_module(where, entry[1], folder)}:{entry[2]}"
    file, _, name = (part.strip() for part in source.rpartition(":"))
    if name.endswith(".py"):
        raise InputError(f"{where}: name what to take from the file, as in {name}:NAME")
    if name.lower().endswith(_YAML):
        return _located_module(where, source, folder)
    if not file.lower().endswith(".py"):
        return source.strip()
    return f"{_located_module(where, file, folder)}:{name}"


def _as_json(where: str, config: Settings) -> Settings:
    try:
        return json.loads(json.dumps(config))
    except TypeError:
        raise InputError(f"{where}: config holds a date or a time; put it in quotes") from None


def _as_table(entry: object) -> object:
    """A string is short for a table with only that source."""
    return {"source": entry} if isinstance(entry, str) else entry


def _environment(
    where: str, name: str, entry: Any, folder: Path, imports: list[str]
) -> Environment:
    table = validated(where, _as_table(entry), _EnvironmentTable)
    source = _located(where, table["source"], folder)
    config = _as_json(where, table.get("config", {}))
    layouts = parse_layouts(where, table.get("layouts", {}))
    return Environment(name, source, config, folder, imports, layouts)


def _agent(where: str, table: _AlgorithmTable, folder: Path) -> str:
    if unused := sorted(table.keys() - {"agent", "environments", "config"}):
        raise InputError(f"{where}: {unused[0]} is for a library's algorithm, and not for an agent")
    if not _CLASS.fullmatch(agent := _located(where, table["agent"], folder)):
        forms = "FILE.py:CLASS or package.module:CLASS"
        raise InputError(f"{where}: agent is {table['agent']!r}, but should be {forms}")
    return agent


def _trainings(
    where: str,
    name: str,
    entry: Any,
    folder: Path,
    environments: dict[str, Environment],
    imports: list[str],
) -> Iterator[Training]:
    table = validated(where, _as_table(entry), _AlgorithmTable)
    if (way := table.get("logs_through", "tune")) not in _WAYS_TO_LOG:
        raise InputError(f"{where}: logs_through is {way!r}; {suggestion(way, _WAYS_TO_LOG)}")
    config = _as_json(where, table.get("config", {}))
    if misplaced := sorted({"env", "env_config"} & set(config)):
        raise InputError(f"{where}: {misplaced[0]} belongs under [tool.rlconform.environments]")
    for key in config.keys() & {"module", "module_class"}:
        config[key] = _located(where, str(config[key]), folder)
    functions = [_located(where, function, folder) for function in table.get("functions", [])]
    layouts = parse_layouts(where, table.get("layouts", {}))
    source = _located(where, table["source"], folder) if "source" in table else ""
    if "source" in table and ":" not in source and not source.lower().endswith(_YAML):
        forms = "package.module:NAME, FILE.py:NAME or FILE.yaml"
        raise InputError(f"{where}: source is {source!r}, but should be {forms}")
    agent = _agent(where, table, folder) if "agent" in table else ""

    def on(case: str, environment: Environment) -> Training:
        stated = environment.layouts | layouts
        algorithm = table.get("algorithm", name)
        return Training(case, algorithm, environment, config, functions, way, source, stated, agent)

    if source and "environments" not in table:
        environment_name = f"{name}-own" if name in environments else name
        yield on(name, Environment(environment_name, source, {}, folder, imports, layouts))
        return
    if not (chosen := table.get("environments", list(environments))):
        raise InputError(f"{where}: it has no environment to train on")
    for env in chosen:
        if env not in environments:
            raise InputError(f"{where}: no environment {env!r}; {suggestion(env, environments)}")
        yield on(f"{name}-{env}", environments[env])


def _command(where: str, name: str, entry: Any, folder: Path) -> Command:
    table = dict(entry) if isinstance(entry, dict) else {"run": entry}
    if isinstance(table.get("run"), str):
        table["run"] = _split(where, table["run"])
    words = validated(where, table, _CommandTable)["run"]
    for key, least in {"runs": 2, "steps": 1, "timeout": 1}.items():
        if table.get(key, least) < least:
            raise InputError(f"{where}: {key} should be at least {least}")
    del table["run"]
    allow = table.pop("allow", ())
    for kind in allow:
        if kind not in KINDS:
            raise InputError(f"{where}: allow has {kind!r}; {suggestion(kind, KINDS)}")
    return Command(name, words, folder, cast(Limits, table), allow)


def _split(where: str, line: str) -> list[str]:
    try:
        words = shlex.split(line.replace("\xa0", " "))  # as pasted from a web page
    except ValueError as error:
        raise InputError(f"{where}: run cannot be split into words: {error}") from None
    if operators := sorted({"&&", "||", "|", ";", ">", ">>", "<", "&", "2>&1"} & set(words)):
        raise InputError(f"{where}: run has {operators[0]}, but no shell reads it; use a script")
    return words
