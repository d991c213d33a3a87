#include "resident.h"

#include "contexts.h"

#include <utility>

Resident::Resident(char precision, int64_t n, std::string_view asked)
    : settings(asked), entry_size(precision == 's'   ? 4
                                  : precision == 'z' ? 16
                                                     : 8),
      contexts(hold_contexts(asked)) {
    Place host;
    in_context(host, settings, [&] {
        tile_matrix *created = nullptr;
        checked(tile_matrix_create(&created, precision, TILE_ROW_MAJOR, 'L', n));
        matrix.reset(created);
    });
}

int Resident::run(const std::function<int()> &routine) {
    std::lock_guard held(lock);
    return checked(routine());
}

int64_t Resident::leading(const Array &a) const {
    if (a.shape.size() != 2 || size_of(a.type) != entry_size ||
        (a.shape[1] > 1 && a.strides[1] != entry_size))
        throw Failure(-1, "a block must be a row-major matrix of the triangle's dtype");
    return a.shape[0] > 1 ? a.strides[0] / entry_size : a.shape[1];
}

void Resident::load_block(int64_t row, int64_t col, const Array &a) {
    const int64_t ld = leading(a);
    run([&] {
        return tile_matrix_load_block(matrix.get(), row, col, a.shape[0], a.shape[1], a.data, ld);
    });
}

void Resident::read_block(int64_t row, int64_t col, const Array &a) {
    const int64_t ld = leading(a);
    run([&] {
        return tile_matrix_read_block(matrix.get(), row, col, a.shape[0], a.shape[1], a.data, ld);
    });
}

int Resident::potrf() {
    return run([&] {
        Place host;
        int info = 0;
        warning =
            in_context(host, settings, [&] { info = host.check(tile_matrix_potrf(matrix.get())); });
        return info;
    });
}

void Resident::potri() {
    run([&] { return tile_matrix_potri(matrix.get()); });
}

void Resident::sweep(const Array &b, bool solving, bool adjoint) {
    const int64_t ld = leading(b);
    if (b.shape[0] != tile_matrix_order(matrix.get()))
        throw Failure(-1, "the right-hand sides must have a row for each of the triangle's");
    const auto routine = solving ? tile_matrix_trsm : tile_matrix_trmm;
    run([&] { return routine(matrix.get(), 'L', adjoint ? 'C' : 'N', b.shape[1], b.data, ld); });
}

double Resident::logdet() {
    double result = 0;
    run([&] { return tile_matrix_logdet(matrix.get(), &result); });
    return result;
}

std::string Resident::take_warning() {
    std::lock_guard held(lock);
    return std::exchange(warning, {});
}
