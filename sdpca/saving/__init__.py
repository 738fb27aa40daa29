"""Fitted models as files without pickles, and the recheck of the bounds that they state."""

from sdpca.saving.files import load, save
from sdpca.saving.new_rows import transform
from sdpca.saving.verification import Verification, verify

__all__ = ["Verification", "load", "save", "transform", "verify"]
