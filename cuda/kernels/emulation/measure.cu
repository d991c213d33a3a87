// ROW_SCALES and SAMPLE, which measure each row of a factor before it is split. A block takes ROWS
// rows, each with as many lanes as a warp has.
#include "core/guard.h"
#include "core/row_scales.h"
#include "kernels/emulation/weighted.cuh"

namespace {

constexpr int THREADS = 256, ROWS = 8, LANES = THREADS / ROWS, LOADS = 16;

// A thread's row and lane. Neighbouring threads follow the factor's layout.
struct row_lane {
    int place, lane, row;
    bool leads; // it writes its row's results

    template <typename T>
    __device__ explicit row_lane(const strided<T> &values) {
        const int thread = static_cast<int>(threadIdx.x),
                  first = static_cast<int>(blockIdx.x) * ROWS;
        place = values.runs_down() ? thread % ROWS : thread / LANES;
        lane = values.runs_down() ? thread / ROWS : thread % LANES;
        row = min(first + place, values.rows - 1);
        leads = lane == 0 && row == first + place;
    }

    // Gives the leading thread the sums of all its row's lanes.
    template <typename Sums, typename Join>
    __device__ Sums gather(Sums sums, Join join) const {
        __shared__ Sums partial[ROWS][LANES];
        partial[place][lane] = sums;
        __syncthreads();
        for (int other = 1; leads && other < LANES; other++)
            sums = join(sums, partial[place][other]);
        return sums;
    }
};

template <typename T>
__global__ void __launch_bounds__(THREADS, 2)
    scales_kernel(strided<double> scales, double *sizes, weighted<T> a, scale_kind measure,
                  double factor) {
    const row_lane own(a.values);
    row_sums sums = no_row_sums();
    for (int col = own.lane; col < a.values.cols; col += LANES * LOADS / PARTS<T>) {
        double entries[LOADS / PARTS<T>][PARTS<T>];
#pragma unroll
        for (int k = 0; k < LOADS / PARTS<T>; k++)
            a.read(own.row, col + k * LANES, entries[k]);
#pragma unroll
        for (const auto &entry : entries)
            for (double x : entry)
                add_to_row_sums(&sums, x, measure);
    }
    sums = own.gather(sums, [](row_sums x, row_sums y) { return joined_row_sums(x, y); });
    if (!own.leads)
        return;
    const row_measures found = measures_of(sums, measure, factor);
    scales(own.row, 0) = found.scale;
    if (measure == SCALE_AS_WEIGHT)
        scales(own.row, 1) = found.scale > 0 ? 1 / found.scale : 1;
    if (sizes)
        sizes[own.row] = found.size;
}

template <typename T>
__global__ void __launch_bounds__(THREADS, 2)
    sample_kernel(row_sample *samples, weighted<T> a, const double *scales, const double *sizes,
                  double later, double slack) {
    constexpr int RUN = SAMPLE_COLUMNS / LANES;
    const row_lane own(a.values);
    const double scale = scales[own.row], inverse = scale > 0 ? 1 / scale : 0;
    double entries[RUN][PARTS<T>];
#pragma unroll
    for (int k = 0; k < RUN; k++)
        a.read(own.row, sampled_column(own.lane * RUN + k, a.values.cols), entries[k]);
    sample_sums sums = {};
    pack<uint16_t, RUN / 2> magnitudes[2];
#pragma unroll
    for (int k = 0; k < RUN; k++) {
        const double re = entries[k][0] * inverse, im = entries[k][PARTS<T> - 1] * inverse;
        const double magnitude = IS_COMPLEX<T> ? sqrt(re * re + im * im) : fabs(re);
        magnitudes[k / (RUN / 2)].entries[k % (RUN / 2)] =
            static_cast<uint16_t>(__float_as_uint(static_cast<float>(magnitude)) >> 16);
        sums = {sums.plain + magnitude, sums.squares + magnitude * magnitude};
    }
    row_sample &sample = samples[own.row];
    for (int half = 0; half < 2 && own.row == static_cast<int>(blockIdx.x) * ROWS + own.place;
         half++)
        pack_at<RUN / 2>(sample.magnitudes[own.lane * RUN + half * RUN / 2]) =
            half ? magnitudes[1] : magnitudes[0];
    sums = own.gather(sums, [](sample_sums x, sample_sums y) {
        return sample_sums{x.plain + y.plain, x.squares + y.squares};
    });
    if (own.leads)
        sample.sum = bound_on_sum(sums, scale, sizes[own.row], later, slack);
}

} // namespace

cudaError_t tl_launch_row_scales(const row_scales_args *work, cudaStream_t stream) {
    return with_type(work->a.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(scales_kernel<T>, blocks_for(work->a.rows, ROWS), THREADS, 0, stream,
                      strided<double>(work->scales), reinterpret_cast<double *>(work->sizes.data),
                      weighted<T>(work->a, work->weights), work->measure, work->factor);
    });
}

cudaError_t tl_launch_sample(const sample_args *work, cudaStream_t stream) {
    return with_type(work->a.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(sample_kernel<T>, blocks_for(work->a.rows, ROWS), THREADS, 0, stream,
                      reinterpret_cast<row_sample *>(work->samples.data),
                      weighted<T>(work->a, work->weights), doubles_in(work->scales),
                      doubles_in(work->sizes), work->later, work->slack);
    });
}
