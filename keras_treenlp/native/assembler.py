"""Writes LLVM's assembly text from Python that reads like the loop it describes.

A `for` over `code.range` runs its body once, and that writes the loop's body.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

INDEX, ID, FLOAT, DOUBLE, HALF, TRUTH, POINTER = (
    "i64",
    "i32",
    "float",
    "double",
    "half",
    "i1",
    "ptr",
)
_FLOATS = {HALF: "f16", FLOAT: "f32", DOUBLE: "f64"}
_BYTES = {TRUTH: 0, HALF: 2, ID: 4, FLOAT: 4, INDEX: 8, DOUBLE: 8, POINTER: 8}

Number: TypeAlias = "Register | float"
Integer: TypeAlias = "Register | int"


def _arithmetic(on_integers: str, on_floats: str = "", swapped: bool = False) -> Callable[..., Any]:
    def method(self: "Register", other: Number) -> "Register":
        first, second = self.code.alike(self, other)[:: -1 if swapped else 1]
        name = on_floats if self.element in _FLOATS else on_integers
        element = TRUTH if "cmp" in name else self.element
        return self.code.emit(element, first.lanes, f"{name} {first}, {second.name}")

    return method


@dataclass(frozen=True, eq=False)
class Register:
    """A number, or a vector of `lanes` numbers. Operators write instructions."""

    code: "Function"
    element: str
    lanes: int
    name: str

    @property
    def type(self) -> str:
        return _type(self.element, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    __add__ = __radd__ = _arithmetic("add", "fadd contract")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul contract")
    __sub__ = _arithmetic("sub", "fsub contract")
    __rsub__ = _arithmetic("sub", "fsub contract", swapped=True)
    __truediv__ = __floordiv__ = _arithmetic("sdiv", "fdiv")
    __rtruediv__ = _arithmetic("sdiv", "fdiv", swapped=True)
    __and__, __or__, __xor__ = _arithmetic("and"), _arithmetic("or"), _arithmetic("xor")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("lshr")
    __lt__, __le__ = _arithmetic("icmp slt", "fcmp olt"), _arithmetic("icmp sle", "fcmp ole")
    __gt__, __ge__ = _arithmetic("icmp sgt", "fcmp ogt"), _arithmetic("icmp sge", "fcmp oge")
    equals, differs = _arithmetic("icmp eq", "fcmp oeq"), _arithmetic("icmp ne", "fcmp une")

    def select(self, if_true: Number, if_false: Number, element: str = INDEX) -> "Register":
        """`element` is the result's type where both choices are plain numbers."""
        choices = [each for each in (if_true, if_false) if isinstance(each, Register)]
        like = choices[0] if choices else self.code.constant(0, element)
        _, first, second = self.code.alike(like, if_true, if_false, lanes=self.lanes)
        return self.code.emit(first.element, first.lanes, f"select {self}, {first}, {second}")

    def at_least(self, bound: Number) -> "Register":
        """A NaN stays one."""
        return (self < bound).select(bound, self)

    def at_most(self, bound: Number) -> "Register":
        return (self > bound).select(bound, self)

    def to(self, element: str) -> "Register":
        """The same number in another type."""
        if element == self.element:
            return self
        grows = _BYTES[element] > _BYTES[self.element]
        if self.element in _FLOATS:
            name = ("fpext" if grows else "fptrunc") if element in _FLOATS else "fptosi"
        else:
            name = "sitofp" if element in _FLOATS else ("sext" if grows else "trunc")
        return self.recast(element, name)

    def recast(self, element: str, name: str = "bitcast") -> "Register":
        """The same bits in another type."""
        return self.code.emit(element, self.lanes, f"{name} {self} to {_type(element, self.lanes)}")

    def intrinsic(self, name: str, *others: "Register") -> "Register":
        callee = f"llvm.{name}.{self._suffix}"
        return self.code.call(callee, [self, *others], self.element, self.lanes)

    def across(self, name: str) -> "Register":
        """The "fadd" or the "fmaximum" of the lanes."""
        if self.lanes == 1:
            return self
        start = [self.code.constant(-0.0, self.element)] if name == "fadd" else []
        callee = f"llvm.vector.reduce.{name}.{self._suffix}"
        return self.code.call(callee, [*start, self], self.element, flags="reassoc")

    @property
    def _suffix(self) -> str:
        return ("" if self.lanes == 1 else f"v{self.lanes}") + _FLOATS[self.element]

    def splat(self, lanes: int) -> "Register":
        return self if lanes == self.lanes else self.shuffle([0] * lanes, self)

    def resized(self, lanes: int, fill: float = 0.0) -> "Register":
        """The first `lanes` lanes, with `fill` in any new ones."""
        if lanes == self.lanes:
            return self
        filler = self.code.constant(fill, self.element, self.lanes)
        return self.shuffle([min(lane, self.lanes) for lane in range(lanes)], filler)

    def shuffle(self, picks: Sequence[int], other: "Register") -> "Register":
        """Picks among the lanes of this, followed by those of `other`."""
        if len(picks) == 1:
            return self.code.emit(self.element, 1, f"extractelement {self}, i32 {picks[0]}")
        pair = ", ".join(each._as_vector() for each in (self, other))
        mask = ", ".join(f"i32 {pick}" for pick in picks)
        text = f"shufflevector {pair}, <{len(picks)} x i32> <{mask}>"
        return self.code.emit(self.element, len(picks), text)

    def _as_vector(self) -> str:
        if self.lanes > 1:
            return str(self)
        vector = f"<1 x {self.element}>"
        return f"{vector} {self.code.emit(self.element, 1, f'bitcast {self} to {vector}').name}"


