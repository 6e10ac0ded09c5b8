"""Downloading the open datasets, with resume and checksums."""

from pathlib import Path
from urllib.parse import quote

import requests
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from nidsline.data.catalog import File, Publication
from nidsline.digests import file_digest
from nidsline.errors import UserError


def fetch(publication: Publication, folder: Path, mirror: str | None = None) -> list[Path]:
    """Download each file into `folder`, going on from what is there. A mirror holds the files by name."""
    if not publication.url:
        raise UserError(
            f"{publication.title} is given out on request, at {publication.page}. {publication.ask}\n"
            f"Then run: nids data add {publication.name} PATH"
        )
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for file in publication.files:
        url = (
            f"{mirror.rstrip('/')}/{quote(file.name)}"
            if mirror
            else publication.url + quote(file.remote or file.name)
        )
        paths.append(folder / file.name)
        if not paths[-1].exists():
            partial = folder / f".{file.name}.part"
            _download(url, partial)
            _check(publication, file, partial)
            partial.rename(paths[-1])
    return paths


def _download(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=30) as response:
            if response.status_code == requests.codes.range_not_satisfiable:  # it is all here
                return
            response.raise_for_status()
            have *= response.status_code == requests.codes.partial_content
            total = have + int(response.headers.get("Content-Length", 0))
            columns = (*Progress.get_default_columns(), DownloadColumn())
            with (
                Progress(*columns, console=Console(stderr=True)) as bar,
                partial.open("ab" if have else "wb") as out,
            ):
                task = bar.add_task(partial.stem.lstrip("."), total=total or None, completed=have)
                for piece in response.iter_content(1 << 16):
                    bar.advance(task, out.write(piece))
    except requests.RequestException as error:
        cause = f"HTTP {error.response.status_code}" if error.response is not None else type(error).__name__
        raise UserError(
            f"Could not download {url} ({cause}). Run the command again to resume, or pass --mirror URL."
        ) from None


def _check(publication: Publication, file: File, partial: Path) -> None:
    # Any of the dataset's checksums will do: some mirrors have the names of UNSW-NB15's files swapped.
    if file_digest(partial) not in {each.sha256 for each in publication.files}:
        partial.unlink()
        raise UserError(
            f"{file.name} does not have its published sha256, and was discarded. "
            f"Try again, or get it from {publication.page} and use `nids data add`."
        )
