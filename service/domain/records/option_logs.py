"""What happened option by option in a DOMC item, as text.

"NYYN/NYN" is a schedule with keys second and third, then the answers no, yes, no.
"""

from collections.abc import Sequence

from ogive.engine.responses import Outcome


def write(schedule: Sequence[bool], answers: Sequence[bool]) -> str:
    return "/".join("".join("NY"[flag] for flag in flags) for flags in (schedule, answers))


def read(log: str) -> tuple[list[bool], list[bool]]:
    schedule, answers = ([letter == "Y" for letter in part] for part in log.split("/"))
    return schedule, answers


def derive(log: str) -> tuple[int, int, int, Outcome]:
    """The schedule's keys and options, the scheduled count, and the outcome."""
    schedule, answers = log.split("/")
    count = schedule.rfind("Y") + 1
    deciding = answers[:count]
    if not schedule.startswith(deciding):
        outcome = Outcome.WRONG
    else:
        outcome = Outcome.RIGHT if len(deciding) == count else Outcome.OMITTED
    return schedule.count("Y"), len(schedule), count, outcome