@dataclass(frozen=True)
class Array:
    """Memory that holds numbers of one type. Indexing gives and takes ids as `INDEX`."""

    pointer: Register
    element: str

    def at(self, index: Integer) -> "Array":
        """The array from `index` on."""
        code = self.pointer.code
        text = f"getelementptr {self.element}, {self.pointer}, {code.index(index)}"
        return Array(code.emit(POINTER, 1, text), self.element)

    def apart(self) -> "Array":
        """The same, in a register of its own: a loop would derive it from its neighbours."""
        return Array(self.pointer.code.emit(POINTER, 1, f"freeze {self.pointer}"), self.element)

    def load(self, index: Integer, lanes: int = 1, stride: int = 1) -> Register:
        code, start = self.pointer.code, self.at(index)
        if stride == 1 or lanes == 1:
            text = f"load {_type(self.element, lanes)}, {start.pointer}"
            return code.emit(self.element, lanes, f"{text}, align {_BYTES[self.element]}")
        vector = code.constant(0, self.element, lanes)
        for lane in range(lanes):
            text = f"insertelement {vector}, {start.load(lane * stride)}, i32 {lane}"
            vector = code.emit(self.element, lanes, text)
        return vector

    def __getitem__(self, index: Integer) -> Register:
        value = self.load(index)
        return value.to(INDEX) if self.element == ID else value

    def __setitem__(self, index: Integer, value: Number) -> None:
        code = self.pointer.code
        if not isinstance(value, Register):
            value = code.constant(value, self.element)
        place = self.at(index).pointer
        code.write(f"store {value.to(self.element)}, {place}, align {_BYTES[self.element]}")

    def add(self, index: Integer, value: Register) -> None:
        self[index] = self.load(index, value.lanes) + value.to(self.element)

    def clear(self, count: Integer) -> None:
        code = self.pointer.code
        size = code.index(count) * _BYTES[self.element]
        arguments = [self.pointer, code.constant(0, "i8"), size, code.constant(0, TRUTH)]
        code.call("llvm.memset.p0.i64", arguments)


class Variable:
    """A value that a loop or a branch can change.

    Its lanes should be a power of two. LLVM keeps any other vector as single numbers.
    """

    def __init__(self, first: Register) -> None:
        self._like, self._place = first, first.code.on_stack(first.type)
        self.value = first

    @property
    def value(self) -> Register:
        like = self._like
        return like.code.emit(like.element, like.lanes, f"load {like.type}, {self._place}")

    @value.setter
    def value(self, new: Number) -> None:
        code = self._like.code
        code.write(f"store {code.alike(self._like, new)[1]}, {self._place}")

    def take_next(self) -> Register:
        """Gives the value, and counts on."""
        old = self.value
        self.value = old + 1
        return old


