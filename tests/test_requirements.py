"""The three lists of dependencies agree."""

import tomllib

import pytest
import yaml
from packaging.requirements import Requirement


@pytest.fixture(scope="module")
def declared(root):
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    del extras["embeddings"]  # which PyTorch suits a machine is for its user to say
    groups = [project["dependencies"], *extras.values()]
    return [Requirement(line) for group in groups for line in group]


def test_conda_is_given_the_same_bounds(declared, root):
    environment = yaml.safe_load((root / "environment.yml").read_text(encoding="utf-8"))
    packages = {line for line in environment["dependencies"] if isinstance(line, str)}
    libraries = {Requirement(line) for line in packages - {"python=3.11", "make", "pip"}}
    assert libraries
    assert libraries <= set(declared)


@pytest.mark.parametrize(
    ("system", "machine"),
    [("linux", "x86_64"), ("darwin", "x86_64"), ("darwin", "arm64"), ("win32", "AMD64")],
)
def test_every_dependency_has_a_pin_within_its_bounds(system, machine, declared, root):
    def applies(requirement):
        platform = {"sys_platform": system, "platform_machine": machine}
        return requirement.marker is None or requirement.marker.evaluate(platform)

    lines = (root / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = {pin.name: pin.specifier for pin in filter(applies, map(Requirement, lines))}
    for requirement in filter(applies, declared):
        (pin,) = pins[requirement.name]
        assert pin.version in requirement.specifier, requirement
