"""Writes the Fortran module, and the C functions that Fortran's calls arrive at."""

from .c import TOP
from .model import C_TYPES, KINDS, NOTICE, REAL_OF, ROOT, Argument, Routine, call

TYPES = {
    "s": "real(c_float)",
    "d": "real(c_double)",
    "c": "complex(c_float)",
    "z": "complex(c_double)",
}
# An interface body cannot see a constant of its module in bind(c), so each repeats this.
SUFFIX = "merge('_64_', '_   ', bit_size(0) == 64)"


def _arguments(routine: Routine, precision: str) -> list[Argument]:
    return [a for a in routine.fortran if a.extent != "complex only" or precision in "cz"]


def _declaration(routine: Routine, a: Argument, precision: str) -> str:
    entry, real = TYPES[precision], TYPES[REAL_OF[precision]]
    if a.kind == "work":
        of_work = {
            "scalar": entry,
            "single": TYPES["c" if precision == "z" else "s"],
            "integer or real": real if precision in "cz" else "integer(ik)",
        }
        return f"{of_work.get(a.extent, real)}, intent(inout) :: {a.name}(*)"
    shape = "(*)" if a.kind in ("ints", "sizes", "doubles", "list", "packed") else ""
    if a.kind in ("matrix", "strided"):
        shape = f"({routine.after(a).name}, {a.extent + ', ' if a.extent else ''}*)"
    intent = "in" if a.kind == "list" else a.intent
    return f"{KINDS[a.kind][1].format(T=entry, R=real)}, intent({intent}) :: {a.name}{shape}"


def _interface(routine: Routine) -> str:
    # A list holds C addresses, which have no type to choose a precision by.
    typed = any(a.kind in ("matrix", "packed", "strided", "scalar") for a in routine.fortran)
    generic, *aliases = (routine.generic_names() if typed else []) or [""]
    text = f"    ! {routine.name}\n    interface{f' tile_{generic}' if generic else ''}\n"
    for precision, name in routine.names.items():
        arguments = _arguments(routine, precision)
        names = [a.name for a in arguments] + ["info"]
        text += call(f"        subroutine tile_{name}(", names, ") &", " &")
        text += f"                bind(c, name='tile_{name}' // {SUFFIX})\n            import\n"
        for a in sorted(arguments, key=lambda a: a.kind != "size"):  # bounds come first
            text += f"            {_declaration(routine, a, precision)}\n"
        text += "            integer(ik), intent(out) :: info\n        end subroutine\n"
    text += "    end interface\n"
    for alias in aliases:
        specific = ", ".join(f"tile_{name}" for name in routine.names.values())
        text += f"    interface tile_{alias}\n        procedure {specific}\n    end interface\n"
    return text


def _passing(a: Argument, precision: str, wide: bool) -> tuple[str, str]:
    """How a C function takes the argument from Fortran, and how it passes that on."""
    integer = "int64_t" if wide else "int"
    if a.kind in ("int", "ints") and a.intent == "out":
        narrowed = f"tl_narrow_results(&arrays, {a.name}, {'*' + a.extent if a.extent else 1})"
        return f"{integer} *{a.name}", narrowed if wide else a.name
    if a.kind == "sizes":
        widened = f"tl_widen_sizes(&arrays, {a.name}, *count)"
        return f"const {integer} {a.name}[]", a.name if wide else widened
    if a.kind == "int" and wide:
        return f"const int64_t *{a.name}", f"tl_nearest_int(*{a.name})"
    by_value = {"letter": "char", "int": integer, "size": integer}
    by_value |= {"scalar": C_TYPES[precision], "real": C_TYPES[REAL_OF[precision]]}
    if a.kind in by_value and a.intent == "in":
        return f"const {by_value[a.kind]} *{a.name}", f"*{a.name}"
    return a.in_c(precision), a.name


def _wrapper(routine: Routine, precision: str, wide: bool) -> str:
    name, arguments = routine.names[precision], _arguments(routine, precision)
    parameters = [_passing(a, precision, wide)[0] for a in arguments]
    parameters.append("int64_t *info" if wide else "int *info")
    values = ["TILE_COL_MAJOR"] + [_passing(a, precision, wide)[1] for a in routine.arguments[1:]]
    converts = any("&arrays" in value for value in values)
    text = call(f"TILE_API void tile_{name}{'_64_' if wide else '_'}(", parameters, ") {")
    text += "".join(f"    (void){a.name};\n" for a in arguments if a.kind == "work")
    text += "    converted_arrays arrays = {0};\n" * converts
    text += call(f"    int result = tile_{name}(", values, ");")
    result = "tl_finish_arrays(&arrays, result)" if converts else "result"
    return f"{text}    *info = tl_fortran_info({result});\n}}\n"


def files(routines: list[Routine]) -> dict[str, str]:
    folder, local = "src/interfaces/fortran/", [r for r in routines if not r.on_grid]
    module = (ROOT / folder / "tile.f90.in").read_text(encoding="utf-8")
    top = (
        TOP
        + "/* LAPACK's calling sequence, for 32-bit integers and, ending in _64, for 64-bit ones.\n"
        " * The hidden lengths of letters are never read, since C callers often leave them out. */\n"
        '#include "interfaces/fortran/integers.h"\n\n'
        '#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* tile.f90 declares them */\n'
    )
    wrappers = [_wrapper(r, p, wide) for r in local for p in r.names for wide in (False, True)]
    return {
        folder + "routines.c": "\n".join([top, *wrappers]),
        folder + "tile.f90": f"! {NOTICE}\n"
        + module.replace("@routines@", "\n".join(map(_interface, local))),
    }
