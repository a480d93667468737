"""PySide6 objects that follow PythonQt's rules, and refuse what it would refuse.

Properties are attributes and hide their getters; there are no keyword arguments; signals connect by
signature. On CTK and Slicer classes only the members in slicer-api.json exist, and of those only
the ones that Slicer 5.8 to 5.12 all have.
"""

import enum
import inspect
import json
import traceback
from pathlib import Path

from PySide6 import QtCore

API = json.loads(Path(__file__).with_name("slicer-api.json").read_text())["classes"]
#: PythonQt only prints an exception in a handler. Here it is kept, to fail the test.
handler_errors = []
_ARGUMENT_TYPES = {"QString": str, "bool": bool, "int": int, "double": (int, float), "QStringList": (list, tuple)}


def unwrap(value):
    return value._raw if isinstance(value, Wrapped) else value


def wrap(value):
    return Wrapped(value) if isinstance(value, QtCore.QObject) else value


def _members(raw, *kinds):
    name, found = type(raw).__name__, {}
    while name in API:
        for kind in kinds:
            for member, facts in API[name][kind].items():
                overloads = [o for o in (facts if isinstance(facts, list) else [facts]) if "since" not in o]
                if overloads:
                    found.setdefault(member, []).extend(overloads)
        name = API[name]["base"]
    return found


def _stock(raw):
    return next(cls for cls in type(raw).__mro__ if cls.__module__.startswith("PySide6"))


def _stock_property(raw, name):
    meta = _stock(raw).staticMetaObject
    index = meta.indexOfProperty(name)
    return meta.property(index) if index >= 0 and name != "singleShot" else None


def _fits(value, type_name):
    if type_name.startswith("vtk"):
        return value is None or value.IsA(type_name.rstrip("*"))
    return isinstance(value, _ARGUMENT_TYPES.get(type_name, object))


def _callable(function, overloads=None):
    def call(*args, **kwargs):
        matches = overloads is None or any(
            o["required"] <= len(args) <= len(o["args"]) and all(map(_fits, args, o["args"])) for o in overloads
        )
        if kwargs or not matches:
            raise ValueError(f"PythonQt finds no overload of {function} for {args} {kwargs}")
        return wrap(function(*map(unwrap, args)))

    return call


class Wrapped:
    def __init__(self, raw):
        object.__setattr__(self, "_raw", raw)

    def __getattr__(self, name):
        raw = self._raw
        if name in _members(raw, "properties"):
            return getattr(raw, name)
        if overloads := _members(raw, "slots", "invokables").get(name):
            return _callable(getattr(raw, name), overloads)
        if found := _stock_property(raw, name):
            return found.read(raw)
        if isinstance(getattr(_stock(raw), name), QtCore.Signal):
            raise AttributeError(f"Connect {name} by its signature")
        return _callable(getattr(raw, name))

    def __setattr__(self, name, value):
        raw = self._raw
        if facts := _members(raw, "properties").get(name):
            if not facts[0]["writable"] or not _fits(value, facts[0]["type"]):
                raise AttributeError(f"{name} does not take {value!r}")
            setattr(raw, name, value)
            return
        found = _stock_property(raw, name)
        if found is None or not _fits(value, found.typeName()) or not found.write(raw, unwrap(value)):
            raise AttributeError(f"{type(raw).__name__} has no property {name} that takes {value!r}")

    def connect(self, signature, handler):
        raw, (name, types) = self._raw, signature.rstrip(")").split("(")
        types = types.split(",") if types else []
        declared = any(overload["args"] == types for overload in _members(raw, "signals").get(name, ()))
        if not declared and _stock(raw).staticMetaObject.indexOfSignal(signature) < 0:
            raise ValueError(f"{type(raw).__name__} has no signal {signature}")
        plain = inspect.isfunction(handler) or inspect.ismethod(handler)
        parameters = inspect.signature(handler).parameters.values()
        count = (
            len(types)
            if not plain or any(p.kind == p.VAR_POSITIONAL for p in parameters)
            else min(len(parameters), len(types))
        )

        def receive(*args):
            try:
                handler(*args[:count])
            except Exception:
                handler_errors.append(traceback.format_exc())

        # PySide passes as many arguments as the receiver names.
        getattr(raw, name).connect((lambda: receive(), lambda a: receive(a), lambda a, b: receive(a, b))[len(types)])
        return True


class WrappedClass:
    """A constructor, with static functions and unscoped enums."""

    def __init__(self, cls):
        self._cls = cls

    def __call__(self, *args, **kwargs):
        return _callable(self._cls)(*args, **kwargs)

    def __getattr__(self, name):
        for scope in vars(self._cls).copy():
            found = getattr(self._cls, scope, None)
            if isinstance(found, enum.EnumMeta) and name in found.__members__:
                return found[name]
        found = getattr(self._cls, name)
        if isinstance(found, enum.EnumMeta):
            raise AttributeError(f"PythonQt's enums are unscoped: {name}")
        return _callable(found) if callable(found) else found
