"""Mistakes in Adam's moving averages, and in correcting them for their start at zero."""

import ast
from collections.abc import Iterator, Sequence
from itertools import product

from autograder.cases.edits import own_nodes
from autograder.diagnosis.lines.feeding import Variable, computes, reads, stores, variable_of
from autograder.diagnosis.lines.rewriting import (
    Code,
    Rewrite,
    each_and_all,
    entry_got_by,
    mentions,
    text,
)
from autograder.diagnosis.mistake import Mistake
from gradcheck.locating.trees import block, expression, parse_statement, with_nodes

BETAS = ("b(eta)?_?1", "b(eta)?_?2")
COUNT = "t|steps?|iter(ation)?s?"


def _averages(code: Code) -> list[tuple[ast.Assign | ast.AugAssign, Variable]]:
    """The statement that updates each of the two averages, and its beta."""
    found = []
    for pattern in BETAS:
        updates = (x for x in code.formulas if not isinstance(x, ast.Return))
        update = next((x for x in updates if mentions(x, pattern)), None)
        if update is None or not stores(update) or not (beta := code.setting(pattern)):
            return []
        found.append((update, beta))
    return found


MOVING_AVERAGE = Mistake(
    "moving-average",
    "A moving average of the gradients is updated wrongly",
    "How much of the old average is kept, how much of the new value comes in, and what is that "
    "value for each of the two averages?",
)


@MOVING_AVERAGE.is_repaired_by
def mixing_old_and_new(code: Code) -> Iterator[Rewrite]:
    if len(code.parameters) < 2:
        return
    gradient, rewrite = code.parameters[1], {}
    for (update, beta), name, power in zip(_averages(code), "mv", ("", " ** 2"), strict=False):
        old = code.setting(name) or stores(update)[0]
        if isinstance(update, ast.Assign):
            rewrite[update.value] = expression(f"{beta} * {old} + (1 - {beta}) * {gradient}{power}")
    yield from each_and_all(rewrite)


STEP_COUNT = Mistake(
    "step-count",
    "The count of steps is wrong",
    "Which value of t does your first call use, and which does the second? Where is it kept "
    "between them?",
)


@STEP_COUNT.is_repaired_by
def counting(code: Code) -> Iterator[Rewrite]:
    powers = [power for power in map(_varying_exponent, code.nodes) if power]
    if not powers or not (count := code.setting(COUNT)):
        return
    # The count may be raised in a local name, and never be stored.
    local = {x.id for x in powers if isinstance(x, ast.Name) and x.id != count}
    for name in sorted(local):
        for last in [x for x in code.statements if name in stores(x)][-1:]:
            yield {last: block(last, parse_statement(f"{count} = {name}"))}
    readers = [x for x in code.statements if _reads_or_gets(x, count) and not hasattr(x, "body")]
    readers = [x for x in readers if not isinstance(x, ast.Expr)]  # which only sets a default
    if readers and not any(isinstance(x, ast.AugAssign) and count in stores(x) for x in readers):
        yield {readers[0]: block(parse_statement(f"{count} += 1"), readers[0])}
        yield {readers[-1]: block(readers[-1], parse_statement(f"{count} += 1"))}
    for change in ("+ 1", "- 1"):
        yield {power: expression(f"{text(power)} {change}") for power in powers}


def _varying_exponent(node: ast.AST) -> ast.expr | None:
    """The `t` of `beta ** t` or of `np.power(beta, t)`, whatever it is called."""
    match node:
        case ast.BinOp(_, ast.Pow(), exponent) if reads(exponent):
            return exponent
        case ast.Call(function, [_, exponent]) if "pow" in text(function) and reads(exponent):
            return exponent
    return None


def _reads_or_gets(statement: ast.stmt, variable: Variable) -> bool:
    return variable in (*reads(statement), *map(entry_got_by, own_nodes(statement)))


BIAS_CORRECTION = Mistake(
    "bias-correction",
    "The bias correction is missing or incomplete",
    "Both averages start at 0. With a constant gradient, what fraction of it has each one reached "
    "after one step? After t steps?",
)


@BIAS_CORRECTION.is_repaired_by
def correcting(code: Code) -> Iterator[Rewrite]:
    if not (averages := _averages(code)) or not (count := code.setting(COUNT)):
        return
    later = [x for x in code.statements if x.lineno > averages[0][0].lineno]
    later = [x for x in later if x is not averages[1][0]]
    statements = (x for x in ast.walk(code.function) if isinstance(x, ast.Assign | ast.AugAssign))
    is_counted = any(count in stores(x) and computes(x) for x in statements)
    for t, also_counts in (count, False), (f"({count} + 1)", not is_counted):
        first, second = (list(_corrections(later, *average, t)) for average in averages)
        for one, other in product([{}, *first], [{}, *second]):
            if rewrite := {**one, **other}:
                yield _also_counting(rewrite, later, count) if also_counts else rewrite


def _corrections(
    later: Sequence[ast.stmt], update: ast.stmt, beta: Variable, t: str
) -> Iterator[Rewrite]:
    """Either there is a divisor to put right, or there is none yet."""
    nodes = [node for each in later for node in own_nodes(each)]
    divisor, pattern = f"1 - {beta} ** {t}", BETAS["2" in beta]
    for node in nodes:
        match node:
            case ast.BinOp(ast.Constant(), ast.Sub(), power) if mentions(power, pattern):
                # If it has the right form, only the count can be wrong, which is another mistake.
                if not _varying_exponent(power):
                    yield {node: expression(divisor)}
                return
    operands = (x for node in nodes if isinstance(node, ast.BinOp | ast.Call) for x in _parts(node))
    if uses := [x for x in operands if variable_of(x) in stores(update)]:
        yield {use: expression(f"{text(use)} / ({divisor})") for use in uses}
    copies = (x.value for x in later if isinstance(x, ast.Assign) and not computes(x))
    for copy in (x for x in copies if variable_of(x) in stores(update)):
        yield {copy: expression(f"{text(copy)} / ({divisor})")}


def _parts(node: ast.BinOp | ast.Call) -> list[ast.expr]:
    return [node.left, node.right] if isinstance(node, ast.BinOp) else node.args


def _also_counting(rewrite: Rewrite, later: Sequence[ast.stmt], count: Variable) -> Rewrite:
    """Work without a correction has had no reason to count its steps."""
    last = [x for x in later if not rewrite.keys().isdisjoint(own_nodes(x))][-1]
    others = {old: new for old, new in rewrite.items() if old not in own_nodes(last)}
    return others | {last: block(with_nodes(last, rewrite), parse_statement(f"{count} += 1"))}
