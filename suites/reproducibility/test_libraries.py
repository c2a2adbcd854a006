"""A library that the target lacks has this one case, which says so, in place of all its others."""


def test_library_is_installed(probes, missing_library):
    probes.target.require(missing_library.PACKAGE)
