// Tells when a captured CUDA graph has been destroyed.
#include "place.h"

#if TILECHOL_CUDA
#include <cuda_runtime_api.h>
#endif

std::function<bool()> watch_graph([[maybe_unused]] void *stream) {
    std::weak_ptr<char> watcher;
#if TILECHOL_CUDA
    // The graph owns the token, and CUDA destroys that on a thread of its own.
    using Token = std::shared_ptr<char>;
    auto token = std::make_unique<Token>(std::make_shared<char>());
    auto destroy = [](void *owned) { delete static_cast<Token *>(owned); };
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    cudaUserObject_t object = nullptr;
    watcher = *token;
    check_cuda(cudaStreamGetCaptureInfo(cudaStream_t(stream), &status, nullptr, &graph));
    check_cuda(
        cudaUserObjectCreate(&object, token.release(), destroy, 1, cudaUserObjectNoDestructorSync));
    check_cuda(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
#endif
    return [watcher] { return !watcher.expired(); };
}
