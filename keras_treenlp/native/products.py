"""Matrix products. The right factor is packed in panels, each a few vectors wide."""

from keras_treenlp.native.assembler import (
    FLOAT,
    INDEX,
    POINTER,
    Array,
    Function,
    Integer,
    Module,
    Register,
    Variable,
)
from keras_treenlp.native.frame import Task
from keras_treenlp.native.machine import Library, Processor, made_once

TILE_ROWS = 6
"""The sums of so many rows of a panel fill the registers."""
_PANELS_PER_ROW = 4  # A row alone would wait on its own sums, so it takes several panels at once.
_PACKED_ROWS = 128  # of a gradient at a time, so that the panel stays in the first cache


def panel_width(processor: Processor) -> int:
    return processor.lanes * processor.registers // 8


def _padded(columns: int, processor: Processor) -> int:
    return -(-columns // processor.lanes) * processor.lanes


def packed_size(depth: int, width: int, processor: Processor) -> int:
    return depth * _padded(width, processor)


def pack(
    code: Task,
    processor: Processor,
    packed: Array,
    matrix: Array,
    depth: int,
    width: int,
    transposed: bool,
) -> None:
    """Packs this part's share of a `(depth, width)` matrix, which may be stored `transposed`."""
    first, last = code.share(depth)
    for start, columns in code.spans(width, panel_width(processor)):
        lanes, panel = _padded(columns, processor), packed.at(start * depth)
        for line in code.range(first, last):
            if transposed:
                numbers = matrix.load(start * depth + line, columns, stride=depth)
            else:
                numbers = matrix.load(line * width + start, columns)
            panel[line * lanes] = numbers.resized(lanes)


def multiply(
    code: Function,
    processor: Processor,
    out: Array,
    left: Array,
    packed: Array,
    rows: Register,
    depth: int,
    width: int,
) -> None:
    """`out = left @ packed`, with shapes `(rows, depth)` and `(depth, width)`."""
    done: Integer = 0
    if wide := width - width % (_PANELS_PER_ROW * panel_width(processor)):
        with code.when(rows.equals(1)):
            code.call(_row_kernel(processor).addresses["row"], [out, left, packed, depth, wide])
        done = rows.equals(1).select(wide, 0)
    for start, columns in code.spans(width, panel_width(processor)):
        kernel, panel = _kernel(columns, processor).addresses["panel"], packed.at(start * depth)
        with code.when(start >= done):
            code.call(kernel, [out.at(start), width, left, depth, 1, panel, rows, depth, 0])


def add_outer(
    code: Function,
    processor: Processor,
    out: Array,
    left: Array,
    right: Array,
    rows: Register,
    height: int,
    width: int,
) -> None:
    """`out += left.T @ right`, with shapes `(rows, height)` and `(rows, width)`."""
    panel = Array(code.on_stack(f"[{_PACKED_ROWS * panel_width(processor)} x float]"), FLOAT)
    for first in code.range(0, rows, _PACKED_ROWS):
        count = (rows - first).at_most(_PACKED_ROWS)
        for start, columns in code.spans(width, panel_width(processor)):
            lanes = _padded(columns, processor)
            for row in code.range(0, count):
                panel[row * lanes] = right.load((first + row) * width + start, columns).resized(
                    lanes
                )
            kernel = _kernel(columns, processor).addresses["panel"]
            factor = left.at(first * height)
            code.call(kernel, [out.at(start), width, factor, 1, height, panel, height, count, 1])


@made_once
def _kernel(columns: int, processor: Processor) -> Library:
    return Library(panel_module(columns, processor), processor)


@made_once
def _row_kernel(processor: Processor) -> Library:
    return Library(row_module(processor), processor)


def row_module(processor: Processor) -> Module:
    """The product of one row with whole groups of panels. It rounds as `panel_module` does."""
    module, lanes = Module(), panel_width(processor)
    code = Function(module, "row", [POINTER, POINTER, POINTER, INDEX, INDEX])
    out, left, packed = (Array(each, FLOAT) for each in code.arguments[:3])
    depth, width = code.arguments[3:]
    for first in code.range(0, width, _PANELS_PER_ROW * lanes):
        starts = [first + panel * lanes for panel in range(_PANELS_PER_ROW)]
        panels = [packed.at(start * depth) for start in starts]
        sums = [Variable(code.constant(0, FLOAT, lanes)) for _ in starts]
        for step in code.range(0, depth):
            factor = left[step]
            for panel, total in zip(panels, sums, strict=True):
                total.value += factor * panel.load(step * lanes, lanes)
        for start, total in zip(starts, sums, strict=True):
            out[start] = total.value
    return module


def compile_panel_kernel(processor: Processor) -> None:
    """That of a whole panel, which every wide product calls."""
    _kernel(panel_width(processor), processor)


def panel_module(columns: int, processor: Processor) -> Module:
    """The product of any number of rows with one panel of `columns`."""
    module = Module()
    types = [POINTER, INDEX, POINTER, INDEX, INDEX, POINTER, INDEX, INDEX, INDEX]
    code = Function(module, "panel", types)
    out, out_stride, left, row_stride, depth_stride, panel, rows, depth, adds = code.arguments
    lanes, line_width = processor.lanes, _padded(columns, processor)

    vectors = [(at, min(lanes, columns - at)) for at in range(0, columns, lanes)]

    def tile(first: Integer, height: int) -> None:
        sums = [[Variable(code.constant(0, FLOAT, lanes)) for _ in vectors] for _ in range(height)]
        starts = [
            Array(left, FLOAT).at(row_stride * (first + row)).apart() for row in range(height)
        ]
        for step in code.range(0, depth):
            line = [Array(panel, FLOAT).load(step * line_width + at, lanes) for at, _ in vectors]
            for start, totals in zip(starts, sums, strict=True):
                factor = start[step * depth_stride].splat(lanes)
                for total, numbers in zip(totals, line, strict=True):
                    total.value += factor * numbers
        places = [
            (Array(out, FLOAT).at(out_stride * (first + row) + at), count, total)
            for row, totals in enumerate(sums)
            for (at, count), total in zip(vectors, totals, strict=True)
        ]
        with code.when(adds.differs(0)):
            for target, count, total in places:
                total.value += target.load(0, count).resized(lanes)
        for target, count, total in places:
            target[0] = total.value.resized(count)

    done = code.variable(0)
    with code.as_long_as(lambda: done.value < rows):
        # A tile of one or two rows waits on its own sums, so the last two tiles share evenly.
        left_over = rows - done.value
        is_awkward = (left_over > TILE_ROWS) & (left_over < TILE_ROWS + 3)
        height = is_awkward.select(4, left_over.at_most(TILE_ROWS))
        for possible in range(1, TILE_ROWS + 1):
            with code.when(height.equals(possible)):
                tile(done.value, possible)
        done.value += height
    return module
