// The dense routines that Python can call, each on one strided batch. declarations.h lists them.
// A factor is lower triangular, and only that triangle is read.
#pragma once

#include "lapack_forms.h"

template <typename T>
class Routines : LapackForms<T> {
    using Base = LapackForms<T>;
    using Base::size, Base::place, Base::entries, Base::integers, Base::layout, Base::leading,
        Base::is_row_major, Base::readable;
    using Real = decltype(std::real(T()));
    static constexpr bool is_complex = sizeof(T) != sizeof(Real);

    static int64_t order_of(const Matrices &packed) {
        return packed.rows - (packed.rows > 2 * packed.cols);
    }
    Matrices readable_factor(const Matrices &lower) {
        return readable(lower, is_row_major(lower), Part::triangular);
    }

    // A factor and right-hand sides, in the one layout that a LAPACK call takes. If that is not L's
    // own, L is `flipped`: it reads as the upper factor of conj(A), so B and X are conjugated.
    struct System {
        Matrices l, x;
        int layout;
        bool flipped;
        char uplo;
        int64_t ldl, ldx;
    };
    // Copies B to X, and lets `overwrite` turn that into the result.
    template <typename Overwrite>
    void on_right_hand_sides(const Matrices &lower, const Matrices &b, const Matrices &x,
                             Overwrite overwrite) {
        Matrices l = readable_factor(lower);
        if (x.empty())
            return;
        bool row_major = leading(x, is_row_major(l)) ? is_row_major(l) : !is_row_major(l);
        bool flipped = row_major != is_row_major(l), conjugate = flipped && is_complex;
        place.copy({x, b, Part::whole, conjugate});
        overwrite(System{l, x, layout(row_major), flipped, flipped ? 'U' : 'L',
                         leading(l, is_row_major(l)), leading(x, row_major)});
        if (conjugate)
            place.copy({x, x, Part::whole, true});
    }
    static char transposition(const System &s, bool adjoint) {
        return adjoint != s.flipped ? 'C' : 'N';
    }

    // Views a Hermitian result in the layout that suits a routine. mirror() then completes it.
    static Matrices in_layout(const Matrices &hermitian, bool row_major) {
        return leading(hermitian, row_major) ? hermitian : hermitian.transposed();
    }
    void mirror(const Matrices &work, const Matrices &result) {
        place.copy({work, work, Part::hermitian, work.row_step != result.row_step});
    }

  public:
    explicit Routines(Place &where) : Base{where} {}

    // Factors A. A failed factor is NaN with `nan_on_failure`, and otherwise partly computed. With
    // `reject_infinity`, one matrix on a GPU also fails where cuSOLVER would on an infinite pivot.
    // With `wait` it takes the waiting routine, which has more kinds of arithmetic to choose from.
    void potrf(Matrices a, Matrices l, Matrices info, bool nan_on_failure, bool reject_infinity,
               bool wait) {
        int order = layout(is_row_major(l));
        int64_t n = l.rows, ld = leading(l, is_row_major(l));
        place.copy({l, a, Part::triangular});
        if (l.count > 1) {
            CALL(potrf_strided_batched, order, 'L', n, entries(l), ld, l.step / size,
                 integers(info), l.count);
        } else if (wait) {
            place.synchronize();
            const int found = place.check(ROUTINE(potrf)(order, 'L', n, entries(l), ld));
            place.store(info.data, &found, sizeof found);
        } else {
            CALL_FOR_INFO(integers(info), potrf, order, 'L', n, entries(l), ld);
        }
        if (reject_infinity)
            place.report_infinity(l, info);
        if (nan_on_failure)
            place.mark_failures(l, info);
    }

    // X = A^-1 B.
    void potrs(Matrices lower, Matrices b, Matrices x) {
        on_right_hand_sides(lower, b, x, [&](const System &s) {
            int64_t n = s.x.rows, nrhs = s.x.cols;
            if (s.x.count > 1)
                CALL(potrs_strided_batched, s.layout, s.uplo, n, nrhs, entries(s.l), s.ldl,
                     s.l.step / size, entries(s.x), s.ldx, s.x.step / size, s.x.count);
            else
                CALL(potrs, s.layout, s.uplo, n, nrhs, entries(s.l), s.ldl, entries(s.x), s.ldx);
        });
    }

