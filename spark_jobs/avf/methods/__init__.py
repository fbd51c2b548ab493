"""The ranking methods. To add one, write a `Method` and name it in `METHODS`."""

from avf.errors import SettingError

METHODS = ("avf", "log-frequency", "subspace")


def method_named(name: str) -> None:
    if name not in METHODS:
        raise SettingError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
