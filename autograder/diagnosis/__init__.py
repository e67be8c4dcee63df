"""Name the mistake behind a failure."""


def diagnose(mark: object, work: object) -> str | None:
    return None
