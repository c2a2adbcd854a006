"""Prints the folder that holds rlconform.hpp, for a compiler's -I."""

import argparse

from rlconform.core import paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(options: argparse.Namespace) -> int:
    print(paths.INCLUDE)
    return 0
