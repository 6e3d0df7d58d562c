import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/embedding.md"


def test_the_examples_run_in_order():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, names)
    assert names["world"].observers()["body_z"][-1] > 40
