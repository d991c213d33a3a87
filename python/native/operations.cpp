#include "operations.h"

#include "contexts.h"
#include "declarations.h"

namespace {

// The trailing batch dimensions that one stride covers in every array, so one call can take them.
struct StridedBatch {
    size_t first;   // dimension
    int64_t count;  // of matrices
    size_t fastest; // the dimension whose stride that is
};

StridedBatch longest_batch(const std::vector<Array> &arrays, size_t dimensions) {
    StridedBatch run = {dimensions, 1, 0};
    for (; run.first > 0; run.first--) {
        size_t d = run.first - 1;
        auto continues = [&](const Array &a) {
            return a.strides[d] == a.strides[run.fastest] * run.count;
        };
        if (run.count == 1)
            run.fastest = d;
        else if (arrays[0].shape[d] > 1 && !std::all_of(arrays.begin(), arrays.end(), continues))
            break;
        run.count *= arrays[0].shape[d];
    }
    return run;
}

// Returns the strided batch of `a` at `index`, which counts through the leading batch dimensions.
Matrices matrices_of(const Array &a, size_t dimensions, const StridedBatch &run, int64_t index) {
    Matrices m = {a.data, a.type, run.count, 1, 1, run.count > 1 ? a.strides[run.fastest] : 0,
                  0,      0};
    for (size_t d = run.first; d-- > 0; index /= a.shape[d])
        m.data += index % a.shape[d] * a.strides[d];
    if (a.shape.size() > dimensions) {
        m.rows = a.shape[dimensions];
        m.row_step = a.strides[dimensions];
    }
    if (a.shape.size() > dimensions + 1) {
        m.cols = a.shape[dimensions + 1];
        m.col_step = a.strides[dimensions + 1];
    }
    return m;
}

template <typename T>
const Declaration &find_routine(std::string_view name) {
    for (const Declaration &routine : declarations<T>())
        if (routine.name == name)
            return routine;
    throw Failure(-1, "there is no routine " + std::string(name));
}

// Returns an argument for each of the routine's parameters, with the options filled in and the
// arrays left empty. Throws unless the call has exactly the declared arrays and options.
std::vector<Argument> match_arguments(const Declaration &routine, const Call &call) {
    auto refuse = [&](const std::string &reason) {
        throw Failure(-1, std::string(routine.name) + " " + reason);
    };
    const std::vector<std::string_view> &names = routine.parameters;
    std::vector<Argument> arguments = routine.types;
    auto is_array = [](const Argument &type) { return std::holds_alternative<Matrices>(type); };
    auto arrays = std::count_if(arguments.begin(), arguments.end(), is_array);
    if (call.arrays.size() != size_t(arrays))
        refuse("takes " + std::to_string(arrays) + " arrays");
    for (const auto &option : call.options)
        if (std::find(names.begin() + arrays, names.end(), option.first) == names.end())
            refuse("has no option " + std::string(option.first));
    for (size_t i = call.arrays.size(); i < names.size(); i++) {
        auto given = std::find_if(call.options.begin(), call.options.end(),
                                  [&](const auto &option) { return option.first == names[i]; });
        if (given == call.options.end() || given->second.index() != arguments[i].index())
            refuse("needs the option " + std::string(names[i]) + ", as a " +
                   (std::holds_alternative<bool>(arguments[i]) ? "bool" : "float"));
        arguments[i] = given->second;
    }
    return arguments;
}

template <typename T>
void run_batches(const Call &call, Place &place) {
    const Declaration &routine = find_routine<T>(call.routine);
    std::vector<Argument> arguments = match_arguments(routine, call);
    const std::vector<Array> &arrays = call.arrays;
    const std::vector<int64_t> &shape = arrays[0].shape;
    size_t dimensions = shape.size() - 2;
    StridedBatch run = longest_batch(arrays, dimensions);
    int64_t runs = run.count ? 1 : 0;
    for (size_t d = 0; d < run.first; d++)
        runs *= shape[d];
    for (int64_t index = 0; index < runs; index++) {
        for (size_t i = 0; i < arrays.size(); i++)
            arguments[i] = matrices_of(arrays[i], dimensions, run, index);
        routine.run(place, arguments.data());
    }
}

} // namespace

std::string run_routine(const Call &call, Place &place) {
    if (place.on_gpu() && !TILECHOL_CUDA)
        throw Failure(TILE_ERROR_DEVICE, "tilechol was built without the CUDA toolkit, and cannot "
                                         "take an array on a GPU");
    const Dtype type = call.arrays.at(0).type;
    if (type == Dtype::int32)
        throw Failure(-1, "a matrix must be real or complex");
    return in_context(place, call.settings, [&] {
        with_type(type, [&](auto zero) { run_batches<decltype(zero)>(call, place); });
    });
}
