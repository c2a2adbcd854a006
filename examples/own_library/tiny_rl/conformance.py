"""Makes the library known to rlconform."""

from pathlib import Path

from rlconform.api import AgentLibrary


class Tiny(AgentLibrary):
    NAME, TITLE, PACKAGE, PREFIX = "tiny", "TinyRL", "tiny-rl", "Tiny"
    RECIPES = Path(__file__).with_name("recipes.toml")
    EXPECTATIONS = Path(__file__).with_name("expectations.toml")
