"""Why an analysis stopped. The messages are the command's: `--cell-type` is `cell_type=`."""


class Error(Exception):
    """The base of every error that cohortde raises."""


class OptionsError(Error, ValueError):
    """The options contradict each other, or name something that the input lacks."""


class DataError(Error, ValueError):
    """The input was read, but its values cannot be used."""


class DesignError(Error, ValueError):
    """The samples cannot answer the question, or the method cannot honour the design."""


class FileError(Error, OSError):
    """A file cannot be read or written, or an input is damaged."""
