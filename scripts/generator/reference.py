"""Writes the reference page of the routines."""

from .c import signature
from .model import NOTICE, Routine

INTRODUCTION = """# Routines

Each routine is shown in double precision. The letters `s`, `c` and `z` give the others, and a name without the
letter, such as `tile_potrs`, picks one from the type of `a`. [The rules that all routines share](conventions.md) cover
memory, limits, results and waiting.
"""


def _title(routine: Routine) -> str:
    return routine.name + (" on a grid" if routine.on_grid else "")


def _section(routine: Routine) -> str:
    names = ", ".join(f"`tile_{name}`" for name in routine.names.values())
    forms = [True, False] if routine.has_async else [True]
    code = "".join(signature(routine, "d", waits, "", ";") for waits in forms)
    if not routine.on_grid:
        real = [a.name for a in routine.fortran if a.extent != "complex only"]
        code += f"/* Fortran: call tile_{routine.names['d']}({', '.join(real)}, info) */\n"
    rows = "".join(
        f"| `{a.name}` | {a.intent} | {a.meaning.replace('|', '&#124;')} |\n"
        for a in routine.arguments
    )
    if routine.on_grid:
        waiting = "All ranks call it together. It waits for its work, and all get the same result."
    elif routine.has_async:
        waiting = "The plain form waits for its work, and the asynchronous form returns at once."
    else:
        waiting = "It waits for its work, and has no asynchronous form."
    parts = [
        f"## {_title(routine)}\n",
        f"{routine.summary}\nIts names are {names}.\n",
        f"```c\n{code}```\n",
        f"| argument | use | meaning |\n|---|---|---|\n{rows}",
        f"**A result of i > 0:** {routine.result}\n" if routine.result else "",
        waiting + ("\n" if routine.result else " The result is never positive.\n"),
        routine.notes and routine.notes + "\n",
    ]
    return "\n".join(filter(None, parts))


def files(routines: list[Routine]) -> dict[str, str]:
    index = "| routine | what it does |\n|---|---|\n"
    for r in routines:
        first_sentence = r.summary.split(". ")[0].rstrip(".").replace("|", "&#124;")
        index += f"| [{_title(r)}](#{_title(r).replace(' ', '-')}) | {first_sentence}. |\n"
    top = f"<!-- {NOTICE} -->\n{INTRODUCTION}"
    return {"docs/reference/routines.md": "\n".join([top, index, *map(_section, routines)])}
