"""From the kind of edit that repairs a line to a name. No hint tells the edit itself."""

import ast
from collections.abc import Iterator

from autograder.cases.edits import Edit, EditKind, own_nodes
from autograder.diagnosis.lines.code import Line
from autograder.diagnosis.lines.repair import Repair
from autograder.diagnosis.lines.rewriting import Code, Rewrite, each_and_all
from autograder.diagnosis.mistake import Mistake
from autograder.diagnosis.mistakes import engines
from autograder.diagnosis.mistakes.dense import TRANSPOSE_MISSING
from gradcheck.locating.slips import AXIS_KEYWORDS
from gradcheck.locating.trees import expression

WRONG_SIGN = Mistake(
    "wrong-sign",
    "A sign is wrong",
    "Take each quantity in turn. If it grows a little, should the result go up or down?",
)
WRONG_OPERATION = Mistake(
    "wrong-operation",
    "An operator or a function is the wrong one",
    "Say in words what this line should compute. Does each operation in it do what you said?",
)
WRONG_VARIABLE = Mistake(
    "wrong-variable",
    "The wrong variable is used",
    "Say what each name in this line holds at that moment. Is each the one that the formula needs?",
)
WRONG_CONSTANT = Mistake(
    "wrong-constant",
    "A constant is wrong",
    "Work this line out on paper for the smallest case. Where does each number in it come from?",
)
WRONG_AXIS = Mistake(
    "wrong-axis",
    "An array's axes are not the ones that are needed",
    "Write the shape beside each array in this line. What does each axis count, before and after?",
)
WRONG_ORDER = Mistake(
    "wrong-order",
    "Things are in the wrong order",
    "Where in this line does the order matter? Which order does the rest of your code expect?",
)
WRONG_GROUPING = Mistake(
    "wrong-grouping",
    "The operations are grouped wrongly",
    "In which order does Python carry out the operations of this line? Is it the formula's?",
)
FACTOR_MISSING = Mistake(
    "factor-missing",
    "A factor or a divisor is missing",
    "Divide the expected numbers by yours. Do you recognise what comes out?",
)
TERM_MISSING = Mistake(
    "term-missing",
    "A term is missing",
    "Subtract your numbers from the expected ones. Do you recognise what is left?",
)
NEEDLESS_OPERATION = Mistake(
    "needless-operation",
    "The line does something that does not belong there",
    "Compare this line with the formula, piece by piece. What is each piece there for?",
)
SUM_OVERWRITTEN = Mistake(
    "sum-overwritten",
    "A value is replaced when it should be added to",
    "What does this variable hold before the line runs, and what happens to that value?",
)
STATEMENT_MISPLACED = Mistake(
    "statement-misplaced",
    "A statement runs at the wrong time",
    "How often should this line run, and what must have happened before it does?",
)
OFF_BY_ONE = Mistake(
    "off-by-one",
    "A count or an index is slightly off",
    "Follow the smallest case by hand. Which is the first value here, and which is the last?",
)

_BY_KIND = {
    EditKind.OFF_BY_ONE: OFF_BY_ONE,
    EditKind.OPERATOR: WRONG_OPERATION,
    EditKind.FUNCTION: WRONG_OPERATION,
    EditKind.SIGN: WRONG_SIGN,
    EditKind.TRANSPOSE: TRANSPOSE_MISSING,
    EditKind.AXIS: WRONG_AXIS,
    EditKind.ADDED_AXIS: WRONG_AXIS,
    EditKind.CONSTANT: WRONG_CONSTANT,
    EditKind.SWAPPED: WRONG_ORDER,
    EditKind.ORDER: WRONG_ORDER,
    EditKind.DROPPED: NEEDLESS_OPERATION,
    EditKind.NAME: WRONG_VARIABLE,
    EditKind.FAR_NAME: WRONG_VARIABLE,
    EditKind.BRACKETS: WRONG_GROUPING,
    EditKind.ADDED_TO: SUM_OVERWRITTEN,
    EditKind.MOVED: STATEMENT_MISPLACED,
    EditKind.FACTOR: FACTOR_MISSING,
    EditKind.FACTOR_OF_A_TERM: FACTOR_MISSING,
    EditKind.TERM: TERM_MISSING,
    EditKind.TAKEN_FROM: TERM_MISSING,
    EditKind.SEED: engines.SEED_MISSING,
    EditKind.INPUTS: engines.INPUTS_NOT_RECORDED,
    EditKind.NODE_OR_NUMBER: engines.NODE_FOR_NUMBER,
}


