// The routines on bands and on blocks, each on one strided batch, which goes a matrix at a time.
// Results are row-major. A band has a row for each of A's columns, and so is LAPACK's column-major
// storage. Blocks are stacked in rows, and a Hermitian result has both triangles of those on the
// diagonal.
#pragma once

#include "lapack_forms.h"

#include <array>

#define ARRAY(m) entries(m), leading(m, true)
#define BAND(m) TILE_COL_MAJOR, upper ? 'U' : 'L', (m).rows, (m).cols - 1
#define SIZES(p) blocks_of((p)[0]).count, (p)[0].cols, (p)[3].rows
#define BLOCKS(p) ARRAY((p)[0]), ARRAY((p)[1]), ARRAY((p)[2]), ARRAY((p)[3])

template <typename T>
class Envelopes : LapackForms<T> {
    using Base = LapackForms<T>;
    using Base::place, Base::entries, Base::integers, Base::leading, Base::readable;
    using Parts = std::array<Matrices, 4>;

    // Turns a band so that its entries are a lower trapezoid, and its unused corner lies above.
    static Matrices turned(Matrices m, bool upper) {
        int64_t &step = upper ? m.col_step : m.row_step;
        m.data += ((upper ? m.cols : m.rows) - 1) * step;
        step = -step;
        return m;
    }
    void copy_band(const Matrices &to, const Matrices &from, bool upper) {
        if (!to.empty())
            place.copy({turned(to, upper), turned(from, upper), Part::triangular});
    }

    static Matrices blocks_of(const Matrices &m) {
        return {m.data,     m.type,    m.rows / m.cols, m.cols, m.cols, m.cols * m.row_step,
                m.row_step, m.col_step};
    }
    static Parts member(const Parts &p, int64_t index) {
        return {p[0][index], p[1][index], p[2][index], p[3][index]};
    }
    Parts readable_member(const Parts &p, int64_t index) {
        Parts own = member(p, index);
        for (Matrices &m : own)
            m = readable(m, true, Part::whole);
        return own;
    }
    Parts copied_member(const Parts &to, const Parts &from, int64_t index) {
        const Parts own = member(to, index), given = member(from, index);
        place.copy({blocks_of(own[0]), blocks_of(given[0]), Part::triangular});
        for (size_t i = 1; i < own.size(); i++)
            place.copy({own[i], given[i], i == 3 ? Part::triangular : Part::whole});
        return own;
    }
    void mirror(const Parts &p) {
        place.copy({blocks_of(p[0]), blocks_of(p[0]), Part::hermitian});
        place.copy({p[3], p[3], Part::hermitian});
    }
    int *unread_info() {
        return integers(place.temporary({nullptr, Dtype::int32, 1, 1, 1, 0, 0, 0}, true));
    }

  public:
    explicit Envelopes(Place &where) : Base{where} {}

    void band_factor(Matrices a, Matrices l, Matrices info, bool upper) {
        copy_band(l, a, upper);
        for (int64_t i = 0; i < l.count; i++)
            CALL_FOR_INFO(integers(info[i]), pbtrf, BAND(l), ARRAY(l[i]));
    }

    // X = L^-1 B, or L^-H B, or both in turn. An upper band takes only both.
    void band_solve(Matrices l, Matrices b, Matrices x, bool by_lower, bool by_adjoint,
                    bool upper) {
        l = readable(l, true, Part::whole);
        const Matrices work = leading(x, false) ? x : place.temporary(x, false);
        place.copy({work, b});
        for (int64_t i = 0; i < x.count && !x.empty(); i++)
            if (by_lower && by_adjoint)
                CALL(pbtrs, BAND(l), x.cols, ARRAY(l[i]), entries(work[i]), leading(work, false));
            else
                CALL(tbsm, TILE_COL_MAJOR, 'L', by_adjoint ? 'C' : 'N', l.rows, l.cols - 1, x.cols,
                     ARRAY(l[i]), entries(work[i]), leading(work, false));
        if (work.data != x.data)
            place.copy({x, work});
    }

    void band_inverse(Matrices l, Matrices z, bool upper) {
        int *info = unread_info();
        copy_band(z, l, upper);
        for (int64_t i = 0; i < z.count; i++)
            CALL_FOR_INFO(info, pbtri, BAND(z), ARRAY(z[i]));
    }

    void band_adjoint(Matrices l, Matrices grad_lower, Matrices grad_a, bool upper) {
        l = readable(l, true, Part::whole);
        copy_band(grad_a, grad_lower, upper);
        for (int64_t i = 0; i < l.count; i++)
            CALL(pbtrf_adjoint, BAND(l), ARRAY(l[i]), ARRAY(grad_a[i]));
    }

    void arrow_factor(Matrices a, Matrices e, Matrices f, Matrices t, Matrices la, Matrices le,
                      Matrices lf, Matrices lt, Matrices info) {
        for (int64_t i = 0; i < a.count; i++) {
            const Parts l = copied_member({la, le, lf, lt}, {a, e, f, t}, i);
            CALL_FOR_INFO(integers(info[i]), potrf_arrow, TILE_ROW_MAJOR, 'L', SIZES(l), BLOCKS(l));
        }
    }

    void arrow_solve(Matrices a, Matrices e, Matrices f, Matrices t, Matrices b, Matrices x,
                     bool by_lower, bool by_adjoint) {
        place.copy({x, b});
        for (int64_t i = 0; i < x.count && !x.empty(); i++) {
            const Parts l = readable_member({a, e, f, t}, i);
            if (by_lower && by_adjoint)
                CALL(potrs_arrow, TILE_ROW_MAJOR, 'L', SIZES(l), x.cols, BLOCKS(l), ARRAY(x[i]));
            else
                CALL(trsm_arrow, TILE_ROW_MAJOR, 'L', by_adjoint ? 'C' : 'N', SIZES(l), x.cols,
                     BLOCKS(l), ARRAY(x[i]));
        }
    }

    void arrow_inverse(Matrices a, Matrices e, Matrices f, Matrices t, Matrices za, Matrices ze,
                       Matrices zf, Matrices zt) {
        int *info = unread_info();
        for (int64_t i = 0; i < a.count; i++) {
            const Parts z = copied_member({za, ze, zf, zt}, {a, e, f, t}, i);
            CALL_FOR_INFO(info, potri_arrow, TILE_ROW_MAJOR, 'L', SIZES(z), BLOCKS(z));
            mirror(z);
        }
    }

    // Takes L, the gradient by L, and the gradient by A.
    void arrow_adjoint(Matrices a, Matrices e, Matrices f, Matrices t, Matrices ga, Matrices ge,
                       Matrices gf, Matrices gt, Matrices za, Matrices ze, Matrices zf,
                       Matrices zt) {
        for (int64_t i = 0; i < a.count; i++) {
            const Parts l = readable_member({a, e, f, t}, i);
            const Parts z = copied_member({za, ze, zf, zt}, {ga, ge, gf, gt}, i);
            CALL(potrf_adjoint_arrow, TILE_ROW_MAJOR, 'L', SIZES(l), BLOCKS(l), BLOCKS(z));
            mirror(z);
        }
    }
};

#undef ARRAY
#undef BAND
#undef SIZES
#undef BLOCKS
