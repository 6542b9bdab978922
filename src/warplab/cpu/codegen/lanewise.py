"""Memory operations done one lane after another: atomics, and on older CPUs loads and stores."""

from collections.abc import Callable

from warplab.cpu.codegen.arithmetic import FLOATS
from warplab.cpu.codegen.builder import Builder, Value, constant
from warplab.ptx.syntax import TYPE_BITS


def _extreme(name: str, skips_nan: bool = False) -> Callable[..., Value]:
    def update(code: Builder, kind: str, old: Value, new: Value, _: Value) -> Value:
        if not old.is_float:
            return code.intrinsic(f"{kind[0]}{name}", old, new)
        if skips_nan:
            return code.intrinsic(f"{name}num", old, new)
        return code.select(code.compare("olt" if name == "max" else "ogt", old, new), new, old)

    return update


def _plain(name: str) -> Callable[..., Value]:
    return lambda code, _, old, new, __: code.op("f" * old.is_float + name, old, new)


def _decrement(code: Builder, _: str, old: Value, limit: Value, __: Value) -> Value:
    less = code.op("sub", old, 1)
    return code.select(code.compare("ult", less, limit), less, limit)


UPDATES: dict[str, Callable[..., Value]] = {
    **{name: _plain(name) for name in ("add", "sub", "and", "or", "xor")},
    **{name: _extreme(name) for name in ("min", "max")},
    **{f"nan{name}": _extreme(name, skips_nan=True) for name in ("min", "max")},
    "exch": lambda code, _, old, new, __: new,
    "cas": lambda code, _, old, wanted, new: code.select(code.compare("eq", old, wanted), new, old),
    "inc": lambda code, _, old, limit, __: code.select(
        code.compare("ult", old, limit), code.op("add", old, 1), 0
    ),
    "dec": _decrement,
}


def lane_by_lane(
    code: Builder,
    operation: str,
    kind: str,
    mask: Value,
    addresses: Value,
    *operands: Value,
    is_blind: bool = False,
) -> tuple[Value, Value]:
    """ "load" or an update. Returns what the lanes found in memory, and whether it changed.

    A blind operation is quicker, and keeps track of neither.
    """
    name, bits = f"{operation}.{kind}{'.blind' * is_blind}", TYPE_BITS[kind]
    if name not in code.module:
        code.module[name] = _define(Builder(code.module), name, operation, kind, is_blind)
    rows = [code.spill(code.resize(value, bits), f"row{n}") for n, value in enumerate(operands)]
    rows += [code.scratch("row0")] * (2 - len(rows))
    found = code.spill(constant(f"i{bits}", 0), "found")
    changed = code.call_named(
        name, constant("i1", 0), mask, code.spill(addresses, "addresses"), *rows, found
    )
    return code.load(f"i{bits}", found, varies=True), changed


def _define(code: Builder, name: str, operation: str, kind: str, is_blind: bool) -> str:
    mask = Value("i32", "%mask")
    addresses, *rows = (
        Value("i64", f"%{row}") for row in ("addresses", "first", "second", "found")
    )
    size = TYPE_BITS[kind] // 8
    item = FLOATS.get(kind, f"i{8 * size}")
    changed = code.variable(constant("i1", 0))
    with code.each_lane(mask) as lane:
        address = code.load("i64", code.op("add", addresses, code.op("shl", lane, 3)))
        first, second, found = (code.op("add", row, code.op("mul", lane, size)) for row in rows)
        old = code.load(item, address)
        if not is_blind:
            code.store(old, found)
        if operation != "load":
            new = UPDATES[operation](
                code, kind, old, code.load(item, first), code.load(item, second)
            )
            code.store(new, address)
        if operation != "load" and not is_blind:
            differs = code.compare("ne", code.as_bits(old), code.as_bits(new))
            code.set(changed, code.op("or", code.get(changed), differs))
    code.lines.append(f"ret {code.get(changed)}")
    return code.function(
        f"internal i1 @{name}({mask}, {addresses}, {', '.join(map(str, rows))}) noinline"
    )
