#include "launch.cuh"

namespace {

constexpr int THREADS = 256;

// A block copies one line. Entries of every type are whole words.
__global__ void copy_lower_kernel(view to, view from, int words_in_entry) {
    int64_t line = blockIdx.x;
    int64_t begin = to.row_major ? 0 : line, end = to.row_major ? line + 1 : to.rows;
    auto *target = reinterpret_cast<int *>(to.data) + line * to.ld * words_in_entry;
    const auto *source = reinterpret_cast<int *>(from.data) + line * from.ld * words_in_entry;
    for (int64_t i = begin * words_in_entry + threadIdx.x; i < end * words_in_entry; i += THREADS)
        target[i] = source[i];
}

} // namespace

cudaError_t tl_launch_copy_lower(const task *work, cudaStream_t stream) {
    return launch(copy_lower_kernel, static_cast<unsigned>(view_lines(work->out)), THREADS, 0,
                  stream, work->out, work->in[0],
                  static_cast<int>(element_size(work->out.type) / sizeof(int)));
}
