// The triangular systems T X = B of a task, as the solve kernels see them: always lower.
#pragma once

#include "device/block/shared_tile.cuh"
#include "device/grid/counters.cuh"

template <typename T>
struct triangular_system {
    strided<T> x, t;
    bool unit;

    // Makes an upper triangle a lower one, by counting from the far corner.
    __device__ void reverse() {
        x.data = &x(x.rows - 1, 0);
        x.row_step = -x.row_step;
        t.data = &t(t.rows - 1, t.cols - 1);
        t.row_step = -t.row_step;
        t.col_step = -t.col_step;
    }

    // The reciprocal of a diagonal entry as it is stored, which may be complex.
    __device__ T stored_reciprocal(int i) const {
        return unit || i >= t.rows ? T{1} : reciprocal(t(i, i));
    }
};

template <typename T>
struct system_batch {
    triangular_system<T> first;
    spacing apart[2];
    int64_t count;
    bool upper;

    explicit system_batch(const batch_args *work)
        : first{strided<T>(work->out), strided<T>(work->in), work->unit}, apart{work->apart[0],
                                                                                work->apart[1]},
          count(work->count), upper(work->upper) {}

    __device__ triangular_system<T> operator[](int64_t index) const {
        triangular_system<T> member = first;
        member.x.data = member_of(first.x.data, apart[0], index);
        member.t.data = member_of(first.t.data, apart[1], index);
        if (upper)
            member.reverse();
        return member;
    }
};

// A chain is one group of right-hand sides of one matrix, and a block takes one band of its rows.
// Blocks claim band 0 of every chain, then band 1, so each waits only for blocks that are running.
template <typename T>
struct chain_job {
    system_batch<T> systems;
    int groups, chains;
    int64_t first_chain;
    char *scratch; // the count of blocks claimed, then from CHAINS_START on what each chain needs
};

// Launches as many chains of `columns` at a time as the scratch allows, each time with all its bits
// set. With fewer blocks in a chain than it has bands, the kernel must claim until none is left.
template <typename T>
cudaError_t launch_chains(void (*kernel)(chain_job<T>), int threads, size_t shared_bytes,
                          const batch_args *work, int nrhs, int64_t chain_bytes, scratch space,
                          cudaStream_t stream, int64_t blocks_in_chain = INT_MAX) {
    int64_t bands = ceil_div(work->out.rows, EDGE<T>), groups = ceil_div(work->out.cols, nrhs);
    chain_job<T> job = {system_batch<T>(work), static_cast<int>(groups), 0, 0, space.data};
    int64_t chains = groups * job.systems.count;
    int64_t most = min64((space.bytes - CHAINS_START) / max64(chain_bytes, 1), INT_MAX / bands);
    cudaError_t error = most > 0 ? cudaSuccess : cudaErrorInvalidValue;
    for (; job.first_chain < chains && !error; job.first_chain += most) {
        job.chains = static_cast<int>(min64(most, chains - job.first_chain));
        if (bands > 1)
            error =
                cudaMemsetAsync(space.data, -1, CHAINS_START + job.chains * chain_bytes, stream);
        if (!error)
            error =
                launch(kernel, static_cast<unsigned>(min64(bands, blocks_in_chain) * job.chains),
                       threads, shared_bytes, stream, job);
    }
    return error;
}

// Claims a block's work. With one band no block waits for another, and any order will do.
template <typename T>
struct chain_place {
    int claimed, chain, band, group;
    triangular_system<T> system;
    char *shared_by_chains;

    __device__ chain_place(const chain_job<T> &job, int &message)
        : claimed(job.systems.first.x.rows <= EDGE<T>
                      ? static_cast<int>(blockIdx.x)
                      : block_broadcast(
                            message, threadIdx.x
                                         ? 0
                                         : atomicAdd(reinterpret_cast<int *>(job.scratch), 1) + 1)),
          chain(claimed % job.chains), band(claimed / job.chains),
          group(static_cast<int>((job.first_chain + chain) % job.groups)),
          system(job.systems[(job.first_chain + chain) / job.groups]),
          shared_by_chains(job.scratch + CHAINS_START) {}

    // Waits for band `needed`, and returns how many are finished. Each chain must have one int.
    __device__ int await_band(int needed, int &message) const {
        int last = 0;
        // All blocks watch one counter, so those that are far from their turn leave it in peace.
        while (threadIdx.x == 0 && (last = load_acquire(last_finished())) < needed)
            if (last + 3 < band)
                __nanosleep(400);
        return block_broadcast(message, last + 1);
    }

    __device__ void announce_band() const {
        if ((band + 1) * EDGE<T> < system.x.rows)
            announce(last_finished(), band);
    }

  private:
    __device__ int *last_finished() const {
        return reinterpret_cast<int *>(shared_by_chains) + chain;
    }
};
