/* Copies between two GPUs, on a mock of CUDA: one card cannot show which call they take. */
#include "backend/internal.h"
#include "suite.h"

#include <string.h>

enum { PLACES = 3, HOST = 2, BYTES = 64 };

/* The memories of GPUs 0 and 1, and the host's. */
static char memories[PLACES][BYTES];
static int peer_copies;

static int place_of(const void *address) {
    return (int)(((uintptr_t)address - (uintptr_t)memories) / BYTES);
}

static void copy_lines(char *to, size_t to_pitch, const char *from, size_t from_pitch, size_t width,
                       size_t lines) {
    for (size_t line = 0; line < lines; line++)
        memcpy(to + line * to_pitch, from + line * from_pitch, width);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(tl_cuda_locate) __wrap_tl_cuda_locate;
__typeof__(cudaMemcpy2DAsync) __wrap_cudaMemcpy2DAsync;
__typeof__(cudaMemcpy3DPeerAsync) __wrap_cudaMemcpy3DPeerAsync;

memory_kind __wrap_tl_cuda_locate(const void *address, int *ordinal) {
    *ordinal = place_of(address);
    return *ordinal == HOST ? MEMORY_PINNED : MEMORY_DEVICE;
}

cudaError_t __wrap_cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                     size_t width, size_t lines, enum cudaMemcpyKind kind,
                                     cudaStream_t stream) {
    (void)stream;
    assert_int_equal(kind, cudaMemcpyDefault);
    copy_lines(to, to_pitch, from, from_pitch, width, lines);
    return cudaSuccess;
}

cudaError_t __wrap_cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p,
                                         cudaStream_t stream) {
    (void)stream;
    assert_int_equal(p->srcDevice, place_of(p->srcPtr.ptr));
    assert_int_equal(p->dstDevice, place_of(p->dstPtr.ptr));
    assert_int_equal(p->extent.depth, 1);
    copy_lines(p->dstPtr.ptr, p->dstPtr.pitch, p->srcPtr.ptr, p->srcPtr.pitch, p->extent.width,
               p->extent.height);
    peer_copies++;
    return cudaSuccess;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

TEST_WITHOUT_CONTEXT(copies_between_two_gpus_are_peer_copies_and_within_one_if_forced) {
    for (int pair = 0; pair < 2 * PLACES * PLACES; pair++) {
        const int source = pair / PLACES % PLACES, target = pair % PLACES;
        const bool forced = pair >= PLACES * PLACES;
        memset(memories, '.', sizeof memories);
        strcpy(memories[source], "ab--cd--ef");
        view from = {memories[source], 2, 3, 4, ELEMENT_BYTE, false, false}, to = from;
        to.data = memories[target] + BYTES / 2;
        to.ld = 3;
        peer_copies = 0;
        task copy = {KERNEL_COPY, .copy = {to, .from = from, .as_peers = forced}};
        assert_int_equal(tl_cuda_launch(NULL, NULL, &copy, (scratch){0}), 0);
        assert_memory_equal(to.data, "ab.cd.ef.", 9);
        assert_int_equal(peer_copies,
                         (forced || source != target) && source != HOST && target != HOST);
    }
}
