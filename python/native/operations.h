// tile's routines as functions of whole arrays: inputs of any strides, which are only read, and
// results that are contiguous in rows or in columns. python/tilechol/_operations.py gives the
// shapes.
#ifndef TILECHOL_OPERATIONS_H
#define TILECHOL_OPERATIONS_H

#include "place.h"

#include <string_view>

// All of an operation's arrays have the same batch dimensions, which are all but the last two of
// the first. A matrix, a vector or a number follows them.
struct Array {
    char *data;
    Entry type;
    std::vector<int64_t> shape, strides; // in bytes
};

// `arrays` are the inputs and then the results. Returns a warning for the user, or nothing.
std::string run_operation(std::string_view name, const std::vector<Array> &arrays, double option,
                          std::string_view settings, Place &place);

#endif
