"""Errors that the user can fix."""

import errno
import os

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class UserError(ValueError):
    """A mistake in input or settings. Its message names the cause and the remedy."""


def lack_of_room(error: BaseException) -> int | None:
    """The system's error number, if a write found no room. Polars and SQLite say so only in words."""
    if isinstance(error, UserError):
        return None
    if isinstance(error, OSError) and error.errno:
        return error.errno if error.errno in NO_ROOM else None
    words = {os.strerror(number): number for number in NO_ROOM} | {"database or disk is full": errno.ENOSPC}
    return next((number for text, number in words.items() if text in str(error)), None)