    // X = L^-1 B, or with `adjoint` L^-H B. With `unit`, L's diagonal counts as all ones.
    void trsm(Matrices lower, Matrices b, Matrices x, bool adjoint, bool unit) {
        const char diag = unit ? 'U' : 'N';
        on_right_hand_sides(lower, b, x, [&](const System &s) {
            if (s.x.count > 1)
                CALL(trsm_strided_batched, s.layout, 'L', s.uplo, transposition(s, adjoint), diag,
                     s.x.rows, s.x.cols, T(1), entries(s.l), s.ldl, s.l.step / size, entries(s.x),
                     s.ldx, s.x.step / size, s.x.count);
            else
                CALL(trsm, s.layout, 'L', s.uplo, transposition(s, adjoint), diag, s.x.rows,
                     s.x.cols, T(1), entries(s.l), s.ldl, entries(s.x), s.ldx);
        });
    }

    // X = L B, or with `adjoint` L^H B.
    void trmm(Matrices lower, Matrices b, Matrices x, bool adjoint) {
        on_right_hand_sides(lower, b, x, [&](const System &s) {
            for (int64_t i = 0; i < s.x.count; i++)
                CALL(trmm, s.layout, 'L', s.uplo, transposition(s, adjoint), 'N', s.x.rows,
                     s.x.cols, T(1), entries(s.l[i]), s.ldl, entries(s.x[i]), s.ldx);
        });
    }

    // Computes both triangles of A^-1.
    void potri(Matrices lower, Matrices inverse, Matrices info) {
        Matrices work = in_layout(inverse, false);
        place.copy({work, lower, Part::triangular});
        if (work.count > 1)
            CALL(potri_strided_batched, TILE_COL_MAJOR, 'L', work.rows, entries(work),
                 leading(work, false), work.step / size, integers(info), work.count);
        else
            CALL_FOR_INFO(integers(info), potri, TILE_COL_MAJOR, 'L', work.rows, entries(work),
                          leading(work, false));
        place.mark_failures(work, info);
        mirror(work, inverse);
    }

    // Computes both triangles of X^H X. With `wait` it takes the waiting routine, as potrf does.
    void gram(Matrices x, Matrices result, bool wait) {
        const bool row_major = is_row_major(x);
        x = readable(x, row_major, Part::whole);
        const Matrices work = in_layout(result, row_major);
        if (wait)
            place.synchronize();
        for (int64_t i = 0; i < work.count && !work.empty(); i++) {
            auto call = [&](auto routine, auto... stream) {
                place.check(routine(layout(row_major), 'L', 'C', x.cols, x.rows, 1, entries(x[i]),
                                    leading(x, row_major), 0, entries(work[i]),
                                    leading(work, row_major), stream...));
            };
#if TILECHOL_CUDA
            if (place.on_gpu() && !wait)
                call(TILE_FOR_KIND(entries(x), syrk_async, herk_async), cudaStream_t(place.stream));
            else
#endif
                call(TILE_FOR_KIND(entries(x), syrk, herk));
        }
        mirror(work, result);
    }

    // Computes ln det A, in double precision.
    void logdet(Matrices lower, Matrices result) {
        Matrices l = readable_factor(lower);
        if (result.type != Dtype::float64)
            throw Failure(-1, "a log-determinant needs a result in double precision");
        CALL(logdet_strided_batched, layout(is_row_major(l)), 'L', l.rows, entries(l),
             leading(l, is_row_major(l)), l.step / size, reinterpret_cast<double *>(result.data),
             l.count);
    }

    // Computes the gradient by A from the gradient by L.
    void potrf_adjoint(Matrices lower, Matrices grad_lower, Matrices grad_a) {
        Matrices l = readable_factor(lower);
        bool row_major = is_row_major(l);
        Matrices work = in_layout(grad_a, row_major);
        place.copy({work, grad_lower, Part::triangular});
        for (int64_t i = 0; i < work.count; i++)
            CALL(potrf_adjoint, layout(row_major), 'L', l.rows, entries(l[i]),
                 leading(l, row_major), entries(work[i]), leading(work, row_major));
        mirror(work, grad_a);
    }

    // Computes the factor `l` of [[A, B], [B^H, C]], where B is `cross` and C is `block`.
    void extend(Matrices lower, Matrices cross, Matrices block, Matrices l, Matrices info) {
        int64_t n = lower.rows, k = l.rows - n;
        bool row_major = is_row_major(l);
        place.copy({l.block(0, 0, n, n), lower, Part::triangular});
        place.copy({l.block(0, n, n, k), Matrices{}});
        place.copy({l.block(n, 0, k, n), cross.transposed(), Part::whole, true});
        place.copy({l.block(n, n, k, k), block, Part::triangular});
        for (int64_t i = 0; i < l.count; i++)
            CALL_FOR_INFO(integers(info[i]), potrf_extend, layout(row_major), 'L', n, k,
                          entries(l[i]), leading(l, row_major));
        place.mark_failures(l, info);
    }

