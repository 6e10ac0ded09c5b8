"""The one exception that means "the user can fix this"."""


class UserError(ValueError):
    """A mistake in input or settings. Its message names the cause and the remedy."""
