// How the tiles on a factorization's critical path pass on each strip as soon as it is final.
//
//       +---+
//       | 0 |                  Tile 1 solves a strip behind tile 0's factorization, and tile 2
//       +-|-+---+              subtracts its products a strip behind that. So a step along the
//       | 1 -> 2|              diagonal takes little longer than factoring one tile.
//       +---+-|-+---+
//       |   | 3 -> 4|          Each of these tiles has a mailbox, which its one reader empties.
//       +---+---+---+
#pragma once

#include "device/block/strips.cuh"
#include "device/grid/mailbox.cuh"

// A box is used again three columns of tiles later. Both tiles that use it then have waited for a
// counter that was raised after it was emptied.
constexpr int RELAY_BOXES = 2 * 3;

template <typename T>
struct relay_box {
    T strips[EDGE<T> / STRIP][STRIP * EDGE<T>];

    // The first EDGE threads post a row each.
    template <bool ROW_MAJOR>
    __device__ void send(square_tile<T, ROW_MAJOR> &tile, int strip) {
        int own = static_cast<int>(threadIdx.x);
        if (own >= EDGE<T>)
            return;
        strip_row<T> row;
        row.read(tile, own, strip);
#pragma unroll
        for (int j = 0; j < STRIP; j++)
            post(&strips[strip / STRIP][j * EDGE<T> + own], row[j]);
    }
};

// A thread's share of a strip on its way.
template <typename T>
class relayed_strip {
  public:
    // Starts to read a strip without waiting, so that the loads can run under other work.
    __device__ void look(relay_box<T> *box, int strip) {
#pragma unroll
        for (int e = 0; e < SHARE; e++)
            entries[e] = peek(slot(box, strip, e));
    }

    // Waits for the strip that was looked at, and calls keep(row, column in it, entry). Once
    // `no_bad_pivot` is 0 the sender may never run, and any entries will do.
    template <typename Keep>
    __device__ void take(relay_box<T> *box, int strip, const int *no_bad_pivot, Keep keep) {
        for (int waits = 1; is_missing() && waits; look(box, strip))
            waits = *static_cast<const volatile int *>(no_bad_pivot);
#pragma unroll
        for (int e = 0; e < SHARE; e++) {
            int index = static_cast<int>(threadIdx.x) + e * TILE_THREADS;
            keep(index % EDGE<T>, index / EDGE<T>, entries[e]);
            make_empty(slot(box, strip, e));
        }
    }

  private:
    static constexpr int SHARE = STRIP * EDGE<T> / TILE_THREADS;

    T entries[SHARE];

    __device__ static T *slot(relay_box<T> *box, int strip, int e) {
        return &box->strips[strip / STRIP][threadIdx.x + e * TILE_THREADS];
    }

    __device__ bool is_missing() const {
        bool missing = false;
#pragma unroll
        for (T entry : entries)
            missing |= is_empty(entry);
        return missing;
    }
};
