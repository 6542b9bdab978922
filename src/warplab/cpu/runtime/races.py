"""Races and reads of unwritten memory, from a shadow of each cell's last accesses."""

from warplab.cpu.runtime.bounds import address_in, region_of, start_of
from warplab.cpu.runtime.language import Words, address_of, at, below, exported, inlined, lanes
from warplab.cpu.runtime.ordering import first_thread, is_ordered
from warplab.cpu.runtime.reports import count_lanes, keep_cell, report
from warplab.cpu.runtime.state import (
    GLOBAL,
    LOCAL,
    MAX_TIME,
    RACE,
    READS,
    SITE_MASK,
    STRONG,
    THREAD_BITS,
    THREAD_MASK,
    TIME_SHIFT,
    UNWRITTEN,
    WRITES,
    Machine,
    Region,
    Warp,
)


@exported
def check_access(warp: Warp, site: int, mask: int, addresses: Words, base: int, step: int) -> None:
    machine = warp.block.machine
    if machine.faults or machine.now >= MAX_TIME:
        return  # what follows an overrun says nothing about the kernel
    number = machine.sites[site].region
    if number >= 0:
        check_lanes(warp, site, number, mask, addresses, base, step)
        return
    for lane in lanes(mask):
        number = region_of(warp, address_in(addresses, base, step, lane), machine.sites[site].size)
        if number >= 0:
            check_lanes(warp, site, number, 1 << lane, addresses, base, step)


def check_lanes(
    warp: Warp, site: int, number: int, mask: int, addresses: Words, base: int, step: int
) -> None:
    machine = warp.block.machine
    region = machine.regions[number]
    if not region.shadow:
        return
    effect = machine.sites[site].effect
    size = machine.sites[site].size
    start = start_of(warp, region)
    room = max(region.size - size + 1, 0)
    cells = size >> region.cell_shift
    cell_bytes = 8 * region.cell_words
    shadow = address_of(region.shadow)
    origin = region.origin
    shift = region.cell_shift
    stamp = machine.now << TIME_SHIFT | site << THREAD_BITS | first_thread(machine, warp)
    last = -1
    repeats = 0
    for lane in lanes(mask):
        address = address_in(addresses, base, step, lane)
        repeats = repeats + 1 if address == last else 0
        last = address
        # Two lanes stand for all that read one address, as long as there is nothing to count.
        if repeats >= 2 and effect == READS and not (warp.reported or machine.uses_fences):
            continue
        if below(address - start, room):
            cell = shadow + (address - origin >> shift) * cell_bytes
            for part in range(cells):
                words = at(Words, cell + part * cell_bytes)
                rival = touch(machine, warp, region, words, stamp | lane, effect)
                if rival:
                    report_access(warp, site, number, lane, address - start, rival)


@inlined
def touch(
    machine: Machine, warp: Warp, region: Region, cell: Words, stamp: int, effect: int
) -> int:
    """Note the access. Returns the stamp of one that it races with, -1 if unwritten, or 0."""
    thread = stamp & THREAD_MASK
    # Shared and local memory pass from block to block: an earlier block's stamps mean nothing.
    foreign = (
        0 if region.space == GLOBAL else THREAD_MASK >> machine.thread_shift << machine.thread_shift
    )
    written = 0 if (cell[0] ^ stamp) & foreign else cell[0]
    rival = 0
    if region.space != LOCAL and not is_ordered(machine, warp, thread, written):
        rival = written
    if region.strong_at:
        for index in range(region.strong_at, region.strong_at + 2):
            if cell[index] and not (cell[index] ^ stamp) & foreign:
                written = cell[index]
                if not effect & STRONG and not is_ordered(machine, warp, thread, written):
                    rival = written
    if effect & WRITES and region.reads_at:
        for index in range(region.reads_at, region.reads_at + 2):
            read = cell[index]
            if not (read ^ stamp) & foreign and not is_ordered(machine, warp, thread, read):
                if not effect & STRONG & machine.sites[read >> THREAD_BITS & SITE_MASK].effect:
                    rival = read
    if effect == WRITES:
        cell[0] = stamp
    else:
        index = region.strong_at if effect & WRITES else region.reads_at
        if index:
            remember(machine, warp, at(Words, address_of(cell) + 8 * index), stamp, foreign)
    if foreign and effect & READS and not written:
        return -1
    return rival


@inlined
def remember(machine: Machine, warp: Warp, pair: Words, stamp: int, foreign: int) -> None:
    """Keep the latest access, and the most distant one that is not ordered before it."""
    thread = stamp & THREAD_MASK
    latest = pair[0]
    pair[0] = stamp
    if not (latest ^ stamp) & foreign and not is_ordered(machine, warp, thread, latest):
        kept = pair[1]
        if (kept ^ thread) & THREAD_MASK <= (latest ^ thread) & THREAD_MASK:
            pair[1] = latest
        elif (kept ^ stamp) & foreign or is_ordered(machine, warp, thread, kept):
            pair[1] = latest


def report_access(warp: Warp, site: int, number: int, lane: int, offset: int, rival: int) -> None:
    machine = warp.block.machine
    key = machine.sites[site].group
    other_site = rival >> THREAD_BITS & SITE_MASK
    if rival != -1:
        other = machine.sites[other_site].group
        key = min(key, other) << 32 | max(key, other)
    found = report(warp, UNWRITTEN if rival == -1 else RACE, key, site, 1 << lane)
    if not found:
        return
    if not found.count:
        found.region = number
        found.offset = offset
        found.other_site = other_site
        found.other_block = (rival & THREAD_MASK) >> machine.thread_shift
        found.other_thread = rival & (1 << machine.thread_shift) - 1
    count_lanes(warp, found, 1 << lane)
    if found.region == number:
        found.values[0] = offset
        keep_cell(machine, found, found.values, 1)
