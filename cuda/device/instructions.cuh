// The PTX instructions that CUDA C++ has no function for. All of them exist from sm_80 on.
#pragma once

// Starts to copy `bytes_valid` bytes, and fills the rest of BYTES with zeros. With none valid,
// the global address is not used.
template <int BYTES>
__device__ void copy_async(void *shared, const void *global, int bytes_valid) {
    auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(global),
                     "r"(bytes_valid)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(global),
                     "n"(BYTES), "r"(bytes_valid)
                     : "memory");
}

__device__ inline void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until all but the last PENDING groups of every thread's copies have arrived.
template <int PENDING>
__device__ void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
    __syncthreads();
}

// Waits until all the copies of this warp have arrived.
__device__ inline void await_warp_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncwarp();
}

__device__ inline void prefetch_to_l2(const void *global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

__device__ inline int load_acquire(const int *address) {
    int value;
    asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    return value;
}

__device__ inline void raise_release(int *address, int value) {
    asm volatile("red.release.gpu.global.max.s32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

// One word of the low bytes of four, the first one's lowest.
__device__ inline unsigned low_bytes(unsigned a, unsigned b, unsigned c, unsigned d) {
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

// 1 / sqrt(x) to about 22 bits, for a normal x.
__device__ inline float rough_inverse_root(float x) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
__device__ inline double rough_inverse_root(double x) {
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

// 1 / x to about 20 bits, for a normal x.
__device__ inline float rough_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
__device__ inline double rough_reciprocal(double x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

// A barrier for so many of a block's threads, in whole warps. Those that only arrive do not wait.
__device__ inline void barrier_sync(int threads) {
    asm volatile("bar.sync 1, %0;" ::"r"(threads) : "memory");
}
__device__ inline void barrier_arrive(int threads) {
    asm volatile("bar.arrive 1, %0;" ::"r"(threads) : "memory");
}

// c += a b on the FP64 tensor cores, where a is 16 x 8 and b is 8 x 8. With g = lane / 4 and
// t = lane % 4, a lane holds:
//
//     a[0] = (g, t)       a[2] = (g, t + 4)        b[0] = (t, g)        c[0], c[1] = (g, 2t..)
//     a[1] = (g + 8, t)   a[3] = (g + 8, t + 4)    b[1] = (t + 4, g)    c[2], c[3] = (g + 8, 2t..)
__device__ inline void tensor_product(double (&c)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(c[2 * (i % 2)]), "+d"(c[2 * (i % 2) + 1])
            : "d"(a[i]), "d"(b[i / 2]));
#endif
}

// The formats of the tensor cores' operands. One product takes 32 bytes of each row of both.
enum class narrow { fp16, bf16, tf32 };

// c += a b^T, where a has 16 rows and b has 8. Their words are laid out as above.
template <narrow FORMAT>
__device__ void tensor_product(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
#define PRODUCT(shape, type)                                                                       \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type                                    \
        ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                               \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                           \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (FORMAT == narrow::fp16)
        PRODUCT("m16n8k16", "f16");
    else if constexpr (FORMAT == narrow::bf16)
        PRODUCT("m16n8k16", "bf16");
    else
        PRODUCT("m16n8k8", "tf32");
#undef PRODUCT
}

// Loads four blocks of 8 rows of 16 bytes from shared memory. Each lane gives the address of a row.
__device__ inline void load_blocks(unsigned (&words)[4], unsigned address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
}

__device__ inline float nearest_tf32(float x) {
    unsigned bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
    return __uint_as_float(bits);
}

// c += a b on the TF32 tensor cores, which ignore the last 13 bits of a and b.
__device__ inline void tensor_product(float (&c)[4], const float (&a)[4], const float (&b)[2]) {
    tensor_product<narrow::tf32>(c,
                                 {__float_as_uint(a[0]), __float_as_uint(a[1]),
                                  __float_as_uint(a[2]), __float_as_uint(a[3])},
                                 __float_as_uint(b[0]), __float_as_uint(b[1]));
}
