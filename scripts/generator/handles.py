"""Fortran's forms of the functions on contexts and matrices, made from their prototypes in C.

Each is a subroutine whose last argument is the function's result. Most are plain externals, since
bind(c) would not take a string of any length or a procedure with no interface.
"""

import re
from typing import NamedTuple

from .c import TOP
from .model import ROOT, call, subroutine

NAMES = r"tile_(?:matrix_\w+|context_\w+|device_\w+|current_\w+|last_run|version)"
ONLY_IN_C = ("tile_context_set_allocator", "tile_context_count")
# What a result is called, where that is not `info`.
RESULTS = {
    "tile_context_use": "replaced",
    "tile_current_device": "device",
    "tile_current_stream": "stream",
    "tile_device_count": "count",
    "tile_last_run": "line",
    "tile_matrix_order": "n",
    "tile_version": "version",
}
# Parameters that Fortran goes without, and the value that each gets.
IMPLIED = {"layout": "TILE_COL_MAJOR", "user": "&callback", "size": "sizeof text"}


class Crossing(NamedTuple):
    """How one argument crosses: {n} is its name, {I} its C integer, and {K} that integer's kind."""

    fortran: str
    taken: str
    passed: str
    before: str = ""
    after: str = ""


STRING_OUT = "character(*), intent(out) :: {n}", "char *{n}"
INTEGER_IN = "integer({K}), intent(in) :: {n}", "const {I} *{n}"
INTEGER_OUT = "integer({K}), intent(out) :: {n}", "{I} *{n}"
STREAM = "integer(c_intptr_t), intent({}) :: {{n}}"
PARAMETERS = {
    "char": Crossing("character, intent(in) :: {n}", "const char *{n}", "*{n}"),
    "int": Crossing(*INTEGER_IN, "tl_nearest_int(*{n})"),
    "int64_t": Crossing(*INTEGER_IN, "*{n}"),
    "index": Crossing(*INTEGER_IN, "max64(*{n}, 0) - 1"),
    "int *": Crossing(*INTEGER_OUT, "&narrow", "int narrow = 0;", "*{n} = narrow;"),
    "double": Crossing("real(c_double), intent(in) :: {n}", "const double *{n}", "*{n}"),
    "double *": Crossing("real(c_double), intent(out) :: {n}", "double *{n}", "{n}"),
    "size_t *": Crossing("integer(c_size_t), intent(out) :: {n}", "size_t *{n}", "{n}"),
    "void *": Crossing("type(*), intent(inout) :: {n}(*)", "void *{n}", "{n}"),
    "const void *": Crossing("type(*), intent(in) :: {n}(*)", "const void *{n}", "{n}"),
    "cudaStream_t": Crossing(STREAM.format("in"), "const cudaStream_t *{n}", "*{n}"),
    "const char *": Crossing(
        "character(*), intent(in) :: {n}",
        "const char *{n}",
        "c_{n}",
        "char c_{n}[STRING_SIZE];\n    tl_from_fortran(c_{n}, {n}, {n}_length);",
    ),
    "char *": Crossing(
        *STRING_OUT, "text", 'char text[STRING_SIZE] = "";', "tl_to_fortran({n}, {n}_length, text);"
    ),
    "tile_fill_function": Crossing(
        "external :: {n}",
        "fortran_fill *{n}",
        "tl_call_fortran_fill",
        "fill_callback callback = {{{n}, sizeof({I})}};",
    ),
}
# Here {call} is the call of the C function.
RETURNED = {
    "int": Crossing(*INTEGER_OUT, "*{n} = {call};"),
    "int64_t": Crossing(*INTEGER_OUT, "*{n} = ({I}){call};"),
    "const char *": Crossing(*STRING_OUT, "tl_to_fortran({n}, {n}_length, {call});"),
    "cudaStream_t": Crossing(STREAM.format("out"), "cudaStream_t *{n}", "*{n} = {call};"),
    "tile_context *": Crossing(
        "type(tile_context), intent(out) :: {n}", "tile_context **{n}", "*{n} = {call};"
    ),
}


