"""What bad and doubtful input gives."""


class Error(ValueError):
    """Bad input. The message names the file, the fault and the remedy."""

    __module__ = "detr_cpp"


class InputWarning(UserWarning):
    """What the command would print as a warning, or as the error of one page among others."""

    __module__ = "detr_cpp"
