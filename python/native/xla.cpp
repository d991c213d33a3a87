#include "xla.h"

#include "operations.h"

#include <xla/ffi/api/ffi.h>

namespace ffi = xla::ffi;

namespace {

Dtype dtype_of(ffi::DataType type) {
    switch (type) {
    case ffi::DataType::S32:
        return Dtype::int32;
    case ffi::DataType::F32:
        return Dtype::float32;
    case ffi::DataType::F64:
        return Dtype::float64;
    case ffi::DataType::C64:
        return Dtype::complex64;
    case ffi::DataType::C128:
        return Dtype::complex128;
    default:
        throw Failure(-1, "an array has a dtype that tilechol does not take");
    }
}

// Buffers are row-major.
Array array_of(const ffi::AnyBuffer &buffer) {
    auto shape = buffer.dimensions();
    Array a = {static_cast<char *>(buffer.untyped_data()), dtype_of(buffer.element_type()),
               std::vector<int64_t>(shape.begin(), shape.end()),
               std::vector<int64_t>(shape.size())};
    int64_t stride = size_of(a.type);
    for (size_t d = shape.size(); d-- > 0; stride *= shape[d])
        a.strides[d] = stride;
    return a;
}

// Two attributes name the routine and give the settings. All the others are options.
Call call_of(ffi::Dictionary attributes, ffi::RemainingArgs inputs, ffi::RemainingRets results) {
    Call call;
    for (std::string_view name : attributes)
        if (name == "routine")
            call.routine = *attributes.get<std::string_view>(name);
        else if (name == "settings")
            call.settings = *attributes.get<std::string_view>(name);
        else if (attributes.contains<bool>(name))
            call.options.emplace_back(name, *attributes.get<bool>(name));
        else if (attributes.contains<double>(name))
            call.options.emplace_back(name, *attributes.get<double>(name));
        else
            throw Failure(-1, "an option must be a bool or a float");
    for (size_t i = 0; i < inputs.size(); i++)
        call.arrays.push_back(array_of(*inputs.get<ffi::AnyBuffer>(i)));
    for (size_t i = 0; i < results.size(); i++)
        call.arrays.push_back(array_of(**results.get<ffi::AnyBuffer>(i)));
    return call;
}

ffi::Error run(Place &&place, ffi::Dictionary attributes, ffi::RemainingArgs inputs,
               ffi::RemainingRets results) {
    try {
        std::string warning = run_routine(call_of(attributes, inputs, results), place);
        if (!warning.empty())
            warn_of_fallback_soon(warning);
        return ffi::Error::Success();
    } catch (const std::exception &error) {
        return ffi::Error::Internal(std::string("tilechol: ") + error.what());
    }
}

ffi::Error run_on_host(ffi::Dictionary attributes, ffi::RemainingArgs inputs,
                       ffi::RemainingRets results) {
    return run(Place(), attributes, inputs, results);
}

ffi::Error run_on_gpu(ffi::Dictionary attributes, ffi::RemainingArgs inputs,
                      ffi::RemainingRets results, void *stream, int32_t gpu,
                      ffi::ScratchAllocator scratch) {
    auto allocate = [&](size_t bytes, int ordinal) {
        return ordinal == gpu ? scratch.Allocate(bytes).value_or(nullptr) : nullptr;
    };
    return run(Place(gpu, stream, allocate), attributes, inputs, results);
}

auto bind_call() {
    return ffi::Ffi::Bind().Attrs().RemainingArgs().RemainingRets();
}

XLA_FFI_DEFINE_HANDLER(host_handler, run_on_host, bind_call());
XLA_FFI_DEFINE_HANDLER(gpu_handler, run_on_gpu,
                       bind_call()
                           .Ctx<ffi::PlatformStream<void *>>()
                           .Ctx<ffi::DeviceOrdinal>()
                           .Ctx<ffi::ScratchAllocator>());

} // namespace

void *xla_handler(bool for_gpu) {
    return reinterpret_cast<void *>(for_gpu ? gpu_handler : host_handler);
}