class Function(NamedTuple):
    name: str
    arguments: dict[str, Crossing]  # with the result last
    statement: str

    @property
    def widths(self) -> list[tuple[str, dict[str, str]]]:
        """Each form's name and integers. One that has integers also comes with 64-bit ones."""
        forms = [
            (self.name, {"I": "int", "K": "c_int"}),
            (f"{self.name}_64", {"I": "int64_t", "K": "c_int64_t"}),
        ]
        return forms if any("{K}" in c.fortran for c in self.arguments.values()) else forms[:1]


def _crossing(function: str, kind: str, name: str) -> Crossing:
    handle = re.fullmatch(r"(?:const )?(tile_matrix|tile_context) (\*+)", kind)
    if not handle:
        return PARAMETERS["index" if name in ("row", "col") else kind]
    declared, taken = f"type({handle[1]}), intent({{}}) :: {{{{n}}}}", f"{handle[1]} **{{n}}"
    if function.endswith("destroy"):
        return Crossing(declared.format("inout"), taken, "*{n}", after="*{n} = NULL;")
    creates = handle[2] == "**"
    return Crossing(
        declared.format("out" if creates else "in"), taken, "{n}" if creates else "*{n}"
    )


def _function(returned: str, name: str, listed: str) -> Function:
    parameters = [(kind.strip(), n) for kind, n in re.findall(r"([\w *]+[ *])(\w+)(?:,|$)", listed)]
    arguments = {n: _crossing(name, kind, n) for kind, n in parameters if n not in IMPLIED}
    values = [IMPLIED.get(n) or arguments[n].passed.format(n=n) for _, n in parameters]
    statement = f"{name}({', '.join(values)})"
    if "TILE_COL_MAJOR" in values:
        statement = f"tl_info_without({values.index('TILE_COL_MAJOR') + 1}, {statement})"
    if returned == "void":
        return Function(name, arguments, statement + ";")
    result = RESULTS.get(name, "info")
    arguments[result] = RETURNED[returned]
    return Function(
        name, arguments, RETURNED[returned].passed.format(n=result, call=statement, I="{I}")
    )


def _functions() -> list[Function]:
    text = " ".join(
        (ROOT / "include" / name).read_text(encoding="utf-8") for name in ("tile.h", "tile_cuda.h")
    )
    found = re.findall(rf"TILE_API ([\w *]+[ *])({NAMES})\((.*?)\);", " ".join(text.split()))
    return [
        _function(kind.strip(), name, listed)
        for kind, name, listed in found
        if name not in ONLY_IN_C
    ]


def _body(function: Function, name: str, kind: str, bound: bool) -> str:
    start = subroutine(name, list(function.arguments), bound)
    lines = ["import", *(c.fortran.format(n=n, K=kind) for n, c in function.arguments.items())]
    return start + "".join(f"            {line}\n" for line in lines) + "        end subroutine\n"


def _interface(function: Function) -> str:
    """A generic name picks the integers, unless there is an array, whose rank it would check too."""
    if any(c.fortran.startswith("type(*)") for c in function.arguments.values()):
        body = _body(function, function.name, "ik", bound=True)
        return f"    interface\n{body}    end interface\n"
    bodies = (
        _body(function, name, integers["K"], bound=False) for name, integers in function.widths
    )
    return f"    interface {function.name}\n{''.join(bodies)}    end interface\n"


def interfaces() -> str:
    return "".join(map(_interface, _functions()))


def _wrapper(function: Function, name: str, integers: dict[str, str]) -> str:
    def each(part: str) -> list[str]:
        texts = (getattr(c, part).format(n=n, **integers) for n, c in function.arguments.items())
        return list(filter(None, texts))

    lengths = [
        f"size_t {n}_length"
        for n, c in function.arguments.items()
        if c.fortran.startswith("character(*)")
    ]
    body = [*each("before"), function.statement.format(**integers), *each("after")]
    start = call(f"TILE_API void {name}_(", each("taken") + lengths, ") {")
    return start + "".join(f"    {line}\n" for line in body) + "}\n"


def wrappers() -> str:
    top = (
        TOP.replace(
            "src/api/routines.toml, which is the file", "the public headers, which are the files"
        )
        + '#include "interfaces/fortran/externals.h"\n#include "interfaces/fortran/integers.h"\n\n'
        "#include <tile_cuda.h>\n\n"
        '#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* tile.f90 declares them */\n'
    )
    return "\n".join([top, *(_wrapper(f, *form) for f in _functions() for form in f.widths)])
