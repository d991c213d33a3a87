// Where an operation runs: in host memory, or in a stream's order with a framework's memory.
#ifndef TILECHOL_PLACE_H
#define TILECHOL_PLACE_H

#include "matrices.h"

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// One of tile's negative results.
struct Failure : std::runtime_error {
    int code;
    Failure(int result, const std::string &message) : std::runtime_error(message), code(result) {}
};

// Passes on LAPACK's info, and throws anything else.
int checked(int result);
// Throws unless a cudaError_t is 0. Only a build with CUDA has it.
void check_cuda(int status);

class Place {
  public:
    // Gives memory on a GPU that lasts as long as the Place, or null.
    using Allocator = std::function<void *(size_t bytes, int ordinal)>;

    Place() = default;
    Place(int ordinal, void *queue, Allocator allocator)
        : gpu(ordinal), stream(queue), allocate(std::move(allocator)) {}

    const int gpu = -1;
    void *const stream = nullptr;
    std::string fallback; // why the host stood in for a GPU, if it did

    bool on_gpu() const {
        return gpu >= 0;
    }
    // checked() for a routine's result. It also notes a fallback.
    int check(int result);
    void copy(const Copy &copy) const;
    void mark_failures(const Matrices &m, const Matrices &info) const;
    // On a GPU, fails one matrix where PyTorch's own factorization would for an infinite pivot.
    void report_infinity(const Matrices &l, const Matrices &info) const;
    // For the routines that only wait, and so know nothing of the stream.
    void synchronize() const;
    void store(void *to, const void *from_host, size_t bytes) const;

    // Workspace on a multiple of 256, or null. A block that was given back serves the next taker.
    void *allocate_workspace(size_t bytes, int ordinal);
    void free_workspace(void *address);
    // Contiguous matrices of `shape`'s sizes.
    Matrices temporary(const Matrices &shape, bool row_major);

  private:
    struct Block {
        void *address;
        size_t bytes;
        int ordinal;
        bool taken;
    };
    Allocator allocate;
    std::vector<Block> blocks;
    std::vector<std::unique_ptr<char[]>> host_blocks;
};

#endif
