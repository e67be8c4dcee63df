"""The call that users make."""

import io
import textwrap
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from gradcheck.findings import Verdict
from gradcheck.locating.backward import BackwardPass
from gradcheck.locating.network import Network, Parameter
from gradcheck.locating.report import LocateReport, RightValue, SourceLine
from gradcheck.locating.source import Statement
from gradcheck.locating.state import Snapshot
from gradcheck.locating.suspects import EditSearch
from gradcheck.locating.verdicts import Claims, rate_of, verdicts_on

MOST_FEEDING, MOST_RIGHT = 8, 3


def locate(loss: Callable[[], Any], gradients: Callable[[], Any], parameters: Any) -> LocateReport:
    """Check a network's gradients, and point at the line that makes them wrong.

    `loss()` returns a number. `parameters` is a nest of the arrays that it reads, or an object
    that holds them; they are changed in place and put back. `gradients()` returns a matching nest
    ("dW1" matches "W1"), or returns None after taking one descent step in place, at any rate.
    """
    for name, function in ("loss", loss), ("gradients", gradients):
        if not callable(function):
            raise TypeError(f"{name} must be a function with no arguments. Write `lambda: ...`.")
    state = Snapshot(parameters, loss, gradients)
    try:
        # The functions run thousands of times, and whatever they print would hide the report.
        with (
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            np.errstate(all="ignore"),
            warnings.catch_warnings(action="ignore"),
        ):
            return _examine(Network(loss, gradients, parameters, state))
    finally:
        try:
            state.restore()
        except KeyboardInterrupt:  # an impatient second Ctrl-C
            state.restore()
            raise


def _examine(network: Network) -> LocateReport:
    network.prepare()
    claims = network.claims(network.call_gradients())
    rate = rate_of(network, claims)
    results = verdicts_on(network, claims, rate)
    report = LocateReport(
        parameters=tuple(results.values()),
        unchecked=tuple(x.name for x in network.probes if x not in claims and x.start.ndim),
        rate=rate if network.stepped else None,
        is_random=network.is_random,
    )
    wrong = [each for each, result in results.items() if result.verdict is Verdict.FAIL]
    return _with_lines(report, network, claims, wrong) if wrong else report


def _with_lines(
    report: LocateReport, network: Network, claims: Claims, wrong: list[Parameter]
) -> LocateReport:
    run = BackwardPass(network, claims, wrong)
    only_scale = all(each.factor for each in report.parameters if each.verdict is Verdict.FAIL)
    with network.state.data_sets_locked():
        search = EditSearch(network, claims, run, report.rate or 1, only_scale)
        repairs = search.repairs()
    feeding = run.feeding()
    if not set(feeding) <= set(search.statements) or len(feeding) > MOST_FEEDING:
        feeding = []
    if repairs:
        first = repairs[0].statement
        suspects = tuple(_line(each.statement, each.line) for each in repairs)
        leaves_factor = repairs[0].rank.leaves_factor and not network.stepped
        report = replace(report, suspects=suspects, is_repaired=True, leaves_factor=leaves_factor)
    elif feeding:
        first = feeding[0]
        lines = tuple(_line(each, each.node.lineno) for each in feeding)
        is_sure = len(lines) == 1 and run.follows_right_value(first)
        report = replace(report, suspects=lines) if is_sure else replace(report, feeding=lines)
    else:
        return replace(report, has_source=bool(search.statements))
    right = [
        RightValue(name=x.name, line=x.named_at, of=match.of, factor=match.factor)
        for x, match in run.right_before(first)
        if match.of and (match.is_exact or not only_scale)
    ]
    return replace(report, right=tuple(right[-MOST_RIGHT:]))


def _line(statement: Statement, number: int) -> SourceLine:
    function = statement.function
    first, last = function.node.lineno, function.node.end_lineno
    listing = textwrap.dedent("".join(function.lines[first - 1 : last])).split("\n")
    return SourceLine(
        file=function.code.co_filename,
        line=number,
        text=function.lines[number - 1].strip(),
        function=function.code.co_name,
        listing=tuple(zip(range(first, (last or first) + 1), listing, strict=False)),
    )
