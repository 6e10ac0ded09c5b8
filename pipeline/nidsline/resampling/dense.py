"""For samplers that take no sparse matrix."""

from typing import Any


class DenseOnly:
    """List it before the imbalanced-learn base class."""

    def _check_X_y(self, X: Any, y: Any, accept_sparse: Any = False) -> Any:
        return super()._check_X_y(X, y, accept_sparse)  # type: ignore[misc]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = False
        return tags
