from support.pages import blocks


def test_the_examples_run_in_order():
    names = {}
    for example in blocks("embedding", "python"):
        exec(example, names)
    assert names["world"].observers()["body_z"][-1] > 40
