"""Version marks on pickled objects."""

from typing import Any

_KEY = "format_version"


def versioned_state(state: dict[str, Any], version: int) -> dict[str, Any]:
    return state | {_KEY: version}


def current_state(stored: dict[str, Any], version: int, kind: str) -> dict[str, Any]:
    """The stored attributes, unless a later release wrote them."""
    if stored[_KEY] > version:
        raise ValueError(
            f"This {kind} was saved in format {stored[_KEY]}, and this release of sdpca reads formats up to "
            f"{version}. Upgrade sdpca."
        )
    return {name: value for name, value in stored.items() if name != _KEY}
