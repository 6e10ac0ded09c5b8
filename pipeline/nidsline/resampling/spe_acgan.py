"""SPE-ACGAN (Yang et al., 2023): ACGAN grows the small classes, then SPE cuts the large ones."""

from collections.abc import Hashable
from typing import ClassVar

import numpy as np
from imblearn.base import BaseSampler
from sklearn.base import clone
from sklearn.utils._param_validation import StrOptions

from nidsline.errors import UserError
from nidsline.resampling.acgan import ACGAN
from nidsline.resampling.dense import DenseOnly
from nidsline.resampling.draws import Seed
from nidsline.resampling.memory import require_memory
from nidsline.resampling.rule import SizeRule, additions, class_counts, cuts
from nidsline.resampling.spe import SPE


class SPEACGAN(DenseOnly, BaseSampler):
    """Bring each class to its target. The real rows that stay come first, then the new ones.

    Args:
        sampling_strategy: A `SizeRule`, "auto" for the default one, or a dict of the rows per class.
        benign: The label that the rule treats as benign. `None` is "Benign", or else the largest class.
        spe, acgan: Samplers with your own settings. Their `sampling_strategy` is not used.
        random_state: Seeds both, unless they have a seed of their own.

    Attributes:
        kept_indices_: The real rows kept, in input order.
    """

    _sampling_type = "bypass"
    _parameter_constraints: ClassVar[dict] = {
        "sampling_strategy": [StrOptions({"auto"}), SizeRule, dict],
        "benign": "no_validation",
        "spe": [SPE, None],
        "acgan": [ACGAN, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        sampling_strategy: str | SizeRule | dict = "auto",
        benign: Hashable | None = None,
        spe: SPE | None = None,
        acgan: ACGAN | None = None,
        random_state: Seed = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.benign = benign
        self.spe = spe
        self.acgan = acgan
        self.random_state = random_state

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts = class_counts(y)
        targets = self._targets(counts)
        require_memory(sum(targets.values()), X.shape[1], 2, "Ask for fewer rows with sampling_strategy.")
        spe, acgan = clone(self.spe or SPE()), clone(self.acgan or ACGAN())
        for sampler in spe, acgan:
            sampler._validate_params()
            if sampler.random_state is None:
                sampler.set_params(random_state=self.random_state)

        new_x, new_y = acgan.synthesise(X, y, additions(counts, targets))
        spe.set_params(sampling_strategy=cuts(counts, targets))
        kept_x, kept_y = spe.fit_resample(X, y, added=(new_x, new_y))
        self.kept_indices_ = spe.sample_indices_
        return np.vstack([kept_x, new_x]), np.concatenate([kept_y, new_y])

    def _targets(self, counts: dict) -> dict:
        strategy = SizeRule() if self.sampling_strategy == "auto" else self.sampling_strategy
        if isinstance(strategy, dict):
            targets = counts | strategy
            named = list(strategy)
        else:
            usual = "Benign" if "Benign" in counts else max(counts, key=counts.__getitem__)
            named = [usual if self.benign is None else self.benign]
            targets = strategy.targets(counts, named[0])
        if absent := [label for label in named if label not in counts]:
            raise UserError(f"No row has the label {absent[0]!r}. The labels are {list(counts)}.")
        return targets
