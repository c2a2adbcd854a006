"""The capability behind `rlconform model`, and what the libraries' fix scripts have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rlconform.core import paths
from rlconform.libraries.setups import Asked, TakesSetups
from rlconform.questions.models import source_text
from rlconform.questions.models.advice import Answer
from rlconform.questions.models.script_parts import UserImports
from rlconform.target.pool import ProbePool


class FixesModels(TakesSetups):
    @abstractmethod
    def answer(self, probes: ProbePool, asked: Asked, train: bool) -> Answer:
        """Examines a setup's models, and tries fixes where they are not ok."""

    @abstractmethod
    def fix_script(self, path: Path, setup: Any) -> str:
        """The text of a script with the fix, to be saved at `path`. `setup` is the answer's."""


class Script:
    """A training script that holds the remedies it uses, and needs nothing of rlconform."""

    def __init__(self, path: Path, setup: Mapping[str, Any], imports: str, names: str, glob: str):
        """The template uses `imports` and defines `names`. `glob` finds its remedies."""
        files = paths.REMEDIES.glob(glob)
        self._remedies = {file.stem: file.read_text() for file in files}
        self._offered = source_text.imports_of(imports)
        #: The modules of the remedies that it uses.
        self.used: list[str] = []
        taken = names.split()
        for text in (imports, *self._remedies.values()):
            taken += source_text.definitions(text)
            taken += map(source_text.bound_name, source_text.imports_of(text))
        folder = Path(setup["own"]["folder"])
        self.users = UserImports([folder / "src", path.absolute().parent, folder], taken)
        for module in setup["own"]["imports"]:
            self.users.module(module)

    def text(self, file: Path, values: Mapping[str, object], heading: Sequence[str]) -> str:
        import jinja2  # only here: the torch cases run without it

        jinja = jinja2.Environment(
            undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
        )
        jinja.filters |= {"quoted": source_text.quoted, "wrapped": source_text.wrapped}
        template = jinja.from_string(file.read_text())
        texts = [self._remedies[module] for module in dict.fromkeys(self.used)]
        defined = {k: v for text in texts for k, v in source_text.definitions(text).items()}
        roots = source_text.names_in(template.render(values, sources=[]))
        body = template.render(values, sources=source_text.needed(defined, roots))
        more = [i for text in texts for i in source_text.imports_of(text)]
        # The template decides between gym and gymnasium.
        offered = [*self._offered, *(i for i in more if i[:2] != ("gymnasium", ""))]
        imports = source_text.import_block(offered, list(dict.fromkeys(self.users.imports)), body)
        gap = "\n\n\n" if body.startswith(("def ", "class ", "@")) else "\n\n"
        return '"""{}\n"""\n\n'.format("\n\n".join(heading)) + imports + gap + body
