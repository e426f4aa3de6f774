"""The errors that medstress raises on purpose. Each message names the cause and the mend."""


class MedstressError(Exception):
    """Base of every error that is meant for the user to read."""


class InputError(MedstressError):
    """A file, flag, plan or model name cannot be used as given."""


class ModelError(MedstressError):
    """A model cannot be reached or used at all: wrong key, spent credit, no such model."""


class StoreError(MedstressError):
    """The run file is damaged, too new, in use or cannot be written."""
