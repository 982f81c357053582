"""Rectangles in a page's pixels. The y axis points down, so angles run clockwise."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self


class Box(NamedTuple):
    """An axis-aligned rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable[tuple[float, float, float, float]]) -> Self:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @classmethod
    def centered(cls, x: float, y: float, width: float, height: float) -> Self:
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def x(self) -> float:
        """With `y`, the center."""
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns of an image that the box covers."""
        left, top, right, bottom = (max(0, round(edge)) for edge in self)
        return slice(top, bottom), slice(left, right)

    def as_rotated(self) -> "RotatedBox":
        """The same rectangle, read from left to right."""
        return RotatedBox(self.x, self.y, self.width, self.height, 0)

    def scaled(self, factor: float) -> "Box":
        return Box(*(edge * factor for edge in self))

    def moved(self, dx: float, dy: float) -> "Box":
        return Box(self.left + dx, self.top + dy, self.right + dx, self.bottom + dy)

    def padded(self, dx: float, dy: float) -> "Box":
        return Box(self.left - dx, self.top - dy, self.right + dx, self.bottom + dy)

    def shared_width(self, other: "Box") -> float:
        """The width that both boxes cover. It is negative for the gap between them."""
        return min(self.right, other.right) - max(self.left, other.left)

    def shared_height(self, other: "Box") -> float:
        return min(self.bottom, other.bottom) - max(self.top, other.top)

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


@dataclass(frozen=True, slots=True)
class RotatedBox:
    """A rectangle around text, which also gives the direction of its baseline."""

    x: float
    """With `y`, the center."""
    y: float
    length: float
    height: float
    angle: float
    """In radians from the x axis."""

    @classmethod
    def around(cls, boxes: Sequence["RotatedBox"]) -> Self:
        """In the direction of the longest."""
        angle = max(boxes, key=lambda box: box.length).angle
        whole = Box.around(
            cls(*box.center(angle), box.length, box.height, box.angle - angle).bounds
            for box in boxes
        )
        return cls(*rotate(whole.x, whole.y, angle), whole.width, whole.height, angle)

    @property
    def aspect(self) -> float:
        return self.length / self.height

    @property
    def bounds(self) -> Box:
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        dx = (self.length * cos + self.height * sin) / 2
        dy = (self.length * sin + self.height * cos) / 2
        return Box(self.x - dx, self.y - dy, self.x + dx, self.y + dy)

    @property
    def opencv_rectangle(self) -> tuple[tuple[float, float], tuple[float, float], float]:
        """As `cv2.boxPoints` takes it."""
        return (self.x, self.y), (self.length, self.height), math.degrees(self.angle)

    def center(self, axis: float) -> tuple[float, float]:
        """The center, along and across an axis at the given angle."""
        return rotate(self.x, self.y, -axis)

    def runs_along(self, angle: float) -> bool:
        return math.cos(self.angle - angle) > math.cos(math.pi / 4)

    def turned(self, quarters: int) -> Self:
        """The same rectangle, read in another direction."""
        length, height = (self.height, self.length) if quarters % 2 else (self.length, self.height)
        return replace(
            self, length=length, height=height, angle=self.angle + quarters * math.pi / 2
        )

    def facing(self, angle: float) -> Self:
        """The same rectangle, read in the one of its four directions that is nearest `angle`."""
        quarters = round((angle - self.angle) / (math.pi / 2))
        return self.turned(quarters) if quarters else self

    def part(self, start: float, end: float) -> Self:
        """The part between two shares of the length."""
        dx, dy = rotate(((start + end) / 2 - 0.5) * self.length, 0, self.angle)
        return replace(self, x=self.x + dx, y=self.y + dy, length=(end - start) * self.length)

    def transformed(self, scale: float = 1, dx: float = 0, dy: float = 0) -> "RotatedBox":
        x, y = self.x * scale + dx, self.y * scale + dy
        return RotatedBox(x, y, self.length * scale, self.height * scale, self.angle)


def rotate(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos
