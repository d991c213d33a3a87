// The table of the routines that Python can call.
#pragma once

#include "envelopes.h"
#include "routines.h"

#include <utility>

template <typename Group, typename... Types, size_t... i>
void call_method(void (Group::*method)(Types...), Place &place, const Argument *arguments,
                 std::index_sequence<i...>) {
    (Group(place).*method)(std::get<Types>(arguments[i])...);
}

// A routine's name and parameters, against which each call is checked.
struct Declaration {
    std::string_view name;
    std::vector<std::string_view> parameters; // the arrays, and then the options
    std::vector<Argument> types;              // a value of each parameter's type
    std::function<void(Place &, const Argument *)> run;

    // Takes the types from `method`, and does not compile unless each parameter has a name.
    template <typename Group, typename... Types, size_t count>
    Declaration(const char *routine, void (Group::*method)(Types...),
                const char *const (&names)[count])
        : name(routine), parameters(names, names + count), types{Types()...} {
        static_assert(count == sizeof...(Types));
        run = [method](Place &place, const Argument *arguments) {
            call_method(method, place, arguments, std::index_sequence_for<Types...>());
        };
    }
};

template <typename T>
const std::vector<Declaration> &declarations() {
    using R = Routines<T>;
    using E = Envelopes<T>;
    // Never destroyed, since XLA's threads may call a routine while the process exits.
    static const auto &table = *new std::vector<Declaration>{
        {"potrf", &R::potrf, {"a", "lower", "info", "nan_on_failure", "reject_infinity", "wait"}},
        {"potrs", &R::potrs, {"lower", "b", "x"}},
        {"trsm", &R::trsm, {"lower", "b", "x", "adjoint", "unit"}},
        {"trmm", &R::trmm, {"lower", "b", "x", "adjoint"}},
        {"potri", &R::potri, {"lower", "inverse", "info"}},
        {"gram", &R::gram, {"x", "gram", "wait"}},
        {"logdet", &R::logdet, {"lower", "logdet"}},
        {"adjoint", &R::potrf_adjoint, {"lower", "grad_lower", "grad_a"}},
        {"extend", &R::extend, {"lower", "cross", "block", "extended", "info"}},
        {"update", &R::update, {"lower", "x", "updated", "info", "downdate"}},
        {"pftrf", &R::pftrf, {"packed", "factor", "info"}},
        {"pftri", &R::pftri, {"packed", "after", "inverse"}},
        {"packed_logdet", &R::packed_logdet, {"packed", "logdet"}},
        {"packed_sweep", &R::packed_sweep, {"packed", "b", "x", "solving", "adjoint"}},
        {"pocon", &R::pocon, {"lower", "reciprocal"}},
        {"pstrf", &R::pstrf, {"a", "lower", "pivots", "rank", "tolerance"}},
        {"band_factor", &E::band_factor, {"a", "lower", "info", "upper"}},
        {"band_solve", &E::band_solve, {"lower", "b", "x", "by_lower", "by_adjoint", "upper"}},
        {"band_inverse", &E::band_inverse, {"lower", "inverse", "upper"}},
        {"band_adjoint", &E::band_adjoint, {"lower", "grad_lower", "grad_a", "upper"}},
        {"arrow_factor", &E::arrow_factor, {"a", "e", "f", "t", "la", "le", "lf", "lt", "info"}},
        {"arrow_solve", &E::arrow_solve, {"a", "e", "f", "t", "b", "x", "by_lower", "by_adjoint"}},
        {"arrow_inverse", &E::arrow_inverse, {"a", "e", "f", "t", "za", "ze", "zf", "zt"}},
        {"arrow_adjoint",
         &E::arrow_adjoint,
         {"a", "e", "f", "t", "ga", "ge", "gf", "gt", "za", "ze", "zf", "zt"}},
    };
    return table;
}
