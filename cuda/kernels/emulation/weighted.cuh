// Reads the factors that are measured and split.
#pragma once

#include "device/launch.cuh"

// A factor whose columns may have weights.
template <typename T>
struct weighted {
    strided<T> values;
    const double *weights;

    weighted(view entries, view of_columns)
        : values(entries), weights(reinterpret_cast<const double *>(of_columns.data)) {}

    // Reads a weighted entry, or zeros past the last column.
    __device__ void read(int row, int col, double (&parts)[PARTS<T>]) const {
        int last = min(col, values.cols - 1);
        T x = conjugate(values(row, last), values.conjugated);
        double weight = weights ? weights[last] : 1;
        parts[0] = col == last ? real_part(x) * weight : 0;
        if constexpr (IS_COMPLEX<T>)
            parts[1] = col == last ? x.im * weight : 0;
    }
};

inline const double *doubles_in(view v) {
    return reinterpret_cast<const double *>(v.data);
}
