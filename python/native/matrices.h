// A batch of matrices with any strides, and the copies that bring one into LAPACK's form.
#pragma once

#include <complex>
#include <cstdint>

enum class Dtype { int32, float32, float64, complex64, complex128 };

constexpr int64_t size_of(Dtype type) {
    return type == Dtype::complex128 ? 16 : type == Dtype::int32 || type == Dtype::float32 ? 4 : 8;
}

// Calls `function` with a zero of the dtype's C++ type. An int32 is moved as a float is.
template <typename Function>
auto with_type(Dtype type, Function function) {
    return type == Dtype::float64      ? function(0.0)
           : type == Dtype::complex64  ? function(std::complex<float>())
           : type == Dtype::complex128 ? function(std::complex<double>())
                                       : function(0.0F);
}

struct Matrices {
    char *data;
    Dtype type;
    int64_t count, rows, cols;
    int64_t step, row_step, col_step; // in bytes, of any sign

    bool empty() const {
        return !count || !rows || !cols;
    }
    Matrices operator[](int64_t index) const {
        return {data + index * step, type, 1, rows, cols, 0, row_step, col_step};
    }
    Matrices transposed() const {
        return {data, type, count, cols, rows, step, col_step, row_step};
    }
    Matrices block(int64_t row, int64_t col, int64_t height, int64_t width) const {
        char *first = data + row * row_step + col * col_step;
        return {first, type, count, height, width, step, row_step, col_step};
    }
    bool runs_along_rows() const {
        auto magnitude = [](int64_t x) { return x < 0 ? -x : x; };
        return rows == 1 || (cols > 1 && magnitude(col_step) < magnitude(row_step));
    }
};

// What a copy writes. All but `whole` read only the lower triangle.
enum class Part {
    whole,
    triangular, // zeros above the diagonal
    hermitian   // the lower triangle's adjoint above the diagonal
};

// A copy to make. `from` may be `to` itself, and with no data it reads as zeros.
struct Copy {
    Matrices to, from;
    Part part = Part::whole;
    bool conjugate = false;
};

void copy_on_host(const Copy &copy);
// Fills with NaN the lower triangle of each matrix whose info is not 0.
void mark_failures_on_host(const Matrices &m, const int *info);

// Enqueue the same on a stream. Each returns a cudaError_t.
int copy_on_device(const Copy &copy, void *stream);
int mark_failures_on_device(const Matrices &m, const int *info, void *stream);
// Makes one factor's info name its first infinite pivot, where cuSOLVER's potrf would fail on that.
int report_infinity_on_device(const Matrices &l, int *info, void *stream);
