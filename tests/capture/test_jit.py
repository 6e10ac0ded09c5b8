from nidsline.capture.jit import compiled


def test_a_loop_with_nowhere_to_be_cached_is_compiled_all_the_same():
    assert compiled(eval("lambda x: x + 1"))(1) == 2  # it has no file, so no folder to be cached in
