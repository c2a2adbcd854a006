"""A library that the target lacks has this one case, which says so, in place of all its others."""

from rlconform.target.interpreter import package_of


def test_library_is_installed(lab, missing_library):
    lab.target.require(package_of(missing_library.NAME))
