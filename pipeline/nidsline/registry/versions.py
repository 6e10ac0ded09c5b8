"""Numbered folders that never change once written, each versioned by DVC on its own."""

from dataclasses import dataclass
from pathlib import Path

from nidsline.errors import UserError


@dataclass(frozen=True)
class VersionStore:
    folder: Path

    def numbers(self) -> list[int]:
        """Including those that are versioned but have not been pulled."""
        return sorted({int(path.stem) for path in self.folder.glob("*") if path.stem.isdecimal()})

    def place(self, number: int) -> Path:
        return self.folder / str(number)

    def __getitem__(self, number: int) -> Path:
        if not self.place(number).is_dir():
            raise UserError(f"{self.place(number)} is missing. Fetch it with `dvc pull`.")
        return self.place(number)

    def unversioned(self) -> list[Path]:
        """An empty record is what DVC leaves when it is killed while writing one."""
        records = {path: path.with_suffix(".dvc") for path in map(self.place, self.numbers())}
        return [path for path, record in records.items() if not (record.exists() and record.stat().st_size)]
