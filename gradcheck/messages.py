"""The sentences of a report. Each note says what was found, then what to do about it."""

from gradcheck.findings import Doubt, Finding, Mode, Pattern, Reason
from gradcheck.nest import name

# {subject} is, for example, "The gradient for x['w']".
PATTERNS = {
    Pattern.SIGN_FLIPPED: "{subject} has its sign flipped.",
    Pattern.CONSTANT_FACTOR: "{subject} is {factor} times the true one.",
    Pattern.TRANSPOSED: "{subject} is transposed. Swap its last two axes.",
    Pattern.ZERO: "{subject} is all zero, but f depends on {x}.",
    Pattern.UNUSED: "{subject} is not zero, but f does not depend on {x}. "
    "Does f read an outside variable instead of its argument?",
    Pattern.SYMMETRIC_ONLY: "{subject} is right only while {x} stays symmetric. This happens when "
    "f reads only one triangle of a matrix, as cholesky and eigh do. Add a = (a + a.mT) / 2 at the "
    "start of f, and check again.",
    Pattern.CONJUGATED: "{subject} is the complex conjugate of the true one. This report uses "
    "PyTorch's convention, df/d(x.real) + 1j * df/d(x.imag). JAX uses the conjugate of that.",
    Pattern.WRONG_SHAPE: "{subject} has the wrong shape: {detail}.",
    Pattern.NOT_FINITE: "{subject} holds NaN or infinity. "
    "Look for an overflow or a division by zero.",
    Pattern.WRONG_OVERALL: "{subject} is wrong when many elements move together. "
    "f has too much rounding error to show which elements are wrong.",
    Pattern.LOW_PRECISION: "{subject} is wrong in {detail}, but right in a wider float type. Look "
    "for an overflow, a formula that loses digits, or code that depends on the dtype.",
    Pattern.UPSTREAM_IGNORED: "{subject} stays the same when the upstream gradient changes. "
    "The backward pass must use the upstream gradient.",
    Pattern.UPSTREAM_OVERWRITTEN: "The backward pass changes the upstream gradient in place, but "
    "other operations may still need it. Write `upstream = upstream * a`, not `upstream *= a`.",
    # {problem} is "The gradient for x is wrong", or "The backward pass raises an error".
    Pattern.SECOND_BACKWARD: "{problem} when backward runs twice after one forward pass. "
    "Does backward change or delete something that forward saved?",
    Pattern.NOT_LINEAR: "{problem} when the upstream gradient is multiplied by -2. "
    "Does the backward pass clip the upstream gradient, or drop its sign?",
    Pattern.ZERO_UPSTREAM: "{problem} when the upstream gradient holds zeros. "
    "Does the backward pass divide by the upstream gradient, or use it in an `if`?",
    Pattern.ABSENT_UPSTREAM: "{problem} when an upstream gradient is None. PyTorch sends None for "
    "an output that is not used. Treat None as zero.",
    Pattern.STRIDED_UPSTREAM: "{problem} when the upstream gradient is not contiguous in memory, "
    "as after a transpose or a sum. Make a contiguous copy of it first.",
    Pattern.MASK_IGNORED: "{problem} when a masked output, such as -inf, gets an upstream "
    "gradient. That output does not depend on x, so the backward pass must apply the mask too.",
}

# Each follows "Could not check x[0]."
REASONS = {
    Reason.KINK: "f has a kink (a sharp corner) at or near x. Something inside f switches there, "
    "such as a ReLU or a max. Check at another x, or use a smaller batch, which has fewer kinks.",
    Reason.JUMP: "f has a jump at or near x. Check at a point further from the jump.",
    Reason.NOISE: "The change in f is too small to measure beside its rounding noise. "
    "Remove any large constant from f, or check at a point where f is less flat.",
    Reason.SATURATION: "f is almost flat here (saturation), as a sigmoid is at a large input. "
    "The gradient differs from finite differences, but rounding may be the cause. "
    "Check at a point where f is less flat.",
    Reason.LOST_DIGITS: "The formula for the gradient has lost digits to rounding here, as "
    "exp(x) - 1 does at a tiny x. It may still be the right formula. "
    "Check at another x, or rewrite the formula so that it keeps its digits.",
    Reason.COARSE: "bfloat16 has too few digits for finite differences, and f does not give the "
    "same numbers in a wider float type. Make f accept float32, or check at a smaller x.",
    Reason.RANDOMNESS: "f gives different values at the same x, and this randomness hides its "
    "slope. Set the random seed inside f, so that every call draws the same numbers.",
    Reason.EDGE: "f is not defined at x, or very near x (a domain edge). "
    "Check at a point further inside the domain of f.",
    Reason.BUDGET: "The search stopped early. Fix what it found, then check again.",
    Reason.LIMIT: "The check reached max_evaluations. "
    "Raise that limit, or use an x with fewer elements.",
    Reason.OVERFLOW: "f is infinite at x, as after an overflow or log(0). "
    "Check at a point where f is finite.",
    Reason.NAN_OUTPUT: "f returns NaN at x. Check at a point where every output is a number.",
}
KINK_AT_TIE = (
    "f has a kink (a sharp corner) at x. This often happens where elements of x are zero or equal. "
    "Add small random numbers to x, and check again."
)

# Notes on the whole report
APPROXIMATE = (
    "Every difference is small. If the gradient is meant to be approximate, as a solver's is, "
    "check again with rtol={rtol:g}."
)
USE_FLOAT64 = "f seems to use less precision than float64. Try float64 for x and inside f."
STATIONARY = (
    "The whole gradient is zero here. So this pass proves little, because many wrong formulas give "
    "zero too. Check at another x. If f is constant, like the sum of a softmax, remove the sum and "
    "use check_vjp."
)
MASKED = "Finite differences left out {count} of f(x), such as -inf."
SKIPPED = "The check left out {count} with requires_grad=False."
RANDOM_UPSTREAM = "The numbers in the table are for a random upstream gradient."
FAILED_DERIVATIVE = "This report is about {derivative}."
PASSED_DERIVATIVES = "These passed: {derivatives}."
FORWARD_ROWS = (
    "Each row of the table is the slope along one random direction through a whole array."
)
WIDE_COPY = (
    "Finite differences checked a {wide} copy of f. "
    "Your {real} gradient was then compared with the gradient of that copy."
)


def describe_finding(finding: Finding, what: str) -> str:
    """`what` is "gradient" or "Jacobian"."""
    x, words = name("x", finding.path), PATTERNS[finding.pattern]
    subject = f"The {what} for {x}"
    problem = f"{subject} is wrong"
    if finding.detail and "{problem}" in words:
        problem = "The backward pass raises an error"
        words += " The error is {detail}."
    factor = f"{finding.factor:.6g}" if finding.factor else ""
    return words.format(subject=subject, problem=problem, x=x, factor=factor, detail=finding.detail)


def describe_doubts(doubts: list[Doubt]) -> str:
    """One note for doubts that all have the same reason."""
    first, total = doubts[0], sum(doubt.count for doubt in doubts)
    where = name("x", first.path, first.index or ())
    if not first.count:
        where = "some outputs of f"
    elif first.index is None:
        where = f"{count(first.count, 'element')} of {where}"
    if total > first.count:
        where += f" and {count(total - first.count, 'other element')}"
    at_ties = first.reason is Reason.KINK and all(doubt.tied for doubt in doubts)
    return f"Could not check {where}. {KINK_AT_TIE if at_ties else REASONS[first.reason]}"


def describe_derivative(modes: tuple[Mode, ...]) -> str:
    return f"order {len(modes)} in {' over '.join(reversed(modes))} mode"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
