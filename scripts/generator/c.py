"""Writes the C headers and the C entry points."""

import re
import textwrap

from .model import NOTICE, Routine, call

TOP = f"/* {NOTICE} */\n/* clang-format off */\n"
PLAIN = {"⁻¹": "^-1", "⁻ᴴ": "^-H", "ᴴ": "^H", "²": "^2", "×": "x", "−": "-"}


def _comment(routine: Routine) -> str:
    def wrapped(label: str, text: str) -> str:
        for symbol, plain in PLAIN.items():
            text = text.replace(symbol, plain)
        hanging = " * " + " " * len(label)
        return textwrap.fill(text, 100, initial_indent=" * " + label, subsequent_indent=hanging)

    lines = [wrapped("", routine.summary), " *"]
    lines += [wrapped(f"  {a.name:<9}{a.intent:<7}", a.meaning) for a in routine.arguments]
    positive = f" A result of i > 0: {routine.result}" if routine.result else ""
    returns = "It waits for its work, and returns 0, -i for bad argument i, or an error code."
    return "/" + "\n".join([*lines, " *", wrapped("", returns + positive), " */\n"])[1:]


def _parameters(routine: Routine, precision: str, waits: bool) -> list[str]:
    more = [] if waits else ["int *info"] * bool(routine.result) + ["cudaStream_t stream"]
    return [a.in_c(precision) for a in routine.arguments] + more


def signature(routine: Routine, precision: str, waits: bool, start: str, end: str) -> str:
    name = routine.names[precision] + ("" if waits else "_async")
    return call(f"{start}int tile_{name}(", _parameters(routine, precision, waits), ")" + end)


def _declarations(routine: Routine, waits: bool) -> str:
    return "".join(signature(routine, p, waits, "TILE_API ", ";") for p in routine.names)


def _generic_names(routine: Routine) -> str:
    if not (names := routine.generic_names()):
        return ""
    last = next(i for i, a in enumerate(routine.arguments) if a.name in ("a", "ab"))
    given = ", ".join(a.name for a in routine.arguments[: last + 1])
    entry = "*(a)" if routine.arguments[last].kind == "list" else routine.arguments[last].name
    text = f"#define tile_{names[0]}({given}, ...) \\\n"
    choice = f"TILE_FOR_{'KIND' if names[1:] else 'TYPE'}({entry}, {', '.join(names)})"
    text += f"    {choice}({given}, __VA_ARGS__)\n"
    if routine.name == "potrf":
        return f"#ifndef __cplusplus /* which has overloads in <tile.h> */\n{text}#endif\n"
    return text + "".join(f"#define tile_{other} tile_{names[0]}\n" for other in names[1:])


def _complex_macros(routines: list[Routine], suffix: str = "") -> str:
    names = [f"tile_{r.names[p]}{suffix}" for r in routines for p in "cz" if p in r.names]
    macros = "".join(
        f"#define {name}(...) tile_any_complex({name})(__VA_ARGS__)\n" for name in names
    )
    return f"#ifdef __cplusplus /* see tile/complex.h */\n{macros}#endif\n"


def _header(parent: str, parts: list[str]) -> str:
    guard = parent.upper().replace(".", "_")
    return (
        f"{TOP}/* A part of <{parent}>. docs/reference/routines.md has more about each routine. */\n"
        f'#ifndef {guard}\n#error "Include <{parent}> in place of this file."\n#endif\n\n'
    ) + "\n".join(parts)


