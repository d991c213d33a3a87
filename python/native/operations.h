// Runs one of the routines of declarations.h, by name, on whole arrays. Inputs may have any strides
// and are only read. Results must be contiguous in rows or in columns, and have the shapes that
// tilechol's operations give them.
#pragma once

#include "place.h"

#include <string_view>
#include <variant>

// An array of any framework. All of a call's arrays have the same batch dimensions, which are all
// but the last two of the first. A matrix, a vector or a number follows them.
struct Array {
    char *data;
    Dtype type;
    std::vector<int64_t> shape, strides; // in bytes
};

// The value of one of a routine's parameters: a strided batch of an array, or an option.
using Argument = std::variant<Matrices, bool, double>;

struct Call {
    std::string_view routine, settings;
    std::vector<Array> arrays; // the inputs, and then the results
    std::vector<std::pair<std::string_view, Argument>> options;
};

// Returns a warning for the user, or "". Throws a Failure if the call does not match the routine's
// declaration, or if tile reports an error.
std::string run_routine(const Call &call, Place &place);
