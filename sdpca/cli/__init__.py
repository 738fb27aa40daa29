"""The ``sdpca`` command.

NumPy and everything heavier is imported inside the commands, so that help and usage errors are immediate.
"""

from sdpca.cli.app import main

__all__ = ["main"]
