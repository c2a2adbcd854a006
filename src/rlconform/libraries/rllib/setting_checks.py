"""Refuses a setting that RLlib would ignore or trip over: a misspelt name, a wrong type."""

from collections.abc import Collection

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.probe.protocol import Fitted, SettingNames, Settings
from rlconform.questions.models.setting_values import check_value, is_typo


def check_model_settings(
    where: str, table: Settings, known: SettingNames, own_words: Collection[str] | None = None
) -> None:
    """`own_words` are the words in the user's model classes, which may read any such setting."""
    for key, value in table.items():
        if own_words is not None and key in own_words:
            continue
        if key in known["model"]:
            check_value(where, f"model.{key}", value, known)
            continue
        names = [*known["model"], *(own_words or ())]
        if own_words is None or is_typo(key, names):
            hint = suggestion(key, names, list_all=False)
            raise InputError(f"{where}: there is no model setting {key!r}; {hint}")


def check_fitted(where: str, fitted: Fitted, known: SettingNames) -> None:
    """The settings of the finished config, whether they were typed or came from code."""
    for table in fitted["model_settings"] if fitted["whole"] else ():
        check_model_settings(where, table, known, fitted.get("own_words"))
    settings = [name for name in known["algorithm"] if name not in fitted["strays"]]
    for name in fitted["strays"]:
        is_known = name in known["algorithm"] or name in fitted.get("own_words", ())
        if not is_known and is_typo(name, settings):
            raise InputError(f"{where}: there is no setting {name!r}; {suggestion(name, settings)}")
    for name in fitted.get("trained", ()):
        untrained = set(fitted["policies"]) - set(fitted["trained"])
        if name not in fitted["policies"] and is_typo(name, untrained):
            hint = suggestion(name, fitted["policies"])
            raise InputError(f"{where}: policies_to_train names no policy {name!r}; {hint}")
