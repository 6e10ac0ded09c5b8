"""How new rows are taken, and what a challenger must show. Light to import, for the command line."""

from dataclasses import dataclass

from nidsline.errors import UserError


@dataclass(frozen=True)
class Policy:
    holdout: float = 0.3  # the share of the new rows, the last, that both models are compared on
    min_rows: int = 100  # the fewest such rows to compare them on
    recall_margin: float = 0.02  # the recall that an attack class may lose on the fixed test rows
    false_alarm_margin: float = 0.005  # the false-alarm rate that may be gained there
    spare_rows: int = 4  # that any class may lose: a sign test cannot tell fewer than five from chance
    label_all: str | None = None  # for the new rows that have no label
    label_table: str | None = None  # a file of rules for the new rows, which come before the dataset's
    reviewed: bool = False  # whether `label_all` holds for the rows that raise alerts too

    def __post_init__(self) -> None:
        if not 0 < self.holdout < 1:
            raise UserError(f"The holdout is {self.holdout}. Give a share between 0 and 1, such as 0.3.")
        if self.min_rows < 1 or self.spare_rows < 0:
            raise UserError("Give a minimum of 1 row or more, and 0 spare rows or more.")
        if not (0 <= self.recall_margin <= 1 and 0 <= self.false_alarm_margin <= 1):
            raise UserError("A margin is a fraction. Give one from 0 to 1, such as 0.02.")
