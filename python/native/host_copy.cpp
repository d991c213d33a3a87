#include "matrices.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <vector>

namespace {

constexpr int64_t block_edge = 64, bytes_for_a_thread = 4 << 20, most_threads = 16;

template <typename T>
constexpr bool is_complex = !std::is_floating_point_v<T>;

template <typename T>
T &at(const Matrices &m, int64_t row, int64_t col) {
    return *reinterpret_cast<T *>(m.data + row * m.row_step + col * m.col_step);
}

template <typename T>
T conjugate_if(bool wanted, T x) {
    if constexpr (is_complex<T>)
        return wanted ? std::conj(x) : x;
    return x;
}

template <typename T>
void copy_entry(const Copy &c, int64_t row, int64_t col) {
    bool above = c.part != Part::whole && col > row;
    if (above && c.part == Part::hermitian)
        return;
    T x = above || !c.from.data ? T(0) : conjugate_if(c.conjugate, at<T>(c.from, row, col));
    if (c.part == Part::hermitian && row == col)
        x = std::real(x);
    else if (c.part == Part::hermitian)
        at<T>(c.to, col, row) = conjugate_if(true, x);
    at<T>(c.to, row, col) = x;
}

// Copies some lines: rows or columns of `to`, whichever are contiguous. A transposing copy goes by
// square blocks, which stay in the cache.
template <typename T>
void copy_lines(const Copy c, int64_t first, int64_t end) {
    bool by_rows = c.to.runs_along_rows();
    int64_t length = by_rows ? c.to.cols : c.to.rows;
    bool transposes = c.part == Part::hermitian || c.from.runs_along_rows() != by_rows;
    int64_t run = transposes ? block_edge : length;
    for (int64_t start = 0; start < length; start += run)
        for (int64_t line = first; line < end; line++)
            for (int64_t i = start, stop = std::min(length, start + run); i < stop; i++)
                copy_entry<T>(c, by_rows ? line : i, by_rows ? i : line);
}

int64_t cores() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}

// Shares a copy among threads. Alone, one would spend far longer on a new array's page faults than
// a GPU takes to factor it.
template <typename T>
void copy_in_parallel(const Copy &c) {
    int64_t lines = c.to.runs_along_rows() ? c.to.rows : c.to.cols;
    int64_t bands = (lines + block_edge - 1) / block_edge, total = c.to.count * bands;
    int64_t threads = c.to.count * c.to.rows * c.to.cols * size_of(c.to.type) / bytes_for_a_thread;
    threads = threads > 1 ? std::min({threads, cores(), most_threads}) : 1;
    int64_t share = std::max<int64_t>(1, total / (threads * 8));
    std::atomic<int64_t> next = 0;
    auto work = [&] {
        for (int64_t first; (first = next.fetch_add(share)) < total;)
            for (int64_t i = first; i < std::min(total, first + share); i++) {
                int64_t line = i % bands * block_edge;
                copy_lines<T>({c.to[i / bands], c.from[i / bands], c.part, c.conjugate}, line,
                              std::min(lines, line + block_edge));
            }
    };
    std::vector<std::future<void>> workers;
    for (int64_t i = 1; i < threads; i++)
        workers.push_back(std::async(work));
    work();
}

} // namespace

void copy_on_host(const Copy &copy) {
    with_type(copy.to.type, [&](auto zero) { copy_in_parallel<decltype(zero)>(copy); });
}

void mark_failures_on_host(const Matrices &m, const int *info) {
    for (int64_t i = 0; i < m.count; i++)
        for (int64_t row = 0; info[i] && row < m.rows; row++)
            for (int64_t col = 0; col <= row; col++) // all bits set is a NaN in every precision
                std::memset(m[i].block(row, col, 1, 1).data, 0xff, size_t(size_of(m.type)));
}
