"""Classes that are named by import path, as `my_module:MyClass`: in a file of the project, or installed.

A project's file is never imported. Its bytes are run, so a model can keep the code that it was made with.
"""

import hashlib
import inspect
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any

from nidsline.errors import UserError

IMPORT_PATH = r"^([A-Za-z_]\w*\.)*[A-Za-z_]\w*:[A-Za-z_]\w*$"
COPIES = "code"  # within a model's or a resample's folder
CLASS = "class"  # the key that makes an option an object, as in {class: "sklearn.svm:SVC", C: 10}

type Code = Mapping[str, bytes]  # the content of files, by their paths within the project


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(IMPORT_PATH, name))


def source_of(path: str) -> str:
    """The file that an import path means, if the project has it."""
    return f"{path.partition(':')[0].replace('.', '/')}.py"


def named_in(name: str, options: Any) -> list[str]:
    """The import paths in a setting and in its options."""
    return [path for path in (name, *_nested(options)) if is_import_path(path)]


def _nested(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield value.get(CLASS)
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _nested(each)


def read(paths: Iterable[str], root: Path = Path()) -> dict[str, bytes]:
    """Those of their files that are under `root`."""
    return {file: (root / file).read_bytes() for file in map(source_of, paths) if (root / file).is_file()}


def save(code: Code, folder: Path) -> None:
    for source, content in code.items():
        (folder / COPIES / source).parent.mkdir(parents=True, exist_ok=True)
        (folder / COPIES / source).write_bytes(content)


def saved(folder: Path) -> dict[str, bytes]:
    files = sorted((folder / COPIES).rglob("*.py"))
    return {file.relative_to(folder / COPIES).as_posix(): file.read_bytes() for file in files}


def hashes(code: Code) -> dict[str, str]:
    return {name: hashlib.sha256(code[name]).hexdigest() for name in code if name.endswith(".py")}


def versions(paths: Iterable[str], code: Code) -> dict[str, str]:
    """Of the installed ones, once they are imported. A module of no distribution has its hash instead."""
    from importlib.metadata import packages_distributions, version

    found: dict[str, str] = {}
    modules = {path.partition(":")[0] for path in paths if source_of(path) not in code}
    distributions = packages_distributions() if modules else {}
    for name in sorted(modules & sys.modules.keys()):
        if packages := distributions.get(name.partition(".")[0]):
            found |= {package: version(package) for package in packages}
        elif file := sys.modules[name].__file__:
            found[name] = f"sha256 {hashlib.sha256(Path(file).read_bytes()).hexdigest()[:12]}"
    return found


def run(source: str, content: bytes) -> ModuleType:
    """A file as a module. It is named by its content, so that two versions can serve side by side."""
    name = f"plugin_{hashlib.sha256(source.encode() + content).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)  # dataclasses and skops look it up here
        module.__file__ = str(Path(source).resolve())
        try:
            exec(compile(content, source, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            cause = _located(error, [source])
            raise UserError(f"{source} failed to load with {cause}. Correct the file.") from error
    return sys.modules[name]


def find_class(path: str, code: Code) -> type:
    """From its file if `code` has that, and otherwise from an installed package."""
    source, (module_name, _, name) = source_of(path), path.partition(":")
    if source in code:
        module = run(source, code[source])
    else:
        try:
            module = import_module(module_name)
        except Exception as error:
            remedy = "Name the module without .py" if module_name.endswith(".py") else "Add or install it"
            raise UserError(
                f"{path} needs the file {source} in the project folder, or an installed {module_name}, "
                f"whose import failed with {error!r}. {remedy}."
            ) from error
    if not isinstance(found := getattr(module, name, None), type):
        where = source if source in code else module_name
        raise UserError(f"{where} defines no class called {name}. Check the spelling of {path}.")
    return found


def build(
    path: str, options: Mapping[str, Any], code: Code, classes: Sequence[str] = (), /, **offered: Any
) -> Any:
    """An object of the class. It also gets those `offered` arguments that it names and `options` lack."""

    def converted(value: Any) -> Any:
        if isinstance(value, list):
            return [converted(each) for each in value]
        if not isinstance(value, dict):
            return value
        rest = {key: each for key, each in value.items() if key != CLASS}
        if is_import_path(value.get(CLASS)):
            return build(value[CLASS], rest, code, classes, **offered)
        by_class = value.keys() <= set(classes)  # the object sees classes as numbers
        return {classes.index(key) if by_class else key: converted(each) for key, each in value.items()}

    kind = find_class(path, code)
    with explained(path, code, "Check its options."):
        wanted = {key: value for key, value in offered.items() if key in _parameters(kind)}
        return kind(**wanted | {key: converted(value) for key, value in options.items()})


def _parameters(kind: type) -> set[str]:
    """With those of the classes to which it passes `**kwargs` on."""
    names: set[str] = set()
    for constructor in (vars(each)["__init__"] for each in kind.__mro__[:-1] if "__init__" in vars(each)):
        parameters = inspect.signature(constructor).parameters
        names |= parameters.keys()
        if all(each.kind is not each.VAR_KEYWORD for each in parameters.values()):
            break
    return names


@contextmanager
def explained(path: str, sources: Collection[str], remedy: str) -> Iterator[None]:
    """A plug-in's error is the user's to fix. It is placed at the last line that ran in their own files."""
    try:
        yield
    except (UserError, OSError):
        raise
    except Exception as error:
        raise UserError(f"{path} failed with {_located(error, sources)}. {remedy}") from error


def _located(error: Exception, sources: Collection[str]) -> str:
    own = [frame for frame in extract_tb(error.__traceback__) if frame.filename in sources]
    return f"{error!r} at {own[-1].filename}:{own[-1].lineno}" if own else repr(error)
