"""Downloading the open datasets, with resume, retries and checksums."""

import shutil
import time
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import requests
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from nidsline.data.catalog import File, Publication
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.terminal import say

PAUSES = (0.5, 1, 2, None)  # in seconds, after each failed attempt
WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


def fetch(publication: Publication, folder: Path, mirror: str | None = None) -> dict[str, Path]:
    """Each file by name, checked: one that `folder` has, or else a hidden download in it.

    A mirror is an address or a local folder, and holds the files by name.
    """
    if not publication.url:
        raise UserError(
            f"{publication.title} is given out on request, at {publication.page}. {publication.ask}\n"
            f"Then run: nids data add {publication.name} PATH"
        )
    folder.mkdir(parents=True, exist_ok=True)
    by_digest, found = {file.sha256: file for file in publication.files}, {}
    for file in publication.files:
        paths = (folder / file.name, folder / f".{file.name}.whole.part")
        if path := next((p for p in paths if p.is_file() and file_digest(p) == file.sha256), None):
            found[file.name] = path
    for file in publication.files:
        # Some mirrors have the names of UNSW-NB15's files swapped, so a download is named by its checksum.
        asked = [file]
        while file.name not in found:
            download = _download(_address(publication, asked[-1], mirror), folder / f".{asked[-1].name}.part")
            if (got := by_digest.get(file_digest(download))) is None or (got is not file and got in asked):
                download.unlink()
                raise UserError(
                    f"{file.name} does not have its published sha256, and was discarded. "
                    f"Try again, or get it from {publication.page} and use `nids data add`."
                )
            found[got.name] = download.replace(folder / f".{got.name}.whole.part")
            asked.append(got)
    return found


def _address(publication: Publication, file: File, mirror: str | None) -> str | Path:
    if mirror is None:
        return publication.url + quote(file.remote or file.name)
    if (parts := urlsplit(mirror)).scheme in ("", "file"):
        return Path(url2pathname(parts.path) if parts.scheme else mirror, file.name)
    return f"{mirror.rstrip('/')}/{quote(file.name)}"


def _download(address: str | Path, partial: Path) -> Path:
    """The file that now has all of it. This is not `partial` if the download had to start again."""
    if isinstance(address, Path):
        return shutil.copyfile(address, partial.with_suffix(".again.part"))
    for pause in PAUSES:
        try:
            return _request(address, partial)
        except requests.RequestException as error:
            status = None if error.response is None else error.response.status_code
            cause = f"HTTP {status}" if status else type(error).__name__
            if pause is None or status not in (None, *WORTH_RETRYING) or isinstance(error, ValueError):
                break
            say(f"{cause} from {address}. Trying again.")
            time.sleep(pause)
    raise UserError(
        f"Could not download {address} ({cause}). Run the command again to resume, or pass --mirror URL."
    )


def _request(url: str, partial: Path) -> Path:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=30) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:  # it is all here
            return partial
        response.raise_for_status()
        pieces = response.iter_content(1 << 16)
        if (first := next(pieces, b"")).lstrip().lower().startswith((b"<!doctype", b"<html", b"<head")):
            raise UserError(
                f"{url} gave a web page in place of the file, as a login or a proxy would. What was "
                "downloaded is kept. Run the command again to resume, or pass --mirror URL."
            )
        resumes = response.headers.get("Content-Range", f"bytes {have}-").startswith(f"bytes {have}-")
        if have and not (response.status_code == requests.codes.partial_content and resumes):
            have, partial = 0, partial.with_suffix(".again.part")
        total = have + int(response.headers.get("Content-Length", 0))
        with (
            Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)) as bar,
            partial.open("ab" if have else "wb") as out,
        ):
            task = bar.add_task(
                url.rpartition("/")[2], total=total or None, completed=have + out.write(first)
            )
            for piece in pieces:
                bar.advance(task, out.write(piece))
    return partial
