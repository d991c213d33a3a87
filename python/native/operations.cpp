#include "operations.h"

#include "contexts.h"
#include "routines.h"

namespace {

// The trailing batch dimensions that one stride covers in every array.
struct Run {
    size_t first;   // dimension
    int64_t count;  // of matrices
    size_t fastest; // the dimension whose stride that is
};

Run longest_run(const std::vector<Array> &arrays, size_t dimensions) {
    Run run = {dimensions, 1, 0};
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

Matrices matrices_of(const Array &a, size_t dimensions, const Run &run, int64_t index) {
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
auto find_routine(std::string_view name, size_t arrays) {
    using R = Routines<T>;
    static constexpr struct {
        std::string_view name;
        size_t arrays;
        void (R::*routine)();
    } table[] = {
        {"potrf", 3, &R::potrf},   {"potrs", 3, &R::potrs},   {"trsm", 3, &R::trsm},
        {"trmm", 3, &R::trmm},     {"potri", 3, &R::potri},   {"adjoint", 3, &R::adjoint},
        {"extend", 5, &R::extend}, {"update", 4, &R::update}, {"pocon", 2, &R::pocon},
        {"pstrf", 4, &R::pstrf},   {"logdet", 2, &R::logdet},
    };
    for (const auto &entry : table)
        if (entry.name == name && entry.arrays == arrays)
            return entry.routine;
    throw Failure(-1, "there is no operation " + std::string(name) + " on that many arrays");
}

template <typename T>
void run_batches(std::string_view name, const std::vector<Array> &arrays, double option,
                 Place &place) {
    auto routine = find_routine<T>(name, arrays.size());
    const std::vector<int64_t> &shape = arrays[0].shape;
    size_t dimensions = shape.size() - 2;
    Run run = longest_run(arrays, dimensions);
    int64_t runs = run.count ? 1 : 0;
    for (size_t d = 0; d < run.first; d++)
        runs *= shape[d];
    std::vector<Matrices> batch(arrays.size());
    for (int64_t index = 0; index < runs; index++) {
        for (size_t i = 0; i < arrays.size(); i++)
            batch[i] = matrices_of(arrays[i], dimensions, run, index);
        (Routines<T>(place, batch.data(), option).*routine)();
    }
}

} // namespace

std::string run_operation(std::string_view name, const std::vector<Array> &arrays, double option,
                          std::string_view settings, Place &place) {
    if (place.on_gpu() && !TILECHOL_CUDA)
        throw Failure(TILE_ERROR_DEVICE, "tilechol was built without the CUDA toolkit, and cannot "
                                         "take an array on a GPU");
    return in_context(place, settings, [&] {
        switch (arrays[0].type) {
        case Entry::float32:
            return run_batches<float>(name, arrays, option, place);
        case Entry::float64:
            return run_batches<double>(name, arrays, option, place);
        case Entry::complex64:
            return run_batches<tile_complex_float>(name, arrays, option, place);
        case Entry::complex128:
            return run_batches<tile_complex_double>(name, arrays, option, place);
        default:
            throw Failure(-1, "a matrix must be real or complex");
        }
    });
}