def _entry(routine: Routine) -> tuple[str, list[tuple[str, str]]]:
    """The name of the function that does the work, and each parameter with the value it gets."""
    name, constants = routine.entry.rstrip(")").split("(")
    pairs = [("element type", "{type}"), *re.findall(r"(\w+ \w+) = (\w+)", constants)]
    grouped = set()
    for a in routine.arguments:
        if a.name in grouped:
            continue
        if a.kind == "blocks":  # the first of a block-tridiagonal matrix's four arrays
            parts = [routine.after(a, i).name for i in range(8)]
            grouped.update(parts)
            pairs.append((f"arrow_argument {a.name}", f"arrow({', '.join(parts)})"))
        elif a.kind == "strided" or (a.kind == "list" and routine.after(a).kind == "size"):
            parts = [routine.after(a, i).name for i in range(2 if a.kind == "list" else 3)]
            grouped.update(parts)
            maker = "listed" if a.kind == "list" else "strided"
            pairs.append((f"batch_argument {a.name}", f"{maker}({', '.join(parts)})"))
        elif a.kind in ("matrix", "packed", "list"):
            pairs.append((f"const void *{a.name}", a.name))
        elif a.kind == "scalar":
            pairs.append((f"number {a.name}", f"read_number({{type}}, &{a.name})"))
        elif a.name in ("infos", "logdets"):
            pairs.append(("void *results", a.name))
        elif a.kind == "real" and a.intent == "out":
            pairs.append((f"void *{a.name}", a.name))
        else:
            pairs.append((a.in_c("d"), a.name))
    return name, pairs + [("const stream_order *order", "{order}")] * routine.has_async


def _definition(routine: Routine, precision: str, waits: bool) -> str:
    element = f"ELEMENT_{precision.upper()}"
    if routine.on_grid:
        given = [f".{a.name} = {a.name}" for a in routine.arguments[1:]]
        fields = [element, f"GRID_{routine.name.upper()}", *given]
        fields += [".nb_rhs = 1"] * (".nb_rhs = nb_rhs" not in given)
        body = call("    return tl_run_on_grid(grid, (grid_request){", fields, "});")
    else:
        name, pairs = _entry(routine)
        order = f"&(stream_order){{stream, .info = {'info' if routine.result else 'NULL'}}}"
        values = [v.format(type=element, order="NULL" if waits else order) for _, v in pairs]
        body = call(f"    return {name}(", values, ");")
    return signature(routine, precision, waits, "", " {") + body + "}\n"


def _definitions(includes: str, routines: list[Routine]) -> str:
    forms = [(r, waits) for r in routines for waits in (True, False) if waits or r.has_async]
    bodies = [_definition(r, p, waits) for r, waits in forms for p in r.names]
    return "\n".join([TOP + includes, *bodies])


def files(routines: list[Routine]) -> dict[str, str]:
    local, on_grid = [r for r in routines if not r.on_grid], [r for r in routines if r.on_grid]
    entries = [call(f"int {n}(", [p for p, _ in pairs], ");") for n, pairs in map(_entry, local)]
    in_order = [
        f"/* {r.name} in the order of `stream`"
        + (", with its positive result or 0 written to `info`" if r.result else "")
        + ". */\n"
        + _declarations(r, False)
        for r in local
        if r.has_async
    ]
    return {
        "include/tile/routines.h": _header(
            "tile.h",
            [_comment(r) + _declarations(r, True) + _generic_names(r) for r in local]
            + [_complex_macros(local)],
        ),
        "include/tile/async_routines.h": _header(
            "tile_cuda.h", [*in_order, _complex_macros([r for r in local if r.has_async], "_async")]
        ),
        "include/tile/grid_routines.h": _header(
            "tile_mpi.h",
            [_comment(r) + _declarations(r, True) for r in on_grid] + [_complex_macros(on_grid)],
        ),
        "src/api/generated/entries.h": TOP
        + "/* The functions behind the public routines. `order` is NULL in a call that waits. */\n"
        + '#pragma once\n\n#include "api/arrow.h"\n#include "api/batch_arguments.h"\n#include "api/routines.h"\n\n'
        + "".join(dict.fromkeys(entries)),
        "src/api/generated/routines.c": _definitions(
            '#include "api/generated/entries.h"\n#include "core/number.h"\n\n'
            "#include <tile_cuda.h>\n",
            local,
        ),
        "src/interfaces/mpi/routines.c": _definitions(
            '#include "interfaces/mpi/grid.h"\n', on_grid
        ),
    }
