#include "place.h"

#include <tile.h>
#if TILECHOL_CUDA
#include <cuda_runtime_api.h>
#endif

#include <cstring>

int checked(int result) {
    if (result < 0)
        throw Failure(result, tile_last_error());
    return result;
}

#if TILECHOL_CUDA
void check_cuda(int status) {
    if (status)
        throw Failure(TILE_ERROR_DEVICE, cudaGetErrorString(cudaError_t(status)));
}
#define ON_GPU(call) check_cuda(call)
#else
#define ON_GPU(call) throw Failure(TILE_ERROR_DEVICE, "this build has no CUDA")
#endif

int Place::check(int result) {
    const tile_report *report = tile_last_report();
    checked(result);
    if (report->host_reason >= TILE_HOST_NO_GPU && fallback.empty())
        fallback = report->host_detail;
    return result;
}

void Place::copy(const Copy &copy) const {
    if (copy.to.empty())
        return;
    if (on_gpu())
        ON_GPU(copy_on_device(copy, stream));
    else
        copy_on_host(copy);
}

void Place::mark_failures(const Matrices &m, const Matrices &info) const {
    const int *infos = reinterpret_cast<const int *>(info.data);
    if (m.empty())
        return;
    if (on_gpu())
        ON_GPU(mark_failures_on_device(m, infos, stream));
    else
        mark_failures_on_host(m, infos);
}

// All bits set is a NaN in every precision.
void Place::fill_with_nan(const Matrices &m) const {
    const auto bytes = size_t(m.rows * m.cols * size_of(m.type));
    if (on_gpu())
        ON_GPU(cudaMemsetAsync(m.data, -1, bytes, cudaStream_t(stream)));
    else
        std::memset(m.data, -1, bytes);
}

void Place::report_infinity([[maybe_unused]] const Matrices &l,
                            [[maybe_unused]] const Matrices &info) const {
    if (on_gpu())
        ON_GPU(report_infinity_on_device(l, reinterpret_cast<int *>(info.data), stream));
}

void Place::synchronize() const {
    if (on_gpu())
        ON_GPU(cudaStreamSynchronize(cudaStream_t(stream)));
}

void Place::store(void *to, const void *from_host, size_t bytes) const {
    if (!bytes)
        return;
    if (on_gpu())
        ON_GPU(cudaMemcpyAsync(to, from_host, bytes, cudaMemcpyHostToDevice, cudaStream_t(stream)));
    else
        std::memcpy(to, from_host, bytes);
    synchronize();
}

void *Place::allocate_workspace(size_t bytes, int ordinal) {
    constexpr size_t alignment = 256;
    for (Block &block : blocks)
        if (!block.taken && block.ordinal == ordinal && block.bytes >= bytes) {
            block.taken = true;
            return block.address;
        }
    size_t padded = bytes + alignment;
    void *address =
        on_gpu() ? allocate(padded, ordinal) : host_blocks.emplace_back(new char[padded]).get();
    if (address)
        blocks.push_back({std::align(alignment, bytes, address, padded), bytes, ordinal, true});
    return address;
}

void Place::free_workspace(void *address) {
    for (Block &block : blocks)
        block.taken &= block.address != address;
}

Matrices Place::temporary(const Matrices &shape, bool row_major) {
    int64_t size = size_of(shape.type);
    Matrices m = shape;
    m.step = m.rows * m.cols * size;
    m.row_step = row_major ? m.cols * size : size;
    m.col_step = row_major ? size : m.rows * size;
    m.data = static_cast<char *>(allocate_workspace(size_t(m.count * m.step), gpu));
    if (!m.data)
        throw Failure(TILE_ERROR_MEMORY, "the GPU has no room for a copy of an array");
    return m;
}
