"""From the runtime's reports and final state to a status and findings in plain words."""

from collections.abc import Mapping

from warplab.cpu.diagnosis.hangs import hang_findings, stale_regions, whereabouts
from warplab.cpu.diagnosis.reports import Reports
from warplab.cpu.machine import Machine
from warplab.cpu.runtime import state
from warplab.result import Finding, Status


def diagnose(
    machine: Machine, exceptions: Mapping[str, BaseException]
) -> tuple[Status, list[Finding], list[str]]:
    outcome, notes = machine.state["outcome"], []
    if machine.state["now"] >= state.MAX_TIME:
        notes.append("The launch synchronised so often that the search for races ended early.")
    if outcome == state.FINISHED and not machine.state["report_count"]:
        return "finished", [], notes
    reports = Reports(machine, exceptions)
    if machine.state["faults"]:
        return "fault", reports.faults() + reports.hazards(), notes
    if outcome == state.FINISHED:
        return "finished", reports.hazards(), notes
    hangs = hang_findings(machine)
    # A plain flag is also a race, but that is the same fault with the same fix.
    findings = hangs + reports.hazards(ignoring_races_in=stale_regions(machine))
    if hangs or outcome == state.HUNG:
        return "hang", findings, notes
    notes.append(
        f"Time ran out after {machine.launch.timeout:g} s{whereabouts(machine)}. Nothing proves "
        "that the kernel never ends: give it less work, or a longer timeout."
    )
    return "timeout", findings, notes
