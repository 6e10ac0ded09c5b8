import subprocess
import sys

import pytest


def printed(*lines, tuned=True):
    start = ["import sys", "from nidsline.process import *", "tune()" * tuned]
    return subprocess.check_output([sys.executable, "-c", "\n".join([*start, *lines])], text=True).split()


@pytest.mark.parametrize("statement", ["from xml.dom import minidom", "import xml.dom.minidom as minidom"])
def test_a_deferred_module_loads_when_it_is_used(statement):
    loaded = "print('xml.dom.minicompat' in sys.modules)"
    used = "print(minidom.parseString('<a/>').firstChild.tagName)"
    block = f"with deferred('xml.dom.minidom'): {statement}"
    assert printed(block, loaded, used, loaded) == ["False", "a", "True"]
    assert printed(f"{block}; {used}", statement, "print(type(minidom).__name__)") == ["a", "module"]
    assert printed(block, loaded, tuned=False) == ["True"]


def test_an_import_after_the_block_gets_the_module_itself():
    block = "with deferred('xml.dom.minidom'), hidden('wave'): import xml.dom.minidom"
    after = "import wave; from xml.dom import minidom; print(type(minidom).__name__, wave.__name__)"
    assert printed(block, after) == ["module", "wave"]
