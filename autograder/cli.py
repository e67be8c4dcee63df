"""The `autograder` command."""

import argparse
import sys
from pathlib import Path

from autograder.errors import UserError


def main() -> int:
    parser = argparse.ArgumentParser(prog="autograder")
    commands = parser.add_subparsers(required=True, dest="command")
    for name in ("grade", "check"):
        command = commands.add_parser(name)
        command.add_argument("assignment")
        command.add_argument("path", type=Path)
        command.add_argument("--only", type=lambda text: text.split(","), default=())
        command.add_argument("--unconfined", action="store_true")
        if name == "grade":
            command.add_argument("--out", type=Path, required=True)
            command.add_argument("--seed", default="1")
            command.add_argument("--jobs", type=int)
    try:
        return _run(parser.parse_args())
    except UserError as error:
        print(f"autograder: {error}", file=sys.stderr)
        return 2


def _run(args: argparse.Namespace) -> int:
    import msgspec

    from autograder.assignment.lookup import find_assignment
    from autograder.batch.single import judge_path
    from autograder.gradebook import grades_csv
    from autograder.intake import open_class
    from autograder.judge import judge
    from autograder.key.build import build_key
    from autograder.sandbox import Isolation, Sandbox

    assignment = find_assignment(args.assignment)
    isolation = Isolation.UNCONFINED if args.unconfined else Isolation.CONFINED
    with Sandbox(isolation, [assignment.folder, args.path]) as sandbox:
        if args.command == "check":
            result = judge_path(build_key(assignment), args.path, sandbox, args.only)
            for problem in result.problems:
                print(problem.name, problem.status, problem.score, problem.mistake or "")
            return int(any(problem.status != "correct" for problem in result.problems))
        key = build_key(assignment, args.seed)
        with open_class(args.path, [args.out], assignment=assignment.name) as download:
            results = [judge(key, entry.read(), sandbox, args.only) for entry in download.entries]
    (args.out / "results").mkdir(parents=True, exist_ok=True)
    for result in results:
        (args.out / "results" / f"{result.student}.json").write_bytes(msgspec.json.encode(result))
    names = [bank.name for bank in key.select(args.only)]
    (args.out / "grades.csv").write_bytes(grades_csv(results, names))
    return 0
