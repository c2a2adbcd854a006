"""Lists the known faults of the installed libraries, or of named versions. It runs no case."""

import argparse
import re
import shlex
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from rlconform.cli.output import print_json
from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.tables import read_toml, suggestion
from rlconform.core.text import several
from rlconform.results.expectations import Expectation, nearest_tested
from rlconform.results.known_faults import KnownFault, counted, every_fault, faults_of, touches
from rlconform.results.report.catalogue import load_catalogue
from rlconform.target.interpreter import inspect_target

EMPTY_JSON: dict[str, object] = {"faults": []}
_PIN = re.compile(r"([\w.-]+)(?:\[[\w,-]*\])?\s*==(.*)")
_LEGEND = (
    "A pitfall is documented or meant, and a limit is something that the library does not offer.",
    "A silent fault gives a wrong result and no error. `rlconform faults ID` opens one.",
)


@dataclass(frozen=True)
class _Stack:
    versions: Mapping[str, str]
    #: False where libraries were named, so that nothing is known of the other packages.
    is_complete: bool

    def faults(self, entries: Sequence[Expectation], **changes: str) -> list[KnownFault]:
        return faults_of(entries, {**self.versions, **changes}, is_complete=self.is_complete)


@dataclass(frozen=True)
class _Upgrade:
    package: str
    version: str
    #: The ids of the faults that this release is the first to be without.
    ends: list[str]
    #: The ids of the faults that it has, and that the version asked about does not.
    brings: list[str]

    def __str__(self) -> str:
        brings = f" It has {several(len(self.brings), 'known fault')} that yours does not."
        ends = f"{self.package} {self.version} ends {', '.join(self.ends)}."
        return ends + brings * bool(self.brings)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="PACKAGE==VERSION|ID", help="a version, or a fault to open")
    add("--algo", metavar="NAME", help="only this algorithm's faults, as in PPO or SB3_PPO")
    add("--rl-python", metavar="PATH", help="the interpreter or environment to ask")
    add("--json", action="store_true", help="print one JSON object")


def _pins(words: Sequence[str], entries: Sequence[Expectation]) -> dict[str, str]:
    packages = sorted({name for entry in entries for name in (*entry.versions, *entry.without)})
    pins: dict[str, str] = {}
    for word in words:
        if not (found := _PIN.fullmatch(word)):
            raise InputError(f"{word!r} should name one version, as in ray==2.49.2")
        if (name := canonicalize_name(found[1])) not in packages:
            raise InputError(f"no known fault depends on {name!r}; {suggestion(name, packages)}")
        try:
            version = str(Version(found[2]))
        except InvalidVersion:
            raise InputError(f"{word}: {found[2]!r} is not a version such as 2.49.2") from None
        if pins.setdefault(name, version) != version:
            raise InputError(f"{name} is named with two versions; ask about one at a time")
    return pins


def _stack(pins: dict[str, str], libraries: Sequence[str], python: str | None) -> _Stack:
    if pins.keys() & libraries:
        return _Stack(pins, is_complete=False)
    return _Stack({**inspect_target(python, registry=False).versions, **pins}, is_complete=True)


def _algorithm(name: str, entries: Sequence[Expectation], stack: _Stack) -> tuple[str, list[str]]:
    """Its full name, and the packages of the libraries that it does not belong to.

    A name with no prefix is RLlib's, unless only another library is there and has it.
    """
    by_prefix = {entry.prefix or "": entry.package for entry in entries}
    owners = {
        known: by_prefix[max(filter(known.startswith, by_prefix), key=len)]
        for file in sorted((paths.FIXTURES / "recipes").glob("*.toml"))
        for known in read_toml(file).get("algorithms", ())
    }
    if not (meant := [p + name for p in sorted(by_prefix) if p + name in owners]):
        raise InputError(f"--algo: unknown algorithm {name!r}; {suggestion(name, owners)}")
    if not (full := next((known for known in meant if owners[known] in stack.versions), "")):
        package = owners[meant[0]]
        raise InputError(f"--algo {name} belongs to {package}; name it, as {package}==VERSION")
    return full, [package for package in owners.values() if package != owners[full]]


def _fault_named(name: str, entries: Sequence[Expectation]) -> KnownFault:
    faults = {id: f for f in every_fault(entries) for id in (*f.first.former_ids, f.first.id)}
    if name not in faults:
        hint = suggestion(name, {fault.first.id for fault in faults.values()}, list_all=False)
        raise InputError(f"{name!r} is neither PACKAGE==VERSION nor a fault's id; {hint}")
    return faults[name]


def _command(fault: KnownFault, python: str | None) -> str:
    """The command that runs the cases of the fault's first pattern, which are its quickest."""
    parts = [part for part in fault.first.cases[0].split("*") if part not in ("", "]")]
    words = [f"suites/{fault.test_file}" if fault.test_file else "--rl-project=none"]
    words += ["-k", " and ".join(parts), "--rl-nightly"]
    return shlex.join(["rlconform", "check", *words, *([f"--rl-python={python}"] * bool(python))])


def _described(fault: KnownFault, python: str | None) -> dict[str, object]:
    entry = fault.first
    return {
        "id": entry.id,
        "title": entry.title,
        "class": entry.fault_class,
        "effect": fault.effect,
        "package": entry.package,
        "versions": fault.versions,
        "gone_in": fault.gone_in and str(fault.gone_in),
        "presumed": fault.is_presumed,
        "only": fault.only,
        "algorithms": fault.algorithms,
        "cause": fault.cause,
        "fix": fault.fix,
        "source": entry.source,
        "script": str(fault.script),
        "command": _command(fault, python),
    }


