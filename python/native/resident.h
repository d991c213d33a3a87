// A tile_matrix: a row-major lower triangle, on the listed devices or else in host memory.
#pragma once

#include "operations.h"

#include <tile.h>

#include <mutex>

// Each method waits. Its array must be complete and row-major, and may be in any memory.
class Resident {
  public:
    Resident(char precision, int64_t n, std::string_view asked);

    void load_block(int64_t row, int64_t col, const Array &a);
    void read_block(int64_t row, int64_t col, const Array &a);
    int potrf();
    void potri();
    // B = L B, or with `solving` L^-1 B, where `adjoint` puts L^H for L.
    void sweep(const Array &b, bool solving, bool adjoint);
    double logdet();
    // Returns the warning of a fallback to the host, once, or else "".
    std::string take_warning();

  private:
    int run(const std::function<int()> &routine);
    int64_t leading(const Array &a) const;

    std::string settings, warning;
    int64_t entry_size;
    std::mutex lock;
    std::shared_ptr<void> contexts;
    std::unique_ptr<tile_matrix, decltype(&tile_matrix_destroy)> matrix{nullptr,
                                                                        tile_matrix_destroy};
};
