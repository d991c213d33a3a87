// Each operation on one strided batch. A factor is lower triangular, and only that part is read.
#ifndef TILECHOL_ROUTINES_H
#define TILECHOL_ROUTINES_H

#include "place.h"

#if TILECHOL_CUDA
#include <tile_cuda.h>
#else
#include <tile.h>
#endif

#include <algorithm>

#define ROUTINE(name) TILE_FOR_TYPE(static_cast<T *>(nullptr), name)
// Calls the asynchronous form on a GPU, and the waiting one elsewhere.
#if TILECHOL_CUDA
#define CALL(name, ...)                                                                            \
    place.ran(place.on_gpu() ? ROUTINE(name##_async)(__VA_ARGS__, cudaStream_t(place.stream))      \
                             : ROUTINE(name)(__VA_ARGS__))
#define CALL_FOR_INFO(info, name, ...)                                                             \
    place.ran(place.on_gpu()                                                                       \
                  ? ROUTINE(name##_async)(__VA_ARGS__, info, cudaStream_t(place.stream))           \
                  : *(info) = ROUTINE(name)(__VA_ARGS__))
#else
#define CALL(name, ...) place.ran(ROUTINE(name)(__VA_ARGS__))
#define CALL_FOR_INFO(info, name, ...) place.ran(*(info) = ROUTINE(name)(__VA_ARGS__))
#endif

template <typename T>
class Routines {
    using Real = decltype(std::real(T()));
    static constexpr int64_t size = sizeof(T);
    static constexpr bool is_complex = sizeof(T) != sizeof(Real);

    Place &place;
    const Matrices *arrays;
    double option;

    static T *entries(const Matrices &m) {
        return reinterpret_cast<T *>(m.data);
    }
    static int *integers(const Matrices &m) {
        return reinterpret_cast<int *>(m.data);
    }
    static int layout(bool row_major) {
        return row_major ? TILE_ROW_MAJOR : TILE_COL_MAJOR;
    }
    // The leading dimension in that layout, or 0 if `m` does not have it.
    static int64_t leading(const Matrices &m, bool row_major) {
        Matrices c = row_major ? m.transposed() : m;
        if (c.empty() || (c.cols == 1 && (c.rows == 1 || c.row_step == size)))
            return std::max<int64_t>(1, c.rows);
        bool fits = (c.rows == 1 || c.row_step == size) && c.col_step >= c.rows * size;
        return fits && c.col_step % size == 0 ? c.col_step / size : 0;
    }
    static bool is_row_major(const Matrices &m) {
        return !leading(m, false);
    }

    // `m` itself if LAPACK can read it in that layout, or else a copy.
    Matrices readable(const Matrices &m, bool row_major, Form form) {
        if (leading(m, row_major) && m.step >= 0 && m.step % size == 0)
            return m;
        Matrices copy = place.temporary(m, row_major);
        place.copy({copy, m, form});
        return copy;
    }
    Matrices readable_factor() {
        return readable(arrays[0], is_row_major(arrays[0]), Form::triangular);
    }

    // A factor and right-hand sides in LAPACK's one layout. In the other layout than its own, L
    // reads as the upper factor of conj(A), so B is conjugated before the call and X after it.
    struct System {
        Matrices l, x;
        int layout;
        bool flipped;
        char uplo;
        int64_t ldl, ldx;
    };
    template <typename Call>
    void on_columns(Call call) {
        Matrices l = readable_factor(), x = arrays[2];
        if (x.empty())
            return;
        bool row_major = leading(x, is_row_major(l)) ? is_row_major(l) : !is_row_major(l);
        bool flipped = row_major != is_row_major(l), conjugate = flipped && is_complex;
        place.copy({x, arrays[1], Form::whole, conjugate});
        call(System{l, x, layout(row_major), flipped, flipped ? 'U' : 'L',
                    leading(l, is_row_major(l)), leading(x, row_major)});
        if (conjugate)
            place.copy({x, x, Form::whole, true});
    }
    char transposition(const System &s) const {
        return bool(option) != s.flipped ? 'C' : 'N';
    }

    // A Hermitian result is computed in the layout that suits the routine, and then mirrored.
    static Matrices in_layout(const Matrices &hermitian, bool row_major) {
        return leading(hermitian, row_major) ? hermitian : hermitian.transposed();
    }
    void mirror(const Matrices &work, const Matrices &result) {
        place.copy({work, work, Form::hermitian, work.row_step != result.row_step});
    }

  public:
    Routines(Place &where, const Matrices *all, double value)
        : place(where), arrays(all), option(value) {}

    // a -> l, info. With an option of 1 a failure leaves NaN, and with 2 it is cuSOLVER's too.
    void potrf() {
        Matrices l = arrays[1], info = arrays[2];
        int order = layout(is_row_major(l));
        int64_t n = l.rows, ld = leading(l, is_row_major(l));
        place.copy({l, arrays[0], Form::triangular});
        if (l.count > 1)
            CALL(potrf_strided_batched, order, 'L', n, entries(l), ld, l.step / size,
                 integers(info), l.count);
        else
            CALL_FOR_INFO(integers(info), potrf, order, 'L', n, entries(l), ld);
        if (option == 1)
            place.mark_failures(l, info);
        else if (option == 2)
            place.report_infinity(l, info);
    }

    // l, b -> x
    void potrs() {
        on_columns([&](const System &s) {
            int64_t n = s.x.rows, nrhs = s.x.cols;
            if (s.x.count > 1)
                CALL(potrs_strided_batched, s.layout, s.uplo, n, nrhs, entries(s.l), s.ldl,
                     s.l.step / size, entries(s.x), s.ldx, s.x.step / size, s.x.count);
            else
                CALL(potrs, s.layout, s.uplo, n, nrhs, entries(s.l), s.ldl, entries(s.x), s.ldx);
        });
    }

    // l, b -> x. With the option, L^H takes L's place, here and in trmm.
    void trsm() {
        on_columns([&](const System &s) {
            if (s.x.count > 1)
                CALL(trsm_strided_batched, s.layout, 'L', s.uplo, transposition(s), 'N', s.x.rows,
                     s.x.cols, T(1), entries(s.l), s.ldl, s.l.step / size, entries(s.x), s.ldx,
                     s.x.step / size, s.x.count);
            else
                CALL(trsm, s.layout, 'L', s.uplo, transposition(s), 'N', s.x.rows, s.x.cols, T(1),
                     entries(s.l), s.ldl, entries(s.x), s.ldx);
        });
    }

    void trmm() {
        on_columns([&](const System &s) {
            for (int64_t i = 0; i < s.x.count; i++)
                CALL(trmm, s.layout, 'L', s.uplo, transposition(s), 'N', s.x.rows, s.x.cols, T(1),
                     entries(s.l[i]), s.ldl, entries(s.x[i]), s.ldx);
        });
    }

    // l -> inverse, info
    void potri() {
        Matrices work = in_layout(arrays[1], false), info = arrays[2];
        place.copy({work, arrays[0], Form::triangular});
        if (work.count > 1)
            CALL(potri_strided_batched, TILE_COL_MAJOR, 'L', work.rows, entries(work),
                 leading(work, false), work.step / size, integers(info), work.count);
        else
            CALL_FOR_INFO(integers(info), potri, TILE_COL_MAJOR, 'L', work.rows, entries(work),
                          leading(work, false));
        place.mark_failures(work, info);
        mirror(work, arrays[1]);
    }

    // l -> ln det A, in double precision
    void logdet() {
        Matrices l = readable_factor();
        if (arrays[1].type != Entry::float64)
            throw Failure(-1, "a log-determinant needs a result in double precision");
        CALL(logdet_strided_batched, layout(is_row_major(l)), 'L', l.rows, entries(l),
             leading(l, is_row_major(l)), l.step / size, reinterpret_cast<double *>(arrays[1].data),
             l.count);
    }

    // l, the gradient by l -> the gradient by a
    void adjoint() {
        Matrices l = readable_factor();
        bool row_major = is_row_major(l);
        Matrices work = in_layout(arrays[2], row_major);
        place.copy({work, arrays[1], Form::triangular});
        for (int64_t i = 0; i < work.count; i++)
            CALL(potrf_adjoint, layout(row_major), 'L', l.rows, entries(l[i]),
                 leading(l, row_major), entries(work[i]), leading(work, row_major));
        mirror(work, arrays[2]);
    }

    // l, the new columns above the diagonal, the new diagonal block -> a larger l, info
    void extend() {
        Matrices l = arrays[3], info = arrays[4];
        int64_t n = arrays[0].rows, k = l.rows - n;
        bool row_major = is_row_major(l);
        place.copy({l.block(0, 0, n, n), arrays[0], Form::triangular});
        place.copy({l.block(0, n, n, k), Matrices{}});
        place.copy({l.block(n, 0, k, n), arrays[1].transposed(), Form::whole, true});
        place.copy({l.block(n, n, k, k), arrays[2], Form::triangular});
        for (int64_t i = 0; i < l.count; i++)
            CALL_FOR_INFO(integers(info[i]), potrf_extend, layout(row_major), 'L', n, k,
                          entries(l[i]), leading(l, row_major));
        place.mark_failures(l, info);
    }

    // l, x -> a new l, info. With the option it is a downdate.
    void update() {
        Matrices l = arrays[2], info = arrays[3];
        bool row_major = is_row_major(l);
        Matrices x = readable(arrays[1], row_major, Form::whole);
        int64_t ldl = leading(l, row_major), ldx = leading(x, row_major);
        place.copy({l, arrays[0], Form::triangular});
        for (int64_t i = 0; i < l.count; i++)
            if (option)
                CALL_FOR_INFO(integers(info[i]), potrf_downdate, layout(row_major), 'L', l.rows,
                              x.cols, entries(l[i]), ldl, entries(x[i]), ldx);
            else
                CALL_FOR_INFO(integers(info[i]), potrf_update, layout(row_major), 'L', l.rows,
                              x.cols, entries(l[i]), ldl, entries(x[i]), ldx);
        place.mark_failures(l, info);
    }

    // l -> the reciprocal of an estimate of the 1-norm of A^-1
    void pocon() {
        Matrices l = readable_factor();
        place.drain();
        for (int64_t i = 0; i < l.count; i++) {
            Real estimate = 0;
            place.ran(ROUTINE(pocon)(layout(is_row_major(l)), 'L', l.rows, entries(l[i]),
                                     leading(l, is_row_major(l)), 1, &estimate));
            place.store(arrays[1][i].data, &estimate, sizeof estimate);
        }
    }

    // a -> l, pivots from 0, rank. The option is the tolerance.
    void pstrf() {
        Matrices l = arrays[1];
        int64_t n = l.rows;
        std::vector<int> pivots(size_t(std::max<int64_t>(n, 1)));
        place.copy({l, arrays[0], Form::triangular});
        place.drain();
        for (int64_t i = 0; i < l.count; i++) {
            int rank = 0;
            place.ran(ROUTINE(pstrf)(layout(is_row_major(l)), 'L', n, entries(l[i]),
                                     leading(l, is_row_major(l)), pivots.data(), &rank,
                                     Real(option)));
            for (int &pivot : pivots)
                pivot--;
            place.copy({l[i].block(rank, rank, n - rank, n - rank), Matrices{}});
            place.store(arrays[2][i].data, pivots.data(), size_t(n) * sizeof(int));
            place.store(arrays[3][i].data, &rank, sizeof rank);
        }
    }
};

#endif
