"""float64 sine and cosine for 32 lanes at once. NumPy's loops take those one at a time."""

import math

from warplab.cpu.codegen.builder import Builder, Value

LARGEST = 1e5  # beyond it, three parts of pi / 2 are too few
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)


def _series(code: Builder, square: Value, first_power: int) -> Value:
    """Taylor's terms from that power on, over the first one's power of x."""
    powers = range(first_power + 14, first_power - 1, -2)
    top, *others = ((-1) ** (power // 2) / math.factorial(power) for power in powers)
    total = code.op("fadd", code.op("fmul", square, top), others[0])
    for coefficient in others[1:]:
        total = code.intrinsic("fma", total, square, coefficient)
    return total


def sine(code: Builder, angle: Value, quarter_turns: int) -> Value:
    """sin(angle + quarter_turns * pi / 2), within 2 units in the last place up to LARGEST."""
    turns = code.intrinsic("rint", code.op("fmul", angle, 2 / math.pi))
    rest = angle
    for part in _HALF_PI:
        rest = code.intrinsic("fma", turns, -part, rest)
    square = code.op("fmul", rest, rest)
    odd = code.intrinsic("fma", code.op("fmul", rest, square), _series(code, square, 3), rest)
    even = code.intrinsic("fma", square, _series(code, square, 2), 1.0)
    # Adding 1.5 * 2 ** 52 leaves a whole number in the low bits.
    quadrant = code.as_bits(code.op("fadd", turns, 1.5 * 2**52 + quarter_turns))
    size = code.select(code.compare("eq", code.op("and", quadrant, 1), 0), odd, even)
    sign = code.op("shl", code.op("and", quadrant, 2), 62)
    result = code.cast("bitcast", code.op("xor", code.as_bits(size), sign), "double")
    return result if quarter_turns else code.select(code.compare("oeq", angle, 0.0), angle, result)
