"""Works out a first `[tool.rlconform]` from what the user names. None of their code runs."""

import ast
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.libraries import setups, yaml_files

#: For an agent or an algorithm that is given no environment.
_USUAL_ENVIRONMENT = "CartPole-v1"
_FORMS = "FILE.py:NAME, package.module:NAME, FILE.yaml, an algorithm's name, or -- COMMAND"
#: The names that a module defines. A class or a function maps to its statement, all else to None.
_Names = dict[str, ast.stmt | None]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _new_name(text: str, taken: set[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_") or "mine"
    numbered = (f"{stem}_{number}" for number in range(2, len(taken) + 3))
    taken.add(name := next(name for name in (stem, *numbered) if name not in taken))
    return name


def _relative(source: str, folder: Path) -> str:
    """A path inside the project's folder is written from there, so that the project can move."""
    return source.strip().removeprefix(f"{folder}/").removeprefix("./")


def _names(module: str, folder: Path) -> _Names | None:
    """Returns None for a module that is not in the project's folder."""
    stem = module.replace(".", "/")
    inside = [f"{root}{stem}{end}" for root in ("", "src/") for end in (".py", "/__init__.py")]
    files = [
        folder / Path(n).expanduser() for n in ([module] if module.endswith(".py") else inside)
    ]
    if not (file := next(filter(Path.is_file, files), None)):
        if module.endswith(".py"):
            raise InputError(f"there is no file {files[0]}")
        return None
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file}: not valid Python: {error}") from None
    names: _Names = {}
    for node in ast.walk(tree):  # the module's own statements come first
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            names.setdefault(node.name, node)
        elif isinstance(node, ast.alias):
            names.setdefault(node.asname or node.name, None)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.setdefault(node.id, None)
    return names


def _members(cls: ast.ClassDef, names: _Names) -> Iterator[str]:
    """Its methods and its bases, with those of the bases that the same file defines earlier."""
    yield from (node.name for node in cls.body if isinstance(node, ast.FunctionDef))
    for base in map(ast.unparse, cls.bases):
        yield base.partition("[")[0]
        if isinstance(parent := names.get(base), ast.ClassDef) and parent.lineno < cls.lineno:
            yield from _members(parent, names)


def _kind(target: str, folder: Path, has_env: bool) -> str:
    """What the target is: "environment", or its key in the table of an algorithm.

    That key is "source", "agent" or "algorithm".
    """
    if yaml_files.is_yaml(target):
        file, entry = yaml_files.file_and_entry(target)
        yaml_files.load_yaml(file := folder / file.expanduser())
        if not has_env:  # the file must then name one
            name = f"{file}:{entry}" if entry else str(file)
            setups.environment({"name": name, "config": {}, "folder": str(folder)})
        return "source"
    if target.endswith(".py"):
        raise InputError(
            f"{target}: name what to take from it, as in {target}:NAME, or give the command that "
            f"trains, as in -- python {target}"
        )
    module, _, name = target.rpartition(":")
    if not module:
        if not re.fullmatch(r"[A-Z]\w*", name):
            raise InputError(f"{target!r} should be one of {_FORMS}. An environment follows --env")
        return "algorithm"
    names = _names(module, folder)
    if names is not None and not {name.partition(".")[0], "*"} & names.keys():
        hint = suggestion(name, names, list_all=False)
        raise InputError(f"{module} defines no {name!r}; {hint}")
    found = names.get(name) if names else None
    if isinstance(found, ast.FunctionDef) and not has_env:
        required = found.args.args[: len(found.args.args) - len(found.args.defaults)]
        if any(argument.arg == "env" for argument in required):
            raise InputError(f"{target} takes an environment; name one with --env")
    if not (names and isinstance(found, ast.ClassDef)):
        return "source"
    members = set(_members(found, names))
    if {"train", "act"} <= members:
        return "agent"
    if {"reset", "step"} <= members or any(m.endswith(("Env", "Wrapper")) for m in members):
        return "environment"
    if any(member.endswith("Config") for member in members):
        return "source"
    raise InputError(
        f"{target} is no config, no environment, and no agent with the methods train and act. If "
        "it inherits them from another file, name it with --agent"
    )


def _title(target: str) -> str:
    if yaml_files.is_yaml(target):
        return yaml_files.file_and_entry(target)[0].stem
    return target.rpartition(":")[2]


def _command_table(words: Sequence[str]) -> str:
    script = next((Path(word).stem for word in words if word.endswith(".py")), "train")
    line = words[0] if len(words) == 1 and not Path(words[0]).exists() else shlex.join(words)
    return (
        f"[tool.rlconform.commands.{_new_name(script, set())}]\n"
        "# Give it a seed. If it logs to TensorBoard, give it {logs} as the folder.\n"
        f"run = {_quoted(line)}\n"
    )


def first_table(
    folder: Path,
    targets: Sequence[str] = (),
    agents: Sequence[str] = (),
    environments: Sequence[str] = (),
    command: Sequence[str] = (),
    algorithm: str = "",
) -> str:
    """`algorithm` is for a source that does not say which it is for."""
    if not (targets or agents or environments or command):
        raise InputError(f"name what to check: {_FORMS}")
    targets = [_relative(target, folder) for target in targets]
    kinds = {target: _kind(target, folder, bool(environments)) for target in targets}
    kinds |= {_relative(agent, folder): "agent" for agent in agents}
    if algorithm and "source" not in kinds.values():
        raise InputError("--algorithm goes with a config or a YAML file")
    sources = [_relative(env, folder) for env in environments]
    sources += [target for target, kind in kinds.items() if kind == "environment"]
    lines, taken = ["[tool.rlconform.environments]"], set[str]()
    if not sources and {"agent", "algorithm"} & set(kinds.values()):
        sources = [_USUAL_ENVIRONMENT]
        lines.append("# Put your own environment here: a Gymnasium ID, or FILE.py:CLASS.")
    names = [_new_name(source.rpartition(":")[2], taken) for source in sources]
    lines += [f"{name} = {_quoted(source)}" for name, source in zip(names, sources, strict=True)]
    tables = ["\n".join([*lines, ""])] if sources else []
    for target, kind in kinds.items():
        if kind == "environment":
            continue
        table = f"[tool.rlconform.algorithms.{_new_name(_title(target), taken)}]\n"
        table += f"{kind} = {_quoted(target)}\n"
        if kind == "source" and algorithm:
            table += f"algorithm = {_quoted(algorithm)}\n"
        if kind == "source" and environments:
            table += f"environments = {json.dumps(names)}\n"
        tables.append(table)
    return "\n".join([*tables, *([_command_table(command)] if command else [])])
