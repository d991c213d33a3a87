#include "xla.h"

#include "operations.h"

#include <xla/ffi/api/ffi.h>

namespace ffi = xla::ffi;

namespace {

Entry entry_of(ffi::DataType type) {
    switch (type) {
    case ffi::DataType::S32:
        return Entry::int32;
    case ffi::DataType::F32:
        return Entry::float32;
    case ffi::DataType::F64:
        return Entry::float64;
    case ffi::DataType::C64:
        return Entry::complex64;
    case ffi::DataType::C128:
        return Entry::complex128;
    default:
        throw Failure(-1, "an array has a dtype that tilechol does not take");
    }
}

// Buffers are row-major.
Array array_of(const ffi::AnyBuffer &buffer) {
    auto shape = buffer.dimensions();
    Array a = {static_cast<char *>(buffer.untyped_data()), entry_of(buffer.element_type()),
               std::vector<int64_t>(shape.begin(), shape.end()),
               std::vector<int64_t>(shape.size())};
    int64_t stride = size_of(a.type);
    for (size_t d = shape.size(); d-- > 0; stride *= shape[d])
        a.strides[d] = stride;
    return a;
}

ffi::Error run(Place &&place, std::string_view name, double option, std::string_view settings,
               ffi::RemainingArgs inputs, ffi::RemainingRets results) {
    try {
        std::vector<Array> arrays;
        for (size_t i = 0; i < inputs.size(); i++)
            arrays.push_back(array_of(*inputs.get<ffi::AnyBuffer>(i)));
        for (size_t i = 0; i < results.size(); i++)
            arrays.push_back(array_of(**results.get<ffi::AnyBuffer>(i)));
        std::string warning = run_operation(name, arrays, option, settings, place);
        if (!warning.empty())
            warn_of_fallback_soon(warning);
        return ffi::Error::Success();
    } catch (const std::exception &error) {
        return ffi::Error::Internal(std::string("tilechol: ") + error.what());
    }
}

ffi::Error run_on_host(std::string_view name, double option, std::string_view settings,
                       ffi::RemainingArgs inputs, ffi::RemainingRets results) {
    return run(Place(), name, option, settings, inputs, results);
}

ffi::Error run_on_gpu(std::string_view name, double option, std::string_view settings,
                      ffi::RemainingArgs inputs, ffi::RemainingRets results, void *stream,
                      int32_t gpu, ffi::ScratchAllocator scratch) {
    auto allocate = [&](size_t bytes, int ordinal) {
        return ordinal == gpu ? scratch.Allocate(bytes).value_or(nullptr) : nullptr;
    };
    return run(Place(gpu, stream, allocate), name, option, settings, inputs, results);
}

auto bind_operation() {
    return ffi::Ffi::Bind()
        .Attr<std::string_view>("operation")
        .Attr<double>("option")
        .Attr<std::string_view>("settings")
        .RemainingArgs()
        .RemainingRets();
}

XLA_FFI_DEFINE_HANDLER(host_handler, run_on_host, bind_operation());
XLA_FFI_DEFINE_HANDLER(gpu_handler, run_on_gpu,
                       bind_operation()
                           .Ctx<ffi::PlatformStream<void *>>()
                           .Ctx<ffi::DeviceOrdinal>()
                           .Ctx<ffi::ScratchAllocator>());

} // namespace

void *xla_handler(bool for_gpu) {
    return reinterpret_cast<void *>(for_gpu ? gpu_handler : host_handler);
}
