"""The `autograder` command. Each command imports what it needs, so that --help is quick."""

import argparse
import io
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from autograder import container
from autograder.errors import UserError
from autograder.report.text import shell_word, visible

if TYPE_CHECKING:
    from autograder.assignment.declaration import Assignment
    from autograder.result import Result

Arguments = argparse.Namespace
Parser = argparse.ArgumentParser
Add = Callable[..., object]

SUCCESS, NOT_CORRECT, REFUSED, OUR_FAULT, INTERRUPTED = 0, 1, 2, 3, 130
PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may be in any script
    try:
        if arguments is None:
            arguments = host.arguments if (host := container.host_command()) else sys.argv[1:]
        args = _parser().parse_args(arguments)
        status: int = _run_isolated(args, arguments) if "unconfined" in args else args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return _fail(INTERRUPTED, "stopped. Run the same command to go on.")
    except UserError as error:
        return _fail(REFUSED, str(error))
    except ModuleNotFoundError as error:  # as in a student's or a checker-only installation
        advice = "For every command, run `pip install .` in a clone of gradcheck."
        return _fail(REFUSED, f"this needs {error.name}, which is not installed. {advice}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(REFUSED, f"{place}{error.strerror or error}.")
    except Exception as error:
        if container.host_command():  # a log would vanish with the container
            return _fail(OUR_FAULT, f"a fault of ours. Please report it.\n{traceback.format_exc()}")
        with tempfile.NamedTemporaryFile("w", prefix="gradcheck-fault-", delete=False) as log:
            traceback.print_exc(file=log)
        return _fail(OUR_FAULT, f"a fault of ours ({error!r}). Please report it, with {log.name}.")


def grade(args: Arguments) -> int:
    """Grade a class. A rerun resumes, and regrades only what has changed."""
    from autograder.batch.run import Request, grade_class

    if args.column and not args.gradebook:
        raise UserError("--column names a column of the gradebook. Give --gradebook too.")
    request = Request(
        assignment=_assignment(args),
        submissions=args.submissions,
        out=args.out,
        isolation=args.isolation,
        seed=args.seed,
        only=args.only,
        notebooks=args.notebooks,
        gradebook=args.gradebook,
        column=args.column,
        late=args.late,
        due=args.due,
        groups=args.groups,
        jobs=args.jobs,
        scheduler=args.scheduler,
    )
    return _done(*grade_class(request).lines())


def check(args: Arguments) -> int:
    """Check one submission on the practice cases. Exits 0 only if every problem is correct."""
    from autograder.judge.single import judge_path
    from autograder.result import Status
    from autograder.sandbox import Sandbox
    from autograder.student.keys import course_folder, practice_key

    folder, key = course_folder(str(args.assignment)), practice_key(str(args.assignment))
    with Sandbox(args.isolation, [folder, args.file]) as sandbox:
        result = judge_path(key, args.file, sandbox, args.only)
    _show(result)
    is_right = all(
        problem.status in (Status.CORRECT, Status.UNMARKED) for problem in result.problems
    )
    return SUCCESS if is_right else NOT_CORRECT


def demo(args: Arguments) -> int:
    """Make a sample class, and grade it."""
    from autograder.demo import grade_demo

    return _done(*grade_demo(args.out).lines())


def review(args: Arguments) -> int:
    """Open the marking pages: review code, and mark written answers."""
    from autograder.review.server import serve

    serve(args.dir, args.port, _say)
    return SUCCESS


def replay(args: Arguments) -> int:
    """Grade one student again, with the key and files that were used. Exits 1 if scores differ."""
    from autograder.batch.replay import replay
    from autograder.report.overview import StudentRow

    replayed = replay(args.dir, args.student, args.isolation)
    _show(replayed.now)
    for reason, problems in StudentRow.of(replayed.now).reasons.items():
        _say(f"For review ({', '.join(problems) or 'all of it'}): {reason}")
    if differences := replayed.differences():
        _done("These scores differ from the recorded ones:", *differences)
        return NOT_CORRECT
    return _done("These scores are the same as the recorded ones, before any marking by hand.")


def new(args: Arguments) -> int:
    """Write a small assignment to start your own from."""
    from autograder.authoring.example import write_example

    write_example(args.dir)
    return _done(
        f"Wrote {args.dir}.",
        f"Edit its files, then run: autograder validate {shell_word(args.dir)}",
    )


def validate(args: Arguments) -> int:
    """Test an assignment before students see it."""
    from autograder.authoring.validation import validate

    if not validate(_assignment(args), _say):
        return NOT_CORRECT
    return _done(f"Next: autograder release {shell_word(args.assignment)} --out DIR")


def release(args: Arguments) -> int:
    """Write the students' starter repository, which holds no solution."""
    from autograder.release.repo import release

    release(_assignment(args), args.out, args.requirement)
    return _done(f"Wrote {args.out}.", "Give it to your students, who run `pytest` in it.")


def gradescope(args: Arguments) -> int:
    """Write an autograder for Gradescope."""
    from autograder.gradescope.export import write_autograder

    write_autograder(_assignment(args), args.out, args.seed)
    return _done(
        f"Wrote {args.out}. It holds the key, so keep it from students.",
        "Upload it on the assignment's Configure Autograder page.",
    )


def _parser() -> Parser:
    parser = Parser(
        prog="autograder",
        description="Grade backpropagation homework.",
        epilog="To see it work, run `autograder demo`. Each command has its own --help.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[Arguments], int], *shared: Callable[[Parser], None]) -> Add:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        for add_shared in shared:
            add_shared(sub)
        return sub.add_argument

    add = command(demo)
    add("--out", metavar="DIR", type=Path, default="gradcheck-demo", help="default: %(default)s")

    add = command(grade, _add_assignment, _add_only, _add_unconfined, _add_seed)
    add("submissions", metavar="SUBMISSIONS", type=Path, help="a folder, or a platform's zip")
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder, or an earlier run's")
    add("--gradebook", metavar="FILE", type=Path, help="a CSV from Canvas or Moodle, to fill in")
    add("--column", metavar="NAME", help="the gradebook's column, if that is not clear")
    add("--groups", metavar="FILE", type=_groups, help="Canvas's CSV of groups, or none")
    add("--late", metavar="RULE", help="what late work loses: 2, 10%%, 10%%/day or none")
    add("--due", metavar="TIME", help='the deadline for --late, such as "2030-01-15 23:59"')
    add("--notebooks", action="store_true", help="also write each notebook with feedback in it")
    add("--jobs", metavar="N", type=_count, help="how many to grade at once (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")

    add = command(check, _add_assignment, _add_only, _add_unconfined)
    add("file", metavar="FILE", type=Path, help="a notebook, Python file, folder or zip")

    add = command(review)
    add("dir", metavar="DIR", type=Path, help="the folder that `grade` wrote")
    add("--port", metavar="N", type=_count, default=0, help="default: any that is free")

    add = command(replay, _add_unconfined)
    add("dir", metavar="DIR", type=Path, help="the folder that `grade` wrote")
    add("student", metavar="STUDENT", help="as in grades.csv")

    command(new)("dir", metavar="DIR", type=Path, help="a new folder")
    command(validate, _add_assignment)

    add = command(release, _add_assignment)
    add("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    add("--requirement", metavar="URL", help="where students' pip is to get gradcheck")

    add = command(gradescope, _add_assignment, _add_seed)
    add("--out", metavar="ZIP", type=Path, required=True, help="the file to write")
    return parser


def _add_assignment(parser: Parser) -> None:
    about = "a folder with an assignment.py, or a bundled name such as engine"
    parser.add_argument("assignment", metavar="ASSIGNMENT", help=about)


def _add_only(parser: Parser) -> None:
    about = "grade only these problems"
    parser.add_argument("--only", metavar="P,Q", type=_names, default=(), help=about)


def _add_unconfined(parser: Parser) -> None:
    about = "run student code with all your own rights"
    parser.add_argument("--unconfined", action="store_true", help=about)


def _add_seed(parser: Parser) -> None:
    parser.add_argument("--seed", metavar="S", help="of the private cases (default: a secret one)")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.strip(", ").split(",")]


def _groups(text: str) -> Path | str:
    return text if text == "none" else Path(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _assignment(args: Arguments) -> "Assignment":
    from autograder.assignment.lookup import find_assignment

    return find_assignment(args.assignment)


def _run_isolated(args: Arguments, arguments: Sequence[str]) -> int:
    """Run a command that runs student code: here if that is safe, or else in a container."""
    from autograder.sandbox import CannotConfine, Isolation, choose_isolation

    host = container.host_command()
    if args.unconfined:
        args.isolation = Isolation.UNCONFINED
    elif getattr(args, "scheduler", None):
        args.isolation = Isolation.CONFINED  # on the cluster's machines, whatever this one is
    else:
        try:
            args.isolation = choose_isolation()
        except CannotConfine as cause:
            if host:
                raise UserError(
                    f"the container cannot confine submissions either, because {cause}. "
                    "Update Docker or Podman, or grade on another machine."
                ) from None
            return _run_in_container(args, arguments, str(cause))
    if host:
        vars(args).update({name: Path(path.inside) for name, path in host.paths.items()})
    try:
        status: int = args.run(args)
        return status
    finally:
        if host and "out" in args:
            container.give_to_owner(args.out)


def _run_in_container(args: Arguments, arguments: Sequence[str], cause: str) -> int:
    from autograder.assignment.lookup import DECLARATION
    from autograder.student.keys import course_folder, framework_of

    engine = container.find_engine(cause)
    paths = {name: value for name, value in vars(args).items() if isinstance(value, Path)}
    typed = {name: str(path) for name, path in paths.items()}
    if "assignment" in args:
        paths["assignment"] = course_folder(args.assignment)
        typed["assignment"] = str(Path(args.assignment.removesuffix(DECLARATION)))
        framework = framework_of(args.assignment)
    else:
        from autograder.batch.replay import recorded

        _, key, _ = recorded(args.dir, args.student)
        framework = key.framework
    inside = {name: container.inside(path.resolve()) for name, path in paths.items()}
    host = container.HostCommand(
        list(arguments), {name: container.HostPath(typed[name], inside[name]) for name in paths}
    )
    out = paths.pop("out", None)
    if "file" in paths and paths["file"].is_file():  # it may import the modules beside it
        paths["file"] = paths["file"].resolve().parent
    _say(f"Running in a {engine.title()} container, because {cause}.", sys.stderr)
    image = container.ensure_image(engine, framework, lambda text: _say(text, sys.stderr))
    return container.run(engine, image, host, list(paths.values()), out)


def _show(result: "Result") -> None:
    from autograder.report.terminal import result_text

    print(result_text(result, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))


def _say(text: str, file: TextIO | None = None) -> None:
    """A student's file name could hold the codes that control a terminal."""
    if host := container.host_command():
        text = host.as_typed(text)
    print(visible(text), file=file, flush=True)


def _done(*lines: str) -> int:
    for line in lines:
        _say(line.replace("\n", " "))
    return SUCCESS


def _fail(status: int, message: str) -> int:
    _say(f"autograder: {message}", sys.stderr)
    return status
