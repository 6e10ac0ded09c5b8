"""SPE-ACGAN (Yang et al., 2023): ACGAN oversamples the small classes, then SPE undersamples the large."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from imblearn.base import BaseSampler
from sklearn.base import clone

from nidsline.errors import UserError
from nidsline.resampling.acgan import ACGAN, DenseOnly
from nidsline.resampling.arrays import OneHotBlocks, Seed, class_counts, require_memory
from nidsline.resampling.records import Resampled
from nidsline.resampling.rule import SizeRule, oversampling_targets, undersampling_targets
from nidsline.resampling.settings import Sampling
from nidsline.resampling.spe import SPE


@dataclass(kw_only=True, eq=False, repr=False)
class SPEACGAN(DenseOnly, BaseSampler):
    """Bring each class to its target. The real rows that stay come first, then the new ones.

    Attributes:
        kept_indices_: The real rows kept, in input order.
    """

    sampling_strategy: str | SizeRule | dict = "auto"  # auto is the default rule; a dict, the rows per class
    benign: Hashable | None = None  # the rule's benign label. None is "Benign", or else the largest class
    spe: SPE | None = None  # with your own settings; its sampling_strategy is not used
    acgan: ACGAN | None = None  # likewise
    random_state: Seed = None  # seeds both, unless they have a seed of their own

    _sampling_type = "bypass"
    _parameter_constraints: ClassVar[dict] = {"spe": [SPE, None], "acgan": [ACGAN, None]}

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts = class_counts(y)
        targets = self._targets(counts)
        require_memory(sum(targets.values()), X.shape[1], 2)
        spe, acgan = clone(self.spe or SPE()), clone(self.acgan or ACGAN())
        for sampler in spe, acgan:
            if sampler.random_state is None:
                sampler.set_params(random_state=self.random_state)

        new_x, new_y = acgan.synthesise(X, y, {c: max(0, targets[c] - rows) for c, rows in counts.items()})
        spe.set_params(sampling_strategy={c: min(targets[c], rows) for c, rows in counts.items()})
        kept_x, kept_y = spe.fit_resample(X, y, added=(new_x, new_y))
        self.kept_indices_ = spe.sample_indices_
        return np.vstack([kept_x, new_x]), np.concatenate([kept_y, new_y])

    def _targets(self, counts: dict) -> dict:
        strategy = SizeRule() if self.sampling_strategy == "auto" else self.sampling_strategy
        if isinstance(strategy, dict):
            targets, named = counts | strategy, list(strategy)
        elif isinstance(strategy, SizeRule):
            usual = "Benign" if "Benign" in counts else max(counts, key=counts.__getitem__)
            named = [usual if self.benign is None else self.benign]
            targets = strategy.targets(counts, named[0])
        else:
            raise UserError(f'sampling_strategy must be "auto", a SizeRule or a dict, not {strategy!r}.')
        if absent := [label for label in named if label not in counts]:
            raise UserError(f"No row has the label {absent[0]!r}. The labels are {list(counts)}.")
        return targets


def resample(x: np.ndarray, y: np.ndarray, settings: Sampling, blocks: OneHotBlocks) -> Resampled:
    sampler = SPEACGAN(
        sampling_strategy=undersampling_targets(y, settings) | oversampling_targets(x, y, settings),
        spe=SPE.from_settings(settings),
        acgan=ACGAN.from_settings(settings, blocks),
    )
    all_x, all_y = sampler.fit_resample(x, y)
    kept = sampler.kept_indices_
    return Resampled(kept, all_x[len(kept) :], all_y[len(kept) :], "acgan")
