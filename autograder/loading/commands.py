"""Write IPython's commands, such as `!ls` and `%cd ..`, as the calls that IPython makes of them.

IPython could do this for us, but it would add half as much again to a student's installation.
"""

import re
from collections.abc import Iterator
from textwrap import dedent

# Text pasted from a web page or a PDF brings these along.
_ODD_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})
_FIRST_PROMPT = re.compile(r"^[ \t]*(?:>>>|In \[\d+\]:)", re.MULTILINE)
_PROMPT = re.compile(r"^[ \t]*(?:>>>|In \[\d+\]:|\.\.\.+:?)(?: |$)", re.MULTILINE)

_TOKEN = re.compile(
    r"""
      \#[^\n]*
    | (?P<triple>'''|\"\"\") (?:\\.|.)*? (?:(?P=triple)|\Z)
    | (?P<quote>['"]) (?:\\.|(?!(?P=quote))[^\n])* (?P=quote)?
    | \\\n | [-+*/%&|^<>=!:@]= | \w+ | .
    """,
    re.VERBOSE | re.DOTALL,
)
_REST = r"(?P<rest>(?:.*\\\n)*.*)\n?"
_COMMAND = re.compile(r"(?P<space>[ \t]*)(?!%+\w+\?+\n)(?P<sign>!!|\?\?|[!%?,;/])" + _REST)
_ASSIGNED_COMMAND = re.compile(r"(?P<space>[ \t]*)(?P<sign>!|%(?= *\w))" + _REST)
_QUESTION = re.compile(r"(?P<subject>%{0,2}(?!\d)[\w*][\w*.\[\]-]*)(?P<sign>\?\??)")


def to_python(text: str) -> str:
    """The cell without its commands, prompts or common indentation. No line moves."""
    code = dedent(text.translate(_ODD_SPACES)) + "\n"
    outside_strings = _TOKEN.sub(lambda token: "''" if token["triple"] else token[0], code)
    if _FIRST_PROMPT.search(outside_strings):
        code = dedent(_PROMPT.sub("", code))
    return "".join(_statements(code))


def _statements(code: str) -> Iterator[str]:
    start = 0
    while start < len(code):
        python, end = _statement(code, start)
        yield python + "\n" * (code.count("\n", start, end) - python.count("\n"))
        start = end


def _statement(code: str, start: int) -> tuple[str, int]:
    """As Python, and where it ends. Inside a string or a bracket, `%` and `!` start nothing."""
    if command := _COMMAND.match(code, start):
        return command["space"] + _call(command["sign"], command["rest"]), command.end()
    depth, last = 0, ""
    for token in _TOKEN.finditer(code, start):
        end = token.end()
        if token[0] in ("(", "[", "{"):
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth = max(0, depth - 1)
        elif depth == 0 and token[0] == "=" and (command := _ASSIGNED_COMMAND.match(code, end)):
            sign = command["sign"].replace("!", "!!")  # the output is wanted
            return f"{code[start:end]} {_call(sign, command['rest'])}", command.end()
        elif depth == 0 and token[0] == "\n":
            break
        last = token[0]
    python = code[start:end]
    if last == "?" and (question := _QUESTION.fullmatch(python.split()[-1])):
        indentation = python.removesuffix(python.lstrip())
        return indentation + _call(question["sign"], question["subject"]), end
    return python, end


def _call(sign: str, rest: str) -> str:
    rest = rest.replace("\\\n", " ")
    name, _, arguments = rest.partition(" ")
    match sign:
        case "!":
            return f"get_ipython().system({rest!r})"
        case "!!":
            return f"get_ipython().getoutput({rest!r})"
        case "?" | "??":
            return _call("%", f"{'pinfo' if sign == '?' else 'pinfo2'} {rest}")
        case "%":
            return f"get_ipython().run_line_magic({name!r}, {arguments!r})"
    # Three rare ways to call a function without brackets.
    words = arguments.split()
    passed = {"/": words, ",": [repr(word) for word in words], ";": [repr(arguments)]}
    return f"{name}({', '.join(passed[sign])})"
