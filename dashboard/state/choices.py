"""A browser's choices by name, and the widgets that show them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from popengine.workspace import Visitor


@dataclass
class Choices:
    """Those for one region, or for all. Each change is saved at once, unless there is no `visitor` to save it for."""

    visitor: Visitor | None
    slug: str | None
    values: dict[str, JsonValue]
    resets: Counter[str] = field(default_factory=Counter)
    """How often the program has set each one. It is part of a widget's key, so the widget then starts afresh."""

    def save(self, name: str, value: JsonValue) -> None:
        self.values[name] = value
        if self.visitor:
            self.visitor.save_choices(self.slug, {name: value})

    def set(self, name: str, value: JsonValue) -> None:
        if name not in self.values or self.values[name] != value:
            self.resets[name] += 1
            self.save(name, value)

    def forget(self, prefix: str) -> None:
        names = [name for name in self.values if name.startswith(prefix)]
        for name in names:
            self.resets[name] += 1
            del self.values[name]
        if self.visitor and names:
            self.visitor.save_choices(self.slug, {}, names)


@dataclass
class Binding:
    """The tie between a widget that was drawn and the choice that it shows."""

    choices: Choices
    name: str
    shown: JsonValue
    """The widget's value when it was last looked at."""
    as_choice: Callable[[JsonValue], JsonValue]
    on_screen: bool = False
    """True once the browser is known to have the widget with its value."""
