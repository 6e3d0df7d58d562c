"""A short way to declare a record's fields."""


def fields(kind: str, names: str) -> list[tuple[str, str]]:
    """Fields of one kind, from their names with spaces between."""
    return [(name, kind) for name in names.split()]
