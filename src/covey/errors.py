"""The one error for a caller's mistakes."""


class InputError(ValueError):
    """Something is wrong with the data, a file or a parameter. Any other ValueError is a bug."""
