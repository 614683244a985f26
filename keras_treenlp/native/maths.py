"""The pointwise operations of a program, as instructions on vectors."""

import math
from collections.abc import Callable

from keras_treenlp.native.assembler import FLOAT, ID, Register

_LOG_TWO_HIGH = 0.693145751953125  # has so few bits that its multiples are exact
_ROUNDER = 1.5 * 2**23  # Adding it leaves a float no room for a fraction.
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_BITS_OF_ROOT_HALF = 0x3F3504F3
_GOLDEN_RATIO_BITS = 0x9E3779B9


def _polynomial(x: Register, coefficients: list[float]) -> Register:
    """`coefficients` begin with the constant."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def _power_and_rest(x: Register) -> tuple[Register, Register]:
    """Gives `p`, a power of two, and a small `r`, with `exp(x) = p * (1 + r)`.

    `p` is 0 or infinite near the ends of float32's range.
    """
    x = x.at_least(-88.0).at_most(89.0)
    shifted = x * (1 / math.log(2)) + (_ROUNDER + _EXPONENT_BIAS)
    whole = shifted - (_ROUNDER + _EXPONENT_BIAS)
    small = x - whole * _LOG_TWO_HIGH - whole * (math.log(2) - _LOG_TWO_HIGH)
    series = _polynomial(small, [1 / math.factorial(n) for n in range(1, 8)])
    return (shifted.recast(ID) << _MANTISSA_BITS).recast(FLOAT), series * small


def exp(x: Register) -> Register:
    power, rest = _power_and_rest(x)
    return power * (1 + rest)


def _expm1(x: Register) -> Register:
    power, rest = _power_and_rest(x)
    return (power < math.inf).select(power * rest + (power - 1), power + rest)


def _tanh(x: Register) -> Register:
    power, rest = _power_and_rest((x * 2).at_most(20.0))
    grown = power * rest + (power - 1)
    return grown / (grown + 2)


def _log(x: Register) -> Register:
    """`x = 2**n * m` with `m` near 1, and `log(m) = 2 * atanh((m - 1) / (m + 1))`."""
    offset = (x.recast(ID) - _BITS_OF_ROOT_HALF) & -(1 << _MANTISSA_BITS)
    mantissa = (x.recast(ID) - offset).recast(FLOAT)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = ratio * _polynomial(ratio * ratio, [2 / n for n in (1, 3, 5, 7, 9)])
    ordinary = offset.to(FLOAT) * (math.log(2) / 2**_MANTISSA_BITS) + series
    special = x.equals(0).select(-math.inf, (x > 0).select(x, math.nan))
    return ((x > 0) & (x < math.inf)).select(ordinary, special)


def _log1p(x: Register) -> Register:
    """Makes up for the digits of a small `x` that `1 + x` loses."""
    total = 1 + x
    lost = x - (total - 1)
    return _log(total) + (x.intrinsic("fabs") < 0.5).select(lost / total, 0.0)


def _erf(x: Register) -> Register:
    """Formula 7.1.26 of Abramowitz and Stegun, which is right to 1.5e-7."""
    t = 1 / (1 + x.intrinsic("fabs") * 0.3275911)
    series = _polynomial(t, [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429])
    return (1 - t * series * exp(0 - x * x)).intrinsic("copysign", x)


def _as_number(truth: Register) -> Register:
    return truth.select(1.0, 0.0, FLOAT)


def from_half(x: Register) -> Register:
    """float32 from finite float16, by moving bits: not every processor has an instruction."""
    bits = x.recast("i16").recast(ID, "zext")
    size = bits & 0x7FFF
    normal = ((size << 13) + ((_EXPONENT_BIAS - 15) << _MANTISSA_BITS)).recast(FLOAT)
    size_as_float = (size < 0x400).select(size.to(FLOAT) * 2.0**-24, normal)
    return (size_as_float.recast(ID) | ((bits ^ size) << 16)).recast(FLOAT)


def mixed(bits: Register) -> Register:
    """Scrambles 32 bits, with the constants of MurmurHash3's last step."""
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


def uniform(key: Register, counts: Register) -> Register:
    """A draw for each of `counts`. Having no state, it does not depend on threads or order."""
    return (mixed(key + counts * _GOLDEN_RATIO_BITS) >> 8).to(FLOAT) * 2.0**-24


POINTWISE: dict[str, Callable[..., Register]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "power": lambda a, b: a.intrinsic("pow", b),
    "less": lambda a, b: _as_number(a < b),
    "less_equal": lambda a, b: _as_number(a <= b),
    "equal": lambda a, b: _as_number(a.equals(b)),
    "select": lambda condition, a, b: condition.differs(0).select(a, b),
    "stop_gradient": lambda x: x,
    "floor": lambda x: x.intrinsic("floor"),
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "sin": lambda x: x.intrinsic("sin"),
    "cos": lambda x: x.intrinsic("cos"),
    "exp": exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "tanh": _tanh,
    "sigmoid": lambda x: 1 / (1 + exp(0 - x)),
    "erf": _erf,
}
