"""The declarations of a scalar engine and of a tensor engine. Each stands for several problems."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from autograder.assignment.base import require_points
from autograder.assignment.fields import Declaration, has_form, require
from autograder.assignment.spellings import BLANKS, USUAL, names_in, without_modules
from reference.array_ops import ARRAY_OPS, Conventions
from reference.scalar_ops import OPS

# Negation is graded as a part of `sub`.
ENGINE_OPS = tuple(name for name, spec in OPS.items() if spec.places and name != "neg")
ENGINE_NAMES = (
    *("Value", "data", "grad", "backward", "sgd_step"),
    *(name for name in ENGINE_OPS if not OPS[name].operator),
)
_OPTIONAL_BLANKS = {"backward": {"upstream"}, "sum": {"axes"}, "mean": {"axes"}}


@dataclass(frozen=True, kw_only=True)
class AnyEngine(Declaration):
    """Each key of `points` becomes a problem."""

    topics: ClassVar[tuple[str, ...]]  # the keys that it may have

    points: Mapping[str, float]
    prefix: str = ""  # for the names of its problems, where two engines share an assignment
    forward_is_given: bool = False  # in the starter, so the gradients carry all the points

    def __post_init__(self) -> None:
        self._expect("points", dict[str, object], 'a dict, such as {"add": 1, "graphs": 3}')
        for name, points in self.points.items():
            complaint = f"this engine's problems are {', '.join(self.topics)}"
            require(name, "points", name in self.topics, complaint)
            require_points(name, points)
        is_word = isinstance(self.prefix, str) and re.fullmatch(r"(\w[\w.-]*)?", self.prefix)
        self._require("prefix", is_word, "use only letters, digits, _, . and -")

    @property
    def problem_names(self) -> list[str]:
        return [self.prefix + name for name in self.points]

    def _require_graphs(self, ops: Iterable[str]) -> None:
        can_join = not {"add", "mul"}.isdisjoint(ops)
        self._require(
            "points", "graphs" in self.points and can_join, "include graphs, and add or mul"
        )


@dataclass(frozen=True, kw_only=True)
class Engine(AnyEngine):
    """A class of numbers with operators."""

    topics = (*ENGINE_OPS, "constants", "graphs", "sgd")

    names: Mapping[str, str] = field(default_factory=dict)  # such as {"Value": "Scalar"}

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_graphs(self.points)
        names = self.names
        is_table = has_form(names, dict[str, str]) and all(map(str.isidentifier, names.values()))
        self._require("names", is_table, 'give a dict of names, such as {"Value": "Scalar"}')
        is_known = set(names) <= set(ENGINE_NAMES)
        self._require("names", is_known, f"its keys may be {', '.join(ENGINE_NAMES)}")
        in_use = {names.get(name, name) for name in ENGINE_NAMES}
        self._require("names", len(in_use) == len(ENGINE_NAMES), "no two may be the same")


@dataclass(frozen=True, kw_only=True)
class TensorEngine(AnyEngine):
    """A class of arrays with operators."""

    topics = (*ARRAY_OPS, "constants", "broadcasting", "graphs")

    given: Sequence[str] = ()  # ops that the starter has, which may help to test the others
    forward_only: Sequence[str] = ()  # graded ops whose gradients are not asked for
    spellings: Mapping[str, str] = field(default_factory=dict)  # such as {"data": "x.numpy()"}
    negative_axes: bool = True  # and -1 in a shape
    batched_matmul: bool = False
    sum_keeps_axis: bool = False  # where its spelling has no `keepdims`
    scalar_shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect("given", list[str], 'a list, such as ["add", "mul"]')
        spare = [op for op in ARRAY_OPS if op not in self.points]
        self._require("given", set(self.given) <= set(spare), f"give some of {', '.join(spare)}")
        self._expect("forward_only", list[str], 'a list, such as ["pow"]')
        graded = [op for op in ARRAY_OPS if op in self.points]
        is_graded = set(self.forward_only) <= set(graded)
        self._require("forward_only", is_graded, f"give some of {', '.join(graded)}")
        is_left = not (self.forward_only and self.forward_is_given)
        self._require("forward_only", is_left, "with forward_is_given, they would test nothing")
        for flag in ("negative_axes", "batched_matmul", "sum_keeps_axis", "forward_is_given"):
            self._expect(flag, bool, "True or False")
        self._require("scalar_shape", self.scalar_shape in ((), (1,)), "give () or (1,)")
        self._expect("spellings", dict[str, str], 'a dict, such as {"data": "x.numpy()"}')
        for part, spelling in self.spellings.items():
            self._check_spelling(part, spelling)

        reductions = {names_in(self.spelt[x]) & BLANKS for x in ("sum", "mean") if x in self.ops}
        self._require("spellings", len(reductions) < 2, "give sum and mean the same arguments")
        with_gradients = set(self.ops) - set(self.forward_only)
        self._require_graphs(with_gradients)
        self._require(
            "points",
            {"mul", "sum"} <= with_gradients or "upstream" in names_in(self.spelt["backward"]),
            "include mul and sum, which turn an array into the number that backward starts from, "
            'or else spell backward with its gradient: {"backward": "x.backward(upstream)"}',
        )

    def _check_spelling(self, part: str, spelling: str) -> None:
        self._require("spellings", part in USUAL, f"its keys may be {', '.join(USUAL)}")
        example = f"{part} should read like {USUAL[part]!r}, not {spelling!r}"
        try:
            used = names_in(spelling) & BLANKS
        except SyntaxError:
            self._require("spellings", False, example)
        usual = names_in(USUAL[part]) & BLANKS
        is_reduction = part in ("sum", "mean")
        needed = {"x", "axes" if "axes" in used else "axis"} if is_reduction else usual
        fits = needed <= used <= usual | _OPTIONAL_BLANKS.get(part, set())
        self._require("spellings", fits and (part != "Tensor" or spelling.isidentifier()), example)

    @property
    def ops(self) -> list[str]:
        return [op for op in ARRAY_OPS if op in self.points or op in self.given]

    @property
    def spelt(self) -> dict[str, str]:
        """The spelling of every part that it has."""
        leaf = {"leaf": f"{self.spellings.get('Tensor', 'Tensor')}(data)"}
        spelt = {**USUAL, **leaf, **self.spellings}
        return {
            part: without_modules(x, spelt["Tensor"])
            for part, x in spelt.items()
            if part in self.ops or part not in ARRAY_OPS
        }

    @property
    def conventions(self) -> Conventions:
        """The blanks in a reduction's spelling tell what it takes."""
        blanks = names_in(self.spelt.get("sum") or self.spelt.get("mean", USUAL["sum"]))
        return Conventions(
            broadcasting="broadcasting" in self.points,
            negative_axes=self.negative_axes,
            several_axes="axes" in blanks,
            keepdims=(False, True) if "keepdims" in blanks else (self.sum_keeps_axis,),
            batched_matmul=self.batched_matmul,
        )