class Function:
    """One function of `module`, which returns nothing."""

    def __init__(self, module: "Module", name: str, parameters: Sequence[str]) -> None:
        self.module, self.name = module, name
        self.arguments = [Register(self, kind, 1, f"%a{i}") for i, kind in enumerate(parameters)]
        self._stack: list[str] = []
        self._lines: list[str] = []
        module.functions.append(self)

    def __str__(self) -> str:
        head = f"define void @{self.name}({', '.join(map(str, self.arguments))}) nounwind {{"
        return "\n".join([head, *self._stack, *self._lines, "ret void", "}"])

    def write(self, line: str) -> None:
        self._lines.append(line)

    def emit(self, element: str, lanes: int, text: str) -> Register:
        result = Register(self, element, lanes, f"%r{len(self._lines)}")
        self.write(f"{result.name} = {text}")
        return result

    def on_stack(self, kind: str) -> Register:
        name = f"%s{len(self._stack)}"
        self._stack.append(f"{name} = alloca {kind}, align 64")
        return Register(self, POINTER, 1, name)

    def constant(self, number: float, element: str, lanes: int = 1) -> Register:
        text = str(int(number)) if element not in _FLOATS else _hexadecimal(number, element)
        return Register(self, element, lanes, text if lanes == 1 else f"splat ({element} {text})")

    def counting(self, lanes: int) -> Register:
        """The ids 0, 1, 2, ..."""
        text = "<" + ", ".join(f"{ID} {lane}" for lane in range(lanes)) + ">"
        return Register(self, ID, lanes, "0" if lanes == 1 else text)

    def index(self, number: Integer) -> Register:
        return number if isinstance(number, Register) else self.constant(number, INDEX)

    def variable(self, first: Integer) -> Variable:
        return Variable(self.index(first))

    def alike(self, like: Register, *others: Number, lanes: int = 1) -> list[Register]:
        """All as registers of one width. Plain numbers take the type of `like`."""
        lanes = max(lanes, *(each.lanes for each in (like, *others) if isinstance(each, Register)))
        return [
            each.splat(lanes)
            if isinstance(each, Register)
            else self.constant(each, like.element, lanes)
            for each in (like, *others)
        ]

    def call(
        self,
        callee: "str | Function | Integer",
        arguments: Sequence["Integer | Array"],
        element: str = "void",
        lanes: int = 1,
        flags: str = "",
    ) -> Register:
        """Calls one of LLVM's functions by name, one of this module, or any by its address."""
        values = [
            each.pointer if isinstance(each, Array) else self.index(each) for each in arguments
        ]
        result = _type(element, lanes)
        if isinstance(callee, str):
            name, types = f"@{callee}", ", ".join(value.type for value in values)
            self.module.declarations.add(f"declare {result} {name}({types})")
        elif isinstance(callee, Function):
            name = f"@{callee.name}"
        else:
            name = self.index(callee).recast(POINTER, "inttoptr").name
        text = f"call {flags} {result} {name}({', '.join(map(str, values))})"
        if element != "void":
            return self.emit(element, lanes, text)
        self.write(text)
        return self.index(0)

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        label = f"if{len(self._lines)}"
        self.write(f"br {condition}, label %{label}, label %{label}.end\n{label}:")
        yield
        self.write(f"br label %{label}.end\n{label}.end:")

    @contextmanager
    def as_long_as(self, condition: Callable[[], Register]) -> Iterator[None]:
        label = f"loop{len(self._lines)}"
        self.write(f"br label %{label}\n{label}:")
        self.write(f"br {condition()}, label %{label}.body, label %{label}.end\n{label}.body:")
        yield
        self.write(f"br label %{label}\n{label}.end:")

    def range(self, start: Integer, stop: Integer, step: Integer = 1) -> Iterator[Register]:
        """`step` must be above 0."""
        is_known = isinstance(start, int) and isinstance(stop, int) and isinstance(step, int)
        if is_known and stop - start <= step:
            yield from [self.index(start)] if start < stop else []
            return
        counter = self.variable(start)
        with self.as_long_as(lambda: counter.value < stop):
            yield (current := counter.value)
            counter.value = current + step

    def spans(self, size: int, width: int) -> Iterator[tuple[Register, int]]:
        """Covers `size` numbers: gives the start and the width of whole spans, then of the rest."""
        rest = size % width
        for start in self.range(0, size - rest, width):
            yield start, width
        if rest:
            yield self.index(size - rest), rest


class Module:
    """Functions that are compiled together."""

    def __init__(self) -> None:
        self.functions: list[Function] = []
        self.declarations: set[str] = set()

    def __str__(self) -> str:
        return "\n".join([*sorted(self.declarations), *map(str, self.functions)])


def _type(element: str, lanes: int) -> str:
    return element if lanes == 1 else f"<{lanes} x {element}>"


def _hexadecimal(number: float, element: str) -> str:
    """LLVM spells every float as the bits of a double."""
    with np.errstate(over="ignore"):
        rounded = number if element == DOUBLE else float(np.float32(number))
    return "0x" + struct.pack(">d", rounded).hex()
