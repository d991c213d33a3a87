// Where a routine runs: on host memory, or on a GPU's stream with a framework's allocator.
#pragma once

#include "matrices.h"

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// An error from tile. `code` is the negative value that the routine returned.
struct Failure : std::runtime_error {
    int code;
    Failure(int result, const std::string &message) : std::runtime_error(message), code(result) {}
};

// Returns a routine's result if that is LAPACK's info, and throws a Failure if it is negative.
int checked(int result);
// Throws unless a cudaError_t is 0. Only a build with CUDA has it.
void check_cuda(int status);
// Returns a function that says whether the graph that `stream` is capturing, or any copy or
// instance of it, still exists.
std::function<bool()> watch_graph(void *stream);

class Place {
  public:
    // Returns memory on a GPU that lasts as long as the Place, or null.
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
    // Calls checked() on a routine's result, and records any fallback to the host.
    int check(int result);
    void copy(const Copy &copy) const;
    void mark_failures(const Matrices &m, const Matrices &info) const;
    // Does that to all of one contiguous matrix.
    void fill_with_nan(const Matrices &m) const;
    // On a GPU, fails one matrix where PyTorch's own factorization would for an infinite pivot.
    void report_infinity(const Matrices &l, const Matrices &info) const;
    // Waits for the stream, as is needed before a routine that has no asynchronous form.
    void synchronize() const;
    // Copies from the host to a result, and waits for that.
    void store(void *to, const void *from_host, size_t bytes) const;

    // Returns workspace aligned to 256 bytes, or null. It reuses a block that has been freed.
    void *allocate_workspace(size_t bytes, int ordinal);
    void free_workspace(void *address);
    // Allocates contiguous matrices of `shape`'s sizes.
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
