"""Runs the tests and examples that are written in C."""

import pytest

from harness import tree

NEED_ARGUMENTS = {"example_correlator"}  # test_recipes.py runs it


def each_program(pattern):
    found = [path for path in tree.programs(pattern) if path.name not in NEED_ARGUMENTS]
    return pytest.mark.parametrize("program", found, ids=[path.name for path in found])


@pytest.mark.parametrize("pattern", ["test_unit_*", "test_library_*", "example_*"])
def test_the_programs_are_there(pattern):
    assert tree.programs(pattern), "build with -DFFTD_TESTS=ON, and install the component `tests`"


@each_program("test_unit_*")
def test_unit(program):
    tree.run(program)


@each_program("test_library_*")
def test_library(daemon, program):
    tree.run(program, env=daemon.client_env)


@each_program("example_*")
def test_example(daemon, program):
    tree.run(program, env=daemon.client_env)
