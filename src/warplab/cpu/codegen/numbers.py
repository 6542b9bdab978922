"""Arithmetic that CPUs have no vector instruction for, or that means something else there."""

from warplab.cpu.codegen.builder import Builder, Value, constant

_LOW = 0xFFFFFFFF


def high_product(code: Builder, a: Value, b: Value, is_signed: bool) -> Value:
    bits = a.bits
    if bits < 64 or not (a.varies or b.varies):
        product = code.op("mul", *(code.resize(v, 2 * bits, is_signed) for v in (a, b)))
        return code.resize(code.op("lshr", product, bits), bits)
    (a_low, a_high), (b_low, b_high) = (
        (code.op("and", v, _LOW), code.op("lshr", v, 32)) for v in (a, b)
    )
    carry = code.op("lshr", code.op("mul", a_low, b_low), 32)
    middle = code.op("add", code.op("mul", a_high, b_low), carry)
    other = code.op("add", code.op("mul", a_low, b_high), code.op("and", middle, _LOW))
    tops = (code.op("lshr", part, 32) for part in (middle, other))
    high = code.op("add", code.op("mul", a_high, b_high), *tops)
    if is_signed:
        fixes = (code.op("and", code.op("ashr", x, 63), y) for x, y in ((a, b), (b, a)))
        return code.op("sub", high, *fixes)
    return high


def divide(code: Builder, a: Value, b: Value, is_signed: bool) -> Value:
    """Division by zero is unspecified in PTX: here it divides by 1."""
    a, b = code.alike(a, b)
    b = code.select(code.compare("eq", b, 0), 1, b)
    if not a.varies:
        return _divide_scalars(code, a, b, is_signed)
    if a.bits < 64:
        return _divide_as_floats(code, a, b, is_signed)
    name = f"divide.{'signed' if is_signed else 'unsigned'}"
    if name not in code.module:
        code.module[name] = _long_division(Builder(code.module), name, is_signed)
    return code.call_named(name, a, a, b)


def _divide_scalars(code: Builder, a: Value, b: Value, is_signed: bool) -> Value:
    if not is_signed:
        return code.op("udiv", a, b)
    negates = code.compare("eq", b, -1)  # x86 traps on the lowest integer over -1
    return code.select(
        negates, code.op("sub", 0, a), code.op("sdiv", a, code.select(negates, 1, b))
    )


def _divide_as_floats(code: Builder, a: Value, b: Value, is_signed: bool) -> Value:
    """Exact below 2 ** 52."""
    how = "sitofp" if is_signed else "uitofp"
    quotient = code.op("fdiv", code.cast(how, a, "double"), code.cast(how, b, "double"))
    return code.resize(code.cast("fptosi", quotient, "i64"), a.bits)


def _long_division(code: Builder, name: str, is_signed: bool) -> str:
    a, b = Value("i64", "%a", varies=True), Value("i64", "%b", varies=True)
    sizes = (code.intrinsic("abs", v, flag=False) if is_signed else v for v in (a, b))
    large = code.to_mask(code.compare("uge", code.op("or", *sizes), 1 << 52))
    results = code.spill(
        code.emit(f"freeze {_divide_as_floats(code, a, b, is_signed)}", "i64", True), "results"
    )
    tops, bottoms = code.spill(a, "tops"), code.spill(b, "bottoms")
    with code.each_lane(large) as lane:
        top, bottom, result = (
            code.op("add", row, code.op("shl", lane, 3)) for row in (tops, bottoms, results)
        )
        code.store(
            _divide_scalars(code, code.load("i64", top), code.load("i64", bottom), is_signed),
            result,
        )
    code.lines.append(f"ret {code.load('i64', results, varies=True)}")
    return code.function(f"internal {a.type} @{name}({a}, {b}) noinline")


def float_to_integer(code: Builder, value: Value, bits: int, is_signed: bool) -> Value:
    """Saturates, as PTX's `cvt` does, which also fixes what a NaN gives."""
    kind, limit = f"i{bits}", 1 << bits - is_signed
    lowest = -limit if is_signed else 0
    result = code.cast("fptosi" if is_signed else "fptoui", value, kind)
    result = code.select(code.compare("oge", value, float(limit)), limit - 1, result)
    result = code.select(code.compare("ole", value, float(lowest)), lowest, result)
    of_nan = 1 << bits - 1 if 64 in (bits, value.bits) else 0
    return code.select(code.compare("uno", value, value), of_nan, result)


def half_to_float(code: Builder, half: Value) -> Value:
    """By integer arithmetic, since older CPUs would need a library that a JIT may not find."""
    bits = code.resize(half, 64)
    size = code.op("shl", code.op("and", bits, 0x7FFF), 42)
    finite = code.as_bits(code.op("fmul", code.cast("bitcast", size, "double"), 2.0**1008))
    size = code.select(
        code.compare("uge", size, 0x7C00 << 42), code.op("or", size, 0x7FF << 52), finite
    )
    return code.cast(
        "bitcast", code.op("or", size, code.op("shl", code.op("lshr", bits, 15), 63)), "double"
    )


def float_to_half(code: Builder, value: Value) -> Value:
    value = code.cast("fpext", value, "double")
    size = code.intrinsic("fabs", value)
    bits = code.op("sub", code.as_bits(size), 1008 << 52)
    to_even = code.op("and", code.op("lshr", bits, 42), 1)
    normal = code.op("lshr", code.op("add", bits, (1 << 41) - 1, to_even), 42)
    tiny = code.op("and", code.as_bits(code.op("fadd", size, 2.0**28)), 0x7FF)
    half = code.select(code.compare("olt", size, 2.0**-14), tiny, normal)
    half = code.select(code.compare("oge", size, 65520.0), constant("i64", 0x7C00), half)
    half = code.op("or", half, code.op("shl", code.op("lshr", code.as_bits(value), 63), 15))
    return code.resize(code.select(code.compare("uno", value, value), 0x7FFF, half), 16)
