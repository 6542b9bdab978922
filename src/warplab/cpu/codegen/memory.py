"""Code for loads, stores and atomics, and for the checks on what the source accesses."""

from warplab.cpu.analysis.origins import check_kind, compiled_effect, source_effect
from warplab.cpu.codegen.builder import Value, constant, word
from warplab.cpu.codegen.lanewise import UPDATES, lane_by_lane
from warplab.cpu.codegen.registers import Registers, Strided
from warplab.cpu.codegen.variant import Variant
from warplab.cpu.runtime import bounds, ordering, races
from warplab.cpu.runtime.state import STRONG, WRITES, Machine, Region, Warp
from warplab.ptx import Address, Instruction
from warplab.ptx.syntax import TYPE_BITS, Operand


def access_size(instruction: Instruction) -> int:
    """Bytes that one lane touches."""
    if source_effect(instruction):
        return int(instruction.words[2])
    if not compiled_effect(instruction):
        return 0
    count = next((int(m[1]) for m in instruction.modifiers if m in ("v2", "v4")), 1)
    return count * TYPE_BITS[instruction.types[-1]] // 8


def _parts(operand: Operand) -> tuple[Operand, ...]:
    return operand if isinstance(operand, tuple) else (operand,)


class Memory:
    def __init__(
        self, registers: Registers, clock: Value, variant: Variant, masks_natively: bool
    ) -> None:
        self.registers, self.code, self.kernel = registers, registers.code, registers.kernel
        self.clock, self.variant, self.masks_natively = clock, variant, masks_natively
        self.tracks_order = bool(variant.shadowed) and self.kernel.uses_fences

    # The source's accesses

    def check(self, instruction: Instruction) -> None:
        registers = self.registers
        if check_kind(instruction) == "index":
            self._check_index(instruction)
        elif self.kernel.origins.of(instruction) & self.variant.shadowed:
            site, address = (
                self.kernel.site_number[instruction],
                registers.held(instruction.operands[0]),
            )
            is_raceless = instruction in self.kernel.raceless_reads
            is_needed = (
                self._may_be_unwritten(instruction, address) if is_raceless else constant("i1", 1)
            )
            with self.code.when(is_needed, rarely=is_raceless):
                where = self._for_runtime(address, "addresses")
                self.code.call_runtime(
                    races.check_access, registers.warp, site, registers.mask, *where
                )

    def _may_be_unwritten(self, read: Instruction, address: Strided) -> Value:
        """Looks at the last plain write of all the lanes' cells at once."""
        code, registers, number = self.code, self.registers, self.kernel.origins.only(read)
        region, (start, size) = registers.region(number), registers.bounds[number]
        shadow, origin, shift, words = (
            code.field(region, Region, name)
            for name in ("shadow", "origin", "cell_shift", "cell_words")
        )
        offsets = code.resize(code.op("sub", registers.expand(address), start), 32)
        inside = code.to_mask(code.compare("ult", offsets, code.resize(size, 32)))
        cells = code.op("lshr", offsets, code.resize(shift, 32))
        first = code.op("mul", code.op("lshr", code.op("sub", start, origin), shift), words, 8)
        steps = code.resize(code.op("mul", cells, code.resize(code.op("shl", words, 3), 32)), 64)
        # A stamp's high half holds its time, which is never 0.
        times = code.op("add", steps, code.op("add", shadow, first, 4))
        found = self._load(
            Strided(times, None if times.varies else 0), 32, code.op("and", inside, registers.mask)
        )
        blank = code.op("and", code.to_mask(code.compare("eq", found, 0)), registers.mask)
        spans_cells = code.compare("ugt", code.op("lshr", access_size(read), shift), 1)
        return code.op("or", code.compare("ne", blank, 0), spans_cells)

    def _for_runtime(self, value: Strided, purpose: str) -> tuple[Value, Value, Value]:
        """A pointer to lanes or 0, a base and a step."""
        if value.stride is None:
            return self.code.spill(value.held, purpose), word(0), word(0)
        return word(0), value.held, word(value.stride)

    def _any_outside(self, value: Strided, limit: Strided) -> Value:
        """Whether some active lane does not have 0 <= value < limit."""
        code, registers = self.code, self.registers
        if value.stride is None or limit.stride != 0:
            outside = code.compare("uge", registers.expand(value), registers.expand(limit))
            return code.compare("ne", code.op("and", code.to_mask(outside), registers.mask), 0)
        ends = registers.end_lanes()[: 2 if value.stride else 1]
        return code.op(
            "or", *(code.compare("uge", registers.at_lane(value, e), limit.held) for e in ends)
        )

    def _check_index(self, instruction: Instruction) -> None:
        code, registers = self.code, self.registers
        axes = [int(axis) for axis in instruction.words[2].split(",")]
        values = [registers.held(operand) for operand in instruction.operands[1:]]
        rank = len(values) - len(axes)
        tests = (
            self._any_outside(i, values[axis]) for axis, i in zip(axes, values[rank:], strict=True)
        )
        with code.when(code.op("or", *tests), rarely=True):
            table = code.scratch("index", 24 * len(values))
            for number, value in enumerate(values):
                lanes, base, step = self._for_runtime(value, f"axis{number}")
                for column, item in enumerate((base, step, lanes)):
                    code.store(item, table, 24 * number + 8 * column)
            site, listed = self.kernel.site_number[instruction], sum(1 << axis for axis in axes)
            code.call_runtime(
                bounds.overrun, registers.warp, site, registers.mask, table, rank, listed
            )

    # The compiled accesses

    def access(self, instruction: Instruction) -> None:
        code, registers = self.code, self.registers
        assert isinstance(instruction.address, Address)
        address, effect = registers.held(instruction.address), compiled_effect(instruction)
        mask = self._permitted(instruction, address)
        if effect & WRITES:
            mask = code.op("and", mask, code.field(registers.warp, Warp, "sound", 32))
        if (region := self.kernel.origins.only(instruction)) in self.variant.ranged:
            self._widen_range(region, address, access_size(instruction))
        if effect & STRONG and self.tracks_order:
            lanes = code.spill(registers.expand(address), "addresses")
            code.call_runtime(ordering.synchronise, registers.warp, effect, mask, lanes)
        kind = instruction.types[-1]
        bits, is_polled = (
            TYPE_BITS[kind],
            bool(self.kernel.origins.of(instruction) & self.variant.polled),
        )
        if effect & WRITES and effect & STRONG:
            self._update(instruction, address, mask, is_polled)
            return
        data = instruction.operands[0 if instruction.op == "ld" else 1]
        for number, part in enumerate(_parts(data)):
            place = Strided(code.op("add", address.held, number * bits // 8), address.stride)
            if instruction.op == "ld":
                registers.write(
                    instruction, str(part), self._load(place, bits, mask), kind[0] == "s"
                )
            else:
                self._store(place, code.resize(registers.lanes(part, bits), bits), mask)
        if effect & WRITES and is_polled:
            self._count_change()

    def _permitted(self, instruction: Instruction, address: Strided) -> Value:
        code, registers = self.code, self.registers
        region, is_doubtful = self.kernel.origins.only(instruction), constant("i1", 1)
        if region >= 0:
            start, size = registers.bounds[region]
            room = code.intrinsic("smax", code.op("sub", size, access_size(instruction) - 1), 0)
            offset = Strided(code.op("sub", address.held, start), address.stride)
            is_doubtful = self._any_outside(offset, Strided(room, 0))
        mask = code.variable(registers.mask)
        with code.when(is_doubtful, rarely=True):
            site, where = (
                self.kernel.site_number[instruction],
                self._for_runtime(address, "addresses"),
            )
            allowed = code.call_runtime(bounds.permit, registers.warp, site, registers.mask, *where)
            code.set(mask, code.resize(allowed, 32))
        return code.get(mask)

    def _widen_range(self, number: int, address: Strided, size: int) -> None:
        code, registers = self.code, self.registers
        region, extremes = registers.region(number), []
        if address.stride is None:
            active = code.from_mask(registers.mask)
            for how, neutral in (("umin", -1), ("umax", 0)):
                extremes.append(code.reduce(how, code.select(active, address.held, neutral)))
        else:
            extremes = [registers.at_lane(address, lane) for lane in registers.end_lanes()]
        low, high = reversed(extremes) if (address.stride or 0) < 0 else extremes
        for name, how, value in (
            ("lowest", "umin", low),
            ("highest", "umax", code.op("add", high, size)),
        ):
            code.set_field(
                region, Region, name, code.intrinsic(how, code.field(region, Region, name), value)
            )

    def _one_address(self, address: Strided, mask: Value) -> Value:
        code = self.code
        return code.select(code.compare("ne", mask, 0), address.held, code.scratch("nowhere"))

    def _masked(self, name: str, address: Strided, item: Value, mask: Value) -> Value:
        """LLVM's masked load or store, or its gather or scatter."""
        code, bits, loads = self.code, item.bits, name == "load"
        if address.stride == bits // 8:
            where, suffix = code.pointer(address.held, item.type), f"p0v32i{bits}"
        else:
            name, suffix = "gather" if loads else "scatter", f"v32p0i{bits}"
            where = str(
                code.cast("inttoptr", code.spread(self.registers.expand(address)), f"i{bits}*")
            )
        args = [where, "i32 1", str(code.from_mask(mask))]
        args = [*args, str(item)] if loads else [str(item), *args]
        full, returns = f"llvm.masked.{name}.v32i{bits}.{suffix}", item.type if loads else "void"
        code.module[full] = (
            f"declare {returns} @{full}({', '.join(a.rsplit(' ', 1)[0] for a in args)})"
        )
        if loads:
            return code.call_named(full, item, *args)
        code.lines.append(f"call void @{full}({', '.join(args)})")
        return item

    def _load(self, address: Strided, bits: int, mask: Value) -> Value:
        code, zeros = self.code, Value(f"i{bits}", "zeroinitializer", varies=True)
        if address.stride == 0:
            loaded = code.load(zeros.kind, self._one_address(address, mask))
            return code.select(code.compare("ne", mask, 0), loaded, 0)
        if self.masks_natively:
            return self._masked("load", address, zeros, mask)
        result, is_row = code.variable(zeros), self._is_whole_row(address, bits, mask)
        with code.when(is_row):
            code.set(
                result,
                code.load(zeros.kind, address.held, varies=True) if address.stride else zeros,
            )
        with code.when(code.op("xor", is_row, 1)):
            code.set(
                result,
                lane_by_lane(code, "load", f"b{bits}", mask, self.registers.expand(address))[0],
            )
        return code.get(result)

    def _is_whole_row(self, address: Strided, bits: int, mask: Value) -> Value:
        return (
            self.code.compare("eq", mask, -1) if address.stride == bits // 8 else constant("i1", 0)
        )

    def _store(self, address: Strided, value: Value, mask: Value) -> None:
        code = self.code
        if address.stride == 0:
            if value.varies:  # one lane's write wins: the highest
                lane = self.registers.end_lanes(code.op("or", mask, 1))[1]
                value = code.emit(f"extractelement {value}, {lane}", value.kind)
            code.store(value, self._one_address(address, mask))
        elif self.masks_natively:
            self._masked("store", address, code.spread(value), mask)
        else:
            is_row = self._is_whole_row(address, value.bits, mask)
            with code.when(is_row):
                if address.stride:
                    code.store(code.spread(value), address.held)
            with code.when(code.op("xor", is_row, 1)):
                lane_by_lane(
                    code,
                    "exch",
                    f"b{value.bits}",
                    mask,
                    self.registers.expand(address),
                    value,
                    is_blind=True,
                )

    def _update(
        self, instruction: Instruction, address: Strided, mask: Value, is_polled: bool
    ) -> None:
        code, registers, kind = self.code, self.registers, instruction.types[-1]
        operation = next((m for m in instruction.modifiers if m in UPDATES), "exch")
        operands = [registers.lanes(operand, TYPE_BITS[kind]) for operand in instruction.inputs[1:]]
        is_unused = not any(registers.strides.users.get(name) for name in instruction.writes)
        if operation == "add" and kind[0] != "f" and address.stride == 0 and is_unused:
            changed = self._add_all(address, code.resize(operands[0], TYPE_BITS[kind]), mask)
        else:
            found, changed = lane_by_lane(
                code,
                operation,
                kind,
                mask,
                registers.expand(address),
                *operands,
                is_blind=is_unused and not is_polled,
            )
            for name in instruction.writes:
                registers.write(instruction, name, found)
        if is_polled:
            with code.when(changed):
                self._count_change()

    def _add_all(self, address: Strided, amounts: Value, mask: Value) -> Value:
        code = self.code
        amounts = code.select(code.from_mask(mask), amounts, 0)
        total, place = code.reduce("add", amounts), self._one_address(address, mask)
        code.store(code.op("add", code.load(total.kind, place), total), place)
        return code.compare("ne", code.to_mask(code.compare("ne", amounts, 0)), 0)

    def _count_change(self) -> None:
        code, machine = self.code, self.registers.machine
        code.set_field(
            machine, Machine, "changes", code.op("add", code.field(machine, Machine, "changes"), 1)
        )
        code.set_field(machine, Machine, "signal_clock", code.get(self.clock))

    def fence(self, instruction: Instruction) -> None:
        if self.tracks_order:
            is_wide = "cta" not in instruction.modifiers
            self.code.call_runtime(
                ordering.fence, self.registers.warp, self.registers.mask, int(is_wide)
            )
