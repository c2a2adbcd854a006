"""Reads an entry of RL Baselines3 Zoo's YAML files, with the meaning that the Zoo gives it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.libraries import yaml_files
from rlconform.libraries.sb3.zoo_strings import located_name, parsed
from rlconform.libraries.setups import Asked
from rlconform.probe.protocol import EnvRequest, Settings

#: sb3-contrib's algorithms, each with the one whose budget it takes.
CONTRIBUTED = {
    "CrossQ": "SAC",
    "MaskablePPO": "MaskablePPO",
    "QRDQN": "DQN",
    "RecurrentPPO": "RecurrentPPO",
    "TQC": "SAC",
    "TRPO": "PPO",
}
#: By the names of the Zoo's files, and of the classes.
_ALGORITHMS = {"ppo_lstm": "RecurrentPPO", "maskable_ppo": "MaskablePPO"} | {
    name.lower(): name for name in ("A2C", "ARS", "DDPG", "DQN", "PPO", "SAC", "TD3", *CONTRIBUTED)
}
_IN_FILE_NAME = re.compile(rf"(?<![a-z0-9])({'|'.join(_ALGORITHMS)})(?![a-z0-9])")
#: These entries serve the environments that have none of their own.
_SHARED = ("default", "atari")
_ATARI = re.compile(r"ALE/|(NoFrameskip|Deterministic)-v\d+$")
_EVALUATED = ("policy_kwargs", "replay_buffer_class", "replay_buffer_kwargs", "normalize")
_SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf", "delta_std")
_LINEAR = re.compile(r"lin_((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)")
_NOISES = {"normal": "NormalActionNoise", "ornstein-uhlenbeck": "OrnsteinUhlenbeckActionNoise"}
_LEFT_OUT = ("callback", "monitor_kwargs")
_MAKE_ENV = "rlconform_probe.sb3.zoo:make_env"


@dataclass(frozen=True)
class Entry:
    #: How an error names it.
    where: str
    #: The ID of its environment. It is empty for a shared entry.
    env: str
    env_kwargs: Settings
    #: Each class, with its arguments.
    env_wrappers: list[Any]
    #: Settings like those of a project's `config`. A schedule stands here as its first value.
    settings: Settings
    #: What only an entry can say: schedules, `noise` and `vec_env_wrapper`.
    extras: Settings
    notes: list[str]


def is_zoo(source: str) -> bool:
    if not yaml_files.is_yaml(source):
        return False
    return yaml_files.is_zoo_document(yaml_files.load_yaml(yaml_files.file_and_entry(source)[0]))


def algorithm_of(source: str, given: str) -> tuple[str, list[str]]:
    """The algorithm's class, and a note where the file's name and `given` disagree.

    `given` may be just the name of a project's table, so it needs its prefix to overrule the file.
    """
    file = yaml_files.file_and_entry(source)[0]
    stated = _ALGORITHMS.get(given.lower().removeprefix("sb3_"))
    found = {_ALGORITHMS[word] for word in _IN_FILE_NAME.findall(file.stem.lower())}
    named = found.pop() if len(found) == 1 else None
    if stated and (given.lower().startswith("sb3_") or not named):
        return stated, []
    if not named:
        raise InputError(
            f"{file}: its name does not say which algorithm it is for; name it like ppo.yml, or "
            'set algorithm, as in algorithm = "SB3_PPO"'
        )
    note = f'it ran as {named}, after its file; for {stated}, set algorithm = "SB3_{stated}"'
    return named, [note] if stated not in (None, named) else []


def _chosen(file: Path, entries: dict[str, Any], wanted: str) -> str:
    own = [name for name in entries if name not in _SHARED] or list(entries)
    if not wanted and len(own) > 1:
        raise InputError(f"{file}: it has {len(own)} entries; name one, as in {file.name}:{own[0]}")
    if not wanted:
        return own[0]
    shared = "atari" if _ATARI.search(wanted) else "default"
    for name in (wanted, wanted.rpartition(":")[2], *([] if wanted in _SHARED else [shared])):
        if name in entries:
            return name
    raise InputError(f"{file}: there is no entry {wanted!r}; {suggestion(wanted, entries)}")


def _wrappers(where: str, given: Any) -> list[Any]:
    wrappers = []
    for each in given if isinstance(given, list) else [given] if given else []:
        table: Settings = each if each and isinstance(each, dict) else {str(each): {}}
        (name, arguments), *others = table.items()
        if others or not isinstance(arguments or {}, dict):
            raise InputError(
                f"{where}: the arguments of {name} should be a table, indented below it"
            )
        wrappers.append([{"find": located_name(where, name)}, arguments or {}])
    return wrappers


def _take_extras(where: str, settings: Settings) -> Settings:
    extras: Settings = {}
    for key in _SCHEDULES:
        if isinstance(text := settings.get(key), str):
            if not (linear := _LINEAR.fullmatch(text.strip())):
                wanted = "a number, or a schedule such as lin_0.001"
                raise InputError(f"{where}: {key} is {text!r}, but should be {wanted}")
            settings[key] = float(linear[1])
            extras[key] = {"linear": settings[key]}
    kind, spread = settings.pop("noise_type", None), settings.pop("noise_std", None)
    if kind is not None:
        if not (noise := next((c for name, c in _NOISES.items() if name in str(kind)), None)):
            raise InputError(f"{where}: noise_type is {kind!r}; {suggestion(str(kind), _NOISES)}")
        if not isinstance(spread, int | float | list):
            raise InputError(f"{where}: noise_std is {spread!r}, but should be a number")
        extras["noise"] = [{"find": f"stable_baselines3.common.noise:{noise}"}, spread]
    if wrappers := _wrappers(f"{where}: vec_env_wrapper", settings.pop("vec_env_wrapper", None)):
        extras["vec_env_wrapper"] = wrappers
    return extras


def read_entry(source: str, env: EnvRequest | None = None) -> Entry:
    """Where `source` names no entry, it is that of `env`."""
    file, wanted = yaml_files.file_and_entry(source)
    if not yaml_files.is_zoo_document(document := yaml_files.load_yaml(file)):
        raise InputError(
            f"{file}: it has no entry of the Zoo's, a table with policy or n_timesteps"
        )
    entries = {str(name): table for name, table in document.items() if isinstance(table, dict)}
    wanted = wanted or (env["name"] if env else "")
    name, notes = _chosen(file, entries, wanted), []
    if wanted and name in _SHARED and wanted != name:
        notes.append(f"{file.name} has no entry {wanted}, so its entry {name} was taken")
    where, settings = f"{file}, {name}", yaml_files.as_json(file, entries[name], notes)
    if "model_class" in settings:
        raise InputError(
            f"{where}: model_class is for the HER of Stable-Baselines3 1.0; put the entry in that "
            "algorithm's file, with replay_buffer_class: HerReplayBuffer"
        )
    for key in _EVALUATED:
        if isinstance(settings.get(key), str):
            settings[key] = parsed(f"{where}: {key}", settings[key])
    if "." in str(settings.get("policy")):
        settings["policy"] = {"find": located_name(f"{where}: policy", settings["policy"])}
    if settings.get("normalize") not in (None, False):  # the Zoo saves them beside the model
        settings.setdefault("save_vecnormalize", True)
    notes += [f"its {key} is left out" for key in _LEFT_OUT if settings.pop(key, None)]
    if not isinstance(env_kwargs := settings.pop("env_kwargs", None) or {}, dict):
        raise InputError(f"{where}: env_kwargs is {env_kwargs!r}, but should be a table")
    wrappers = _wrappers(f"{where}: env_wrapper", settings.pop("env_wrapper", None))
    extras, env_id = _take_extras(where, settings), wanted or name
    env_id = "" if env_id in _SHARED else env_id
    return Entry(where, env_id, env_kwargs, wrappers, settings, extras, notes)


def _wrapped(entry: Entry, env: EnvRequest) -> EnvRequest:
    if not env["name"]:
        raise InputError(
            f"{entry.where} names no environment; list one under environments, or give --env"
        )
    config = {"name": env["name"], "arguments": entry.env_kwargs | env["config"]}
    return env | {"name": _MAKE_ENV, "config": config | {"wrappers": entry.env_wrappers}}


def environment_of(entry: Entry, asked: Asked) -> EnvRequest:
    """The environment that was asked for, or else the entry's, in the entry's wrappers."""
    own = EnvRequest(name=entry.env, config={}, folder=str(asked.folder))
    return _wrapped(entry, asked.env or own | {"imports": list(asked.imports)})


def environment(given: EnvRequest) -> EnvRequest:
    """If `given` names an entry, its environment in its wrappers."""
    if not is_zoo(given["name"]):
        return given
    entry = read_entry(given["name"])
    return _wrapped(entry, given | {"name": entry.env})
