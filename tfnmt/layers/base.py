"""What all our layers and models share: weights from the start, and a config that Keras saves."""

import functools
import inspect
from typing import Any, Self, TypeVar

import keras

_Class = TypeVar("_Class", bound=type)


def serializable(cls: _Class) -> _Class:
    """Registers a class with Keras, where one of the user's cannot displace one of ours."""
    package = "tfnmt" if cls.__module__.startswith("tfnmt.") else "Custom"
    return keras.saving.register_keras_serializable(package)(cls)


class Layer(keras.Layer):
    """A layer whose constructor creates every weight, and whose arguments are its config.

    A subclass is registered with Keras as it is defined. Its arguments may be anything that Keras
    can serialise, our named tuples, and layer classes, also inside a `functools.partial`.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        serializable(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        # In a partial, since Keras would track the layers and lists in a plain container.
        vars(layer)["_construction"] = functools.partial(cls, *args, **kwargs)
        return layer

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # `hardware.product` chooses the precision, whatever Keras's global policy is.
        super().__init__(*args, **{"dtype": "float32", **kwargs})
        self.built = True
        self._allow_non_tensor_positional_args = True  # such as the noise

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, defaults included, with the name and `trainable`."""
        call = self._construction
        constructor = functools.partial(type(self).__init__, self)
        bound = inspect.signature(constructor).bind(*call.args, **call.keywords)
        bound.apply_defaults()
        arguments = dict(zip(bound.arguments, bound.args, strict=False))
        if any(p.kind is p.VAR_POSITIONAL for p in bound.signature.parameters.values()):
            arguments = {"*args": bound.args}
        return _encoded(arguments | bound.kwargs) | {"name": self.name, "trainable": self.trainable}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        """The reverse of `get_config`, with new weights."""
        with keras.saving.custom_object_scope(custom_objects):
            arguments = _decoded(config)
        name, trainable = arguments.pop("name"), arguments.pop("trainable")
        layer = cls(*arguments.pop("*args", ()), **arguments)
        layer.name = name
        if not trainable:  # Setting True would thaw the layers that the constructor froze.
            layer.trainable = False
        return layer


def _encoded(value: Any) -> Any:
    if isinstance(value, type):
        value = functools.partial(value)
    if isinstance(value, functools.partial):
        name = keras.saving.get_registered_name(value.func)
        return _encoded({"__partial__": name, "args": value.args, "kwargs": value.keywords})
    if isinstance(value, tuple) and hasattr(value, "get_config"):  # Keras would make it a list.
        name = keras.saving.get_registered_name(type(value))
        return _encoded({"__record__": name, "kwargs": value.get_config()})
    if isinstance(value, dict):
        return {key: _encoded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_encoded, value))
    return keras.saving.serialize_keras_object(value)


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    # An initializer's plain configuration has no module, and must stay as it is.
    if "module" in value or value.get("class_name", "").startswith("__"):
        return keras.saving.deserialize_keras_object(value)
    value = {key: _decoded(item) for key, item in value.items()}
    if not (name := value.get("__partial__") or value.get("__record__")):
        return value
    if (cls := keras.saving.get_registered_object(name)) is None:
        raise ValueError(f"this model needs the class {name}; import the module that defines it")
    call = functools.partial(cls, *value.get("args", ()), **value["kwargs"])
    return call if "__partial__" in value else call()