    // Computes the factor `l` of A + X X^H, or with `downdate` of A - X X^H.
    void update(Matrices lower, Matrices x, Matrices l, Matrices info, bool downdate) {
        bool row_major = is_row_major(l);
        x = readable(x, row_major, Part::whole);
        int64_t ldl = leading(l, row_major), ldx = leading(x, row_major);
        place.copy({l, lower, Part::triangular});
        for (int64_t i = 0; i < l.count; i++)
            if (downdate)
                CALL_FOR_INFO(integers(info[i]), potrf_downdate, layout(row_major), 'L', l.rows,
                              x.cols, entries(l[i]), ldl, entries(x[i]), ldx);
            else
                CALL_FOR_INFO(integers(info[i]), potrf_update, layout(row_major), 'L', l.rows,
                              x.cols, entries(l[i]), ldl, entries(x[i]), ldx);
        place.mark_failures(l, info);
    }

    // The next four take a lower triangle in rectangular full packed storage, as a row-major
    // rectangle, and most wait. The first two work in place, on `packed` and its alias `result`.
    void pftrf(Matrices packed, Matrices result, Matrices info) {
        place.synchronize();
        const int found = place.check(
            ROUTINE(pftrf)(TILE_ROW_MAJOR, 'N', 'L', order_of(packed), entries(result)));
        if (found)
            place.fill_with_nan(result);
        place.store(info.data, &found, sizeof found);
    }

    // `after` is not read. It tells XLA that the factor's other uses come first, which saves a
    // copy.
    void pftri(Matrices packed, [[maybe_unused]] Matrices after, Matrices result) {
        const int64_t n = order_of(packed);
        if (sizeof(Real) == sizeof(float)) { // which gains nothing by waiting
            const Matrices info = place.temporary({nullptr, Dtype::int32, 1, 1, 1, 0, 0, 0}, true);
            CALL_FOR_INFO(integers(info), pftri, TILE_ROW_MAJOR, 'N', 'L', n, entries(result));
        } else {
            place.synchronize();
            place.check(ROUTINE(pftri)(TILE_ROW_MAJOR, 'N', 'L', n, entries(result)));
        }
    }

    void packed_logdet(Matrices packed, Matrices result) {
        const int64_t n = order_of(packed), ld = packed.cols, odd = n % 2;
        double top = 0, bottom = 0;
        place.synchronize();
        place.check(
            ROUTINE(logdet)(TILE_ROW_MAJOR, 'L', ld, entries(packed) + (1 - odd) * ld, ld, &top));
        place.check(
            ROUTINE(logdet)(TILE_ROW_MAJOR, 'U', n / 2, entries(packed) + odd, ld, &bottom));
        const auto sum = Real(top + bottom);
        place.store(result.data, &sum, sizeof sum);
    }

    // X = L B, or with `solving` L^-1 B, where `adjoint` puts L^H for L. X is row-major.
    void packed_sweep(Matrices packed, Matrices b, Matrices x, bool solving, bool adjoint) {
        place.copy({x, b});
        place.synchronize();
        place.check((solving ? ROUTINE(tfsm) : ROUTINE(tfmm))(
            TILE_ROW_MAJOR, 'N', 'L', 'L', adjoint ? 'C' : 'N', 'N', order_of(packed), x.cols, T(1),
            entries(packed), entries(x), leading(x, true)));
    }

    // Estimates the reciprocal of the 1-norm of A^-1.
    void pocon(Matrices lower, Matrices result) {
        Matrices l = readable_factor(lower);
        place.synchronize();
        for (int64_t i = 0; i < l.count; i++) {
            Real estimate = 0;
            place.check(ROUTINE(pocon)(layout(is_row_major(l)), 'L', l.rows, entries(l[i]),
                                       leading(l, is_row_major(l)), 1, &estimate));
            place.store(result[i].data, &estimate, sizeof estimate);
        }
    }

    // Factors A with pivoting. Pivots count from 0, and a negative tolerance means LAPACK's
    // default.
    void pstrf(Matrices a, Matrices l, Matrices permutations, Matrices ranks, double tolerance) {
        int64_t n = l.rows;
        std::vector<int> pivots(size_t(std::max<int64_t>(n, 1)));
        place.copy({l, a, Part::triangular});
        place.synchronize();
        for (int64_t i = 0; i < l.count; i++) {
            int rank = 0;
            place.check(ROUTINE(pstrf)(layout(is_row_major(l)), 'L', n, entries(l[i]),
                                       leading(l, is_row_major(l)), pivots.data(), &rank,
                                       Real(tolerance)));
            for (int &pivot : pivots)
                pivot--;
            place.copy({l[i].block(rank, rank, n - rank, n - rank), Matrices{}});
            place.store(permutations[i].data, pivots.data(), size_t(n) * sizeof(int));
            place.store(ranks[i].data, &rank, sizeof rank);
        }
    }
};
