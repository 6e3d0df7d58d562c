from support import declarations


def test_the_declarations_are_current():
    assert declarations.make() == declarations.FILE.read_text(encoding="utf-8"), declarations.__doc__
