"""A plant is caught for its bug, and not for the wrapper that carries it."""

import pytest
from judging import grade, key_of, master_source
from msgspec.structs import replace

from autograder.authoring.plants import SABOTEUR, plants_in

HARMLESS = b"\nFACTORS['sign'] = 1\n"


@pytest.mark.parametrize(
    ("assignment", "problems"),
    [
        ("engine", ["sub", "div", "pow", "log", "constants", "graphs", "sgd"]),
        ("network", ["neuron", "network", "decay", "train"]),
        ("layers", ["graphs", "adam"]),
    ],
)
def test_a_plant_loses_marks_in_its_own_problem_and_none_once_disarmed(assignment, problems):
    key, solution = key_of(assignment), master_source(assignment)
    for bank in key.select(problems):
        planted = next(plant.key for plant in plants_in(bank, key) if plant.bug == "sign")
        wrong = [p.name for p in grade(planted, solution).problems if p.status != "correct"]
        assert wrong == [bank.name]

        file = f"{SABOTEUR}.py"
        disarmed = replace(planted, provided={file: planted.provided[file] + HARMLESS})
        result = grade(disarmed, solution)
        assert result.score == result.max_score
