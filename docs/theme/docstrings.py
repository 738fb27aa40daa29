"""Prepares the NumPy docstrings and the signatures for the reference."""

import importlib
import re

import griffe

import sdpca

ESTIMATOR_METHODS = {"fit", "fit_transform", "partial_fit", "predict", "predict_proba", "transform"}
SHARED_ENTRY = re.compile(r"^\w+(, \w+)+(?= :|$)", re.M)
CHOICES = re.compile(r"(?<= : )\{(.*)\}")
NAME = re.compile(r"(?<!`)`(\w+)`(?!`)")


def link(match: re.Match) -> str:
    name = match[1]
    return f"[{match[0]}][{getattr(sdpca, name).__module__}.{name}]" if name in sdpca.__all__ else match[0]


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            # Griffe splits the entry "a, b" and gives b the default of a. A no-break space keeps it whole.
            text = SHARED_ENTRY.sub(lambda names: names[0].replace(" ", "\xa0"), obj.docstring.value)
            # It also takes the first of several choices in braces for the default.
            text = CHOICES.sub(lambda choices: choices[1].replace(", ", " | "), text)
            obj.docstring.value = NAME.sub(link, text)

    def on_function_instance(self, *, func: griffe.Function, **_: object) -> None:
        if func.name in ESTIMATOR_METHODS and not func.docstring:  # It would be hidden.
            func.docstring = griffe.Docstring("Follows scikit-learn's conventions.", parent=func)
        for parameter in func.parameters:
            # A reader wants the value of a default, not the name of its constant.
            if isinstance(parameter.default, griffe.ExprName) and parameter.default.name.isupper():
                value = getattr(importlib.import_module(func.module.path), parameter.default.name, None)
                if isinstance(value, int | float | str | tuple):
                    parameter.default = repr(value)