def slip_of(repair: Repair) -> Mistake | None:
    """None if the kind of edit says little of what the student did."""
    edit = repair.edits[0]
    match edit:
        case Edit(EditKind.OPERATOR) if repair.flips_a_sign:
            return WRONG_SIGN
        case Edit(EditKind.FACTOR, new=ast.UnaryOp()):
            return WRONG_SIGN
        case Edit(EditKind.ACCUMULATION, new=ast.AugAssign(ast.Attribute(attr="grad"))):
            return engines.GRAD_OVERWRITE
        case Edit(EditKind.NAME | EditKind.FAR_NAME) if edit.old is _given_a_rule(repair.line):
            return engines.BACKWARD_ON_WRONG_NODE
        case Edit(EditKind.ACCUMULATION, new=ast.AugAssign()):
            return SUM_OVERWRITTEN
        case Edit(EditKind.FUNCTION, ast.Attribute(attr="data" | "grad")):
            return WRONG_VARIABLE
        case Edit(EditKind.CONSTANT) if edit.old in _axes(repair.line.statement):
            return WRONG_AXIS
        case Edit(EditKind.TERM, old, ast.BinOp(right=term)) if ast.dump(old) == ast.dump(term):
            return None  # it only doubles the value, or makes it 0
        case Edit(EditKind.SIGN) if edit.old in _steps(repair.line.statement):
            return WRONG_ORDER
        case Edit(EditKind.DROPPED) if not repair.is_whole:  # it may only have hidden a crash
            return None
    return _BY_KIND.get(edit.kind)


def _given_a_rule(line: Line) -> ast.expr | None:
    """The `out` of `out.step = rule`, where the rule is a lambda or an inner function."""
    rules = {x.name for x in line.function.node.body if isinstance(x, ast.FunctionDef)}
    match line.statement:
        case ast.Assign([ast.Attribute(node)], rule):
            return node if isinstance(rule, ast.Lambda) or ast.unparse(rule) in rules else None
    return None


def _steps(statement: ast.stmt) -> list[ast.expr | None]:
    return [x.step for x in own_nodes(statement) if isinstance(x, ast.Slice)]


def _axes(statement: ast.stmt) -> Iterator[ast.AST]:
    for call in (x for x in own_nodes(statement) if isinstance(x, ast.Call)):
        for keyword in (x for x in call.keywords if x.arg in AXIS_KEYWORDS):
            yield from ast.walk(keyword.value)


SETTING_IGNORED = Mistake(
    "setting-ignored",
    "A fixed number is used in place of a setting",
    "Your code works for only one value of a setting. Which numbers here should change with them?",
)
_SETTINGS = ("pad|padding", "stride", "eps|epsilon", "momentum", "beta_?1", "beta_?2", r"\w*rate")


@SETTING_IGNORED.is_repaired_by
def using_the_setting(code: Code) -> Iterator[Rewrite]:
    for pattern in _SETTINGS:
        if setting := code.setting(pattern):
            kind = int if pattern in _SETTINGS[:2] else float
            for each in (x for x in code.formulas if "setdefault" not in ast.unparse(x)):
                numbers = (x for x in own_nodes(each) if isinstance(x, ast.Constant))
                fixed = [x for x in numbers if type(x.value) is kind and x.value]
                yield from each_and_all({x: expression(setting) for x in fixed})