def _untested(entries: Sequence[Expectation], versions: Mapping[str, str]) -> list[str]:
    return [
        f"{package} {version} is not a tested version. A fault that is known only on "
        f"{' or '.join(map(str, nearest))} is marked as presumed, and there may be others."
        for package, version in versions.items()
        if (nearest := nearest_tested(entries, versions, package))
    ]


def _upgrades(
    faults: Sequence[KnownFault], entries: Sequence[Expectation], stack: _Stack
) -> Iterator[_Upgrade]:
    """One for each release that ends some of `faults`, which are the stack's."""
    have = {fault.first.id for fault in faults}
    for package, version in sorted({(f.first.package, f.gone_in) for f in faults if f.gone_in}):
        ends = [f.first.id for f in faults if (f.first.package, f.gone_in) == (package, version)]
        after = stack.faults(entries, **{package: str(version)})
        brings = [fault.first.id for fault in after if fault.first.id not in have]
        yield _Upgrade(package, str(version), ends, brings)


def _print_wrapped(text: str, lead: str = "") -> None:
    width = max(shutil.get_terminal_size((100, 0)).columns, 40)
    wrapper = textwrap.TextWrapper(
        width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
    )
    print(wrapper.fill(text))


def _heading(fault: KnownFault) -> str:
    marks = [fault.first.fault_class, fault.effect, *["presumed"] * fault.is_presumed]
    marks += [f"only {fault.only}"] * bool(fault.only)
    marks += [f"gone in {fault.gone_in}"] * bool(fault.gone_in)
    return f"{fault.first.id} ({', '.join(marks)})"


def _print_list(faults: Sequence[KnownFault], versions: Mapping[str, str], algorithm: str) -> None:
    for package, version in versions.items():
        own = [fault for fault in faults if fault.first.package == package]
        print(f"{package} {version}{f', for {algorithm}' * bool(algorithm)}: {counted(own)}")
    for fault in faults:
        print(f"\n{_heading(fault)}")
        _print_wrapped(fault.first.title, "  ")
        if fault.fix:
            _print_wrapped(fault.fix, "  fix: ")


def _print_opened(fault: KnownFault, yours: str, python: str | None) -> None:
    print(_heading(fault))
    for label, text in {
        "cause": fault.cause,
        "algorithms": ", ".join(fault.algorithms),
        "versions": f"{fault.first.package} {fault.versions}",
        "yours": yours,
        "fix": fault.fix,
    }.items():
        if text:
            _print_wrapped(text, f"  {label:<12}")
    # The reader copies these, so each stays on one line.
    if fault.first.source:
        print(f"  source      {fault.first.source}")
    print(f"  script      {fault.script}")
    print(f"  confirm     {_command(fault, python)}")


def _whether_present(package: str, present: KnownFault | None, stack: _Stack) -> str:
    """`present` is the fault as the stack has it, or None if the stack is not known to have it."""
    if package not in stack.versions:
        return f"{package} is not {'installed' if stack.is_complete else 'named'}"
    installed = f"{package} {stack.versions[package]}"
    if not present:
        return f"{installed} is not known to have it"
    return f"{installed} {'is presumed to have' if present.is_presumed else 'has'} it"


def _open(
    names: Sequence[str], entries: Sequence[Expectation], stack: _Stack, options: argparse.Namespace
) -> int:
    present, described = {fault.first.id: fault for fault in stack.faults(entries)}, []
    for fault in [_fault_named(name, entries) for name in names]:
        here = present.get(fault.first.id)
        if options.json:
            described.append(_described(here or fault, options.rl_python) | {"present": bool(here)})
        else:
            yours = _whether_present(fault.first.package, here, stack)
            _print_opened(here or fault, yours, options.rl_python)
    if options.json:
        print_json("listed", faults=described)
    return 0


def run(options: argparse.Namespace) -> int:
    entries = load_catalogue().faults
    libraries = list(dict.fromkeys(entry.package for entry in entries))
    # A word with no operator in it is a fault's id.
    names = [word for word in options.words if re.fullmatch(r"[\w.-]+", word)]
    pins = _pins([word for word in options.words if word not in names], entries)
    stack = _stack(pins, libraries, options.rl_python)
    algorithm, others = _algorithm(options.algo, entries, stack) if options.algo else ("", [])
    if names:
        return _open(names, entries, stack, options)
    versions = {p: stack.versions[p] for p in libraries if p in stack.versions and p not in others}
    if not versions:
        raise InputError(
            f"none of {', '.join(libraries)} is installed; name a version, as in ray==2.49.2, "
            "or an environment, with --rl-python"
        )
    warnings = _untested(entries, versions)
    entries = [entry for entry in entries if entry.package in versions]
    entries = [entry for entry in entries if not algorithm or touches(entry, algorithm)]
    faults = stack.faults(entries)
    upgrades = list(_upgrades(faults, entries, stack))
    if options.json:
        print_json(
            "listed",
            versions=versions,
            algorithm=algorithm or None,
            faults=[_described(fault, options.rl_python) for fault in faults],
            upgrades=list(map(asdict, upgrades)),
            warnings=warnings,
        )
        return 0
    _print_list(faults, versions, algorithm)
    print()
    for line in (*map(str, upgrades), *warnings, *_LEGEND):
        _print_wrapped(line)
    return 0
