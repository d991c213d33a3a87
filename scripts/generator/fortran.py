"""Writes the Fortran module, and the C functions that Fortran's calls arrive at."""

from typing import NamedTuple

from . import handles
from .c import TOP
from .model import C_TYPES, KINDS, NOTICE, REAL_OF, ROOT, Argument, Routine, call, subroutine

TYPES = {
    "s": "real(c_float)",
    "d": "real(c_double)",
    "c": "complex(c_float)",
    "z": "complex(c_double)",
}
# An asynchronous call cannot convert the integers on a device, so they have C's sizes. These are the
# C parameter and the Fortran declaration of each kind that differs so, or that only such a call has.
IN_STREAM = {
    "ints": ("int *{name}", "integer(c_int), intent(inout) :: {name}(*)"),
    "sizes": ("const int64_t {name}[]", "integer(c_int64_t), intent(in) :: {name}(*)"),
    "result": ("int *{name}", "integer(c_int), intent(inout) :: {name}"),
    "stream": ("const cudaStream_t *{name}", "integer(c_intptr_t), intent(in) :: {name}"),
}
# The arguments that may be one vector, where they are not a triangle.
VECTORS = ("b", "x")


class Form(NamedTuple):
    """One of a routine's ways in from Fortran."""

    routine: Routine
    precision: str
    waits: bool = True
    vector: bool = False  # the same function again, declared for right-hand sides of rank 1

    @property
    def name(self) -> str:
        name = f"tile_{self.routine.names[self.precision]}"
        return name + ("" if self.waits else "_async") + ("_vector" if self.vector else "")

    @property
    def arguments(self) -> list[Argument]:
        """Those before `info`."""
        given = [
            a for a in self.routine.fortran if a.extent != "complex only" or self.precision in "cz"
        ]
        more = ["result"] * bool(self.routine.result) + ["stream"]
        return given + [Argument(name, name, "", "in", "") for name in more if not self.waits]


def _is_vector(routine: Routine, a: Argument) -> bool:
    return a.kind == "matrix" and a.name in VECTORS and routine.name != "sygst"


def _generic_names(routine: Routine) -> list[str]:
    # A list holds C addresses, which have no type to choose a precision by.
    typed = any(a.kind in ("matrix", "packed", "strided", "scalar") for a in routine.fortran)
    return routine.generic_names() if typed else []


def _forms(routine: Routine, waits: bool) -> list[Form]:
    has_vector = _generic_names(routine) and any(_is_vector(routine, a) for a in routine.fortran)
    ranks = (False, True) if has_vector else (False,)
    return [Form(routine, p, waits, vector) for p in routine.names for vector in ranks]


def _declaration(form: Form, a: Argument) -> str:
    routine, precision = form.routine, form.precision
    entry, real = TYPES[precision], TYPES[REAL_OF[precision]]
    if not form.waits and a.kind in IN_STREAM:
        return IN_STREAM[a.kind][1].format(name=a.name)
    if a.kind == "work":
        of_work = {
            "scalar": entry,
            "single": TYPES["c" if precision == "z" else "s"],
            "integer or real": real if precision in "cz" else "integer(ik)",
        }
        return f"{of_work.get(a.extent, real)}, intent(inout) :: {a.name}(*)"
    shape = "(*)" if a.kind in ("ints", "sizes", "doubles", "list", "packed") else ""
    if form.vector and _is_vector(routine, a):
        shape = "(*)"
    elif a.kind in ("matrix", "strided", "blocks"):
        shape = f"({routine.after(a).name}, {a.extent + ', ' if a.extent else ''}*)"
    intent = "in" if a.kind == "list" else a.intent
    return f"{KINDS[a.kind][1].format(T=entry, R=real)}, intent({intent}) :: {a.name}{shape}"


def _interface(routine: Routine, waits: bool) -> str:
    suffix, forms = "" if waits else "_async", _forms(routine, waits)
    generic, *aliases = [f" tile_{name}{suffix}" for name in _generic_names(routine)] or [""]
    text = f"    ! {routine.name}{suffix}\n    interface{generic}\n"
    for form in forms:
        names = [a.name for a in form.arguments] + ["info"]
        text += subroutine(form.name, names, bound=True) + "            import\n"
        for a in sorted(form.arguments, key=lambda a: a.kind != "size"):  # bounds come first
            text += f"            {_declaration(form, a)}\n"
        text += "            integer(ik), intent(out) :: info\n        end subroutine\n"
    text += "    end interface\n"
    for alias in aliases:
        text += f"    interface{alias}\n"
        text += call("        procedure ", [form.name for form in forms], "", " &")
        text += "    end interface\n"
    return text


def _passing(form: Form, a: Argument, wide: bool) -> tuple[str, str]:
    """How a C function takes the argument from Fortran, and how it passes that on."""
    integer, precision = "int64_t" if wide else "int", form.precision
    if not form.waits and a.kind in IN_STREAM:
        return IN_STREAM[a.kind][0].format(name=a.name), "*stream" if a.kind == "stream" else a.name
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


def _wrapper(form: Form, wide: bool) -> str:
    suffix = "_64_" if wide else "_"
    if form.vector:
        same = form._replace(vector=False).name + suffix
        return f'TILE_API __typeof__({same}) {form.name}{suffix}\n    __attribute__((alias("{same}")));\n'
    parameters = [_passing(form, a, wide)[0] for a in form.arguments]
    parameters.append("int64_t *info" if wide else "int *info")
    passed = form.routine.arguments[1:] + [
        a for a in form.arguments if a.kind in ("result", "stream")
    ]
    values = ["TILE_COL_MAJOR"] + [_passing(form, a, wide)[1] for a in passed]
    converts = any("&arrays" in value for value in values)
    text = call(f"TILE_API void {form.name}{suffix}(", parameters, ") {")
    text += "".join(f"    (void){a.name};\n" for a in form.arguments if a.kind == "work")
    text += "    converted_arrays arrays = {0};\n" * converts
    text += call(f"    int status = {form.name}(", values, ");")
    status = "tl_finish_arrays(&arrays, status)" if converts else "status"
    return f"{text}    *info = tl_fortran_info({status});\n}}\n"


def files(routines: list[Routine]) -> dict[str, str]:
    folder, local = "src/interfaces/fortran/", [r for r in routines if not r.on_grid]
    module = (ROOT / folder / "tile.f90.in").read_text(encoding="utf-8")
    top = (
        TOP
        + "/* LAPACK's calling sequence, for 32-bit integers and, ending in _64, for 64-bit ones.\n"
        " * The hidden lengths of letters are never read, since C callers often leave them out. */\n"
        '#include "interfaces/fortran/integers.h"\n\n#include <tile_cuda.h>\n\n'
        '#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* tile.f90 declares them */\n'
    )
    kinds = [(r, waits) for r in local for waits in (True, False) if waits or r.has_async]
    wrappers = [
        _wrapper(f, wide) for kind in kinds for f in _forms(*kind) for wide in (False, True)
    ]
    interfaces = "\n".join(_interface(*kind) for kind in kinds)
    module = module.replace("@routines@", interfaces).replace("@handles@", handles.interfaces())
    return {
        folder + "routines.c": "\n".join([top, *wrappers]),
        folder + "handles.c": handles.wrappers(),
        folder + "tile.f90": f"! {NOTICE}\n{module}",
    }
