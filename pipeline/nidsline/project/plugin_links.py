"""A folder for each experiment, resample and tuning, with links to the user's files that it runs.

dvc.yaml can name only what every entry of params.yaml has. So a stage depends on the folder of its entry.
"""

import os
from pathlib import Path

from nidsline.files import atomic_folder
from nidsline.plugins import source_of
from nidsline.project.folder import Project

NAMES = "names.txt"  # DVC warns of an empty folder


def write(project: Project) -> None:
    params, root = project.params(), project.plugin_links
    entries = {f"experiments/{name}": each.settings.plugins for name, each in params.experiments.items()}
    entries |= {f"resamples/{name}": each.plugins for name, each in params.resamples.items()}
    entries |= {f"tunings/{name}": each.plugins for name, each in params.tunings.items()}
    wanted: dict[Path, Path | str] = {Path(NAMES): "\n".join(entries) + "\n"}
    for entry, paths in entries.items():
        wanted[Path(entry, NAMES)] = "\n".join(paths) + "\n"
        for source in map(source_of, paths):
            if (project.root / source).is_file():
                target = os.path.relpath(project.root / source, root / entry)
                wanted[Path(entry, source.replace("/", "."))] = Path(target)
    files = (path for path in root.rglob("*") if not path.is_dir())
    if wanted != {path.relative_to(root): _content(path) for path in files}:
        with atomic_folder(root) as folder:
            for path, content in wanted.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    (folder / path).symlink_to(content)
                else:
                    (folder / path).write_text(content)


def _content(path: Path) -> Path | str:
    return path.readlink() if path.is_symlink() else path.read_text(errors="replace")
