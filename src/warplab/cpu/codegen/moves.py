"""The quickest way to load or store a warp's lanes, for each pattern of addresses."""

from dataclasses import dataclass

from warplab.cpu.codegen import lanewise
from warplab.cpu.codegen.builder import Value, constant, lane_constants
from warplab.cpu.codegen.registers import Registers, Strided
from warplab.ptx.syntax import TYPE_BITS


@dataclass(frozen=True)
class Place:
    """Each lane's address, as an unsigned offset of 32 or 64 bits from one start."""

    start: Value
    offset: Strided


class Moves:
    def __init__(self, registers: Registers) -> None:
        self.registers, self.code = registers, registers.code

    def address(self, place: Place) -> Strided:
        offset = self.code.resize(place.offset.held, 64)
        return Strided(self.code.op("add", offset, place.start), place.offset.stride)

    def one_address(self, place: Place, mask: Value) -> Value:
        code, address = self.code, self.address(place).held
        return code.select(code.compare("ne", mask, 0), address, code.scratch("nowhere"))

    def load(self, place: Place, bits: int, mask: Value) -> Value:
        code, zeros = self.code, Value(f"i{bits}", "zeroinitializer", varies=True)
        if place.offset.stride == 0:
            loaded = code.load(zeros.kind, self.one_address(place, mask))
            return code.select(code.compare("ne", mask, 0), loaded, 0)
        if place.offset.stride != bits // 8:
            return self._gather(place, bits, mask)
        row, result = self.address(place).held, code.variable(zeros)
        for is_whole in code.either(self._skips_mask(mask)):
            if is_whole:
                code.set(result, code.load(zeros.kind, row, varies=True))
            elif bits >= code.target.narrowest_masked:
                code.set(result, self._masked("load", row, zeros, mask))
            else:
                code.set(result, self._gather(place, bits, mask))
        return code.get(result)

    def store(self, place: Place, value: Value, mask: Value) -> None:
        code, kind = self.code, f"b{value.bits}"
        if place.offset.stride == 0:
            if value.varies:  # one lane's write wins: the highest
                lane = self.registers.end_lanes(code.op("or", mask, 1))[1]
                value = code.lane(value, lane)
            code.store(value, self.one_address(place, mask))
        elif place.offset.stride != value.bits // 8:
            self.update("exch", kind, True, place, mask, value)
        else:
            row = self.address(place).held
            for is_whole in code.either(self._skips_mask(mask)):
                if is_whole:
                    code.store(code.spread(value), row)
                elif value.bits >= code.target.narrowest_masked:
                    self._masked("store", row, code.spread(value), mask)
                else:
                    self.update("exch", kind, True, place, mask, value)

    def update(
        self, operation: str, kind: str, is_blind: bool, place: Place, mask: Value, *operands: Value
    ) -> tuple[Value, Value]:
        """What the lanes found in memory, and whether it changed. If blind, neither is kept."""
        code, bits = self.code, TYPE_BITS[kind]
        rows = [code.spill(code.resize(value, bits), f"row{n}") for n, value in enumerate(operands)]
        found = code.scratch("found") if is_blind else code.spill(constant(f"i{bits}", 0), "found")
        width, *where = self._spilled(place)
        helper = lanewise.update, operation, kind, is_blind, width
        changed = code.call_helper(helper, mask, *where, rows[0], rows[-1], found)
        return code.load(f"i{bits}", found, varies=True), code.resize(changed, 1)

    def _gather(self, place: Place, bits: int, mask: Value) -> Value:
        width, *where = self._spilled(place)
        found = self.code.scratch("found")
        self.code.call_helper((lanewise.gather, bits, width), mask, *where, found)
        return self.code.load(f"i{bits}", found, varies=True)

    def _spilled(self, place: Place) -> tuple[int, Value, Value]:
        """The offsets' width, the start, and a pointer to the offsets."""
        offsets = self.registers.expand(place.offset)
        return offsets.bits, place.start, self.code.spill(offsets, "offsets")

    def _skips_mask(self, mask: Value) -> Value:
        is_free = self.code.target.has_mask_registers
        return constant("i1", 0) if is_free else self.code.compare("eq", mask, -1)

    def _masked(self, name: str, row: Value, item: Value, mask: Value) -> Value:
        code, loads = self.code, name == "load"
        active = code.from_mask(mask)
        if not code.target.has_mask_registers:  # or LLVM unpacks the mask bit by bit
            bits = code.op("and", mask, lane_constants("i32", lambda lane: 1 << lane))
            active = code.compare("ne", bits, 0)
        args = [code.pointer(row, item.type), "i32 1", str(active)]
        args = [*args, str(item)] if loads else [str(item), *args]
        full = f"llvm.masked.{name}.v32{item.kind}.p0v32{item.kind}"
        kinds = f"{item.type}*, i32, {active.type}"
        kinds = f"{kinds}, {item.type}" if loads else f"{item.type}, {kinds}"
        code.module[full] = f"declare {item.type if loads else 'void'} @{full}({kinds})"
        if loads:
            return code.call_named(full, item, *args)
        code.lines.append(f"call void @{full}({', '.join(args)})")
        return item
