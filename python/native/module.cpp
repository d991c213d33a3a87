// tilechol._native: arrays come in by DLPack or the buffer protocol, and the GIL is released.
#include "contexts.h"
#include "gil.h"
#include "interrupts.h"
#include "operations.h"
#include "resident.h"
#include "xla.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <tile.h>

#include <algorithm>

namespace nb = nanobind;
using AnyArray = nb::ndarray<nb::ro>;

namespace {

PyObject *fallback_warning;

void warn_of_fallback(const std::string &warning) {
    if (!warning.empty())
        nb::module_::import_("tilechol._warnings")
            .attr("at_caller")()(nb::handle(fallback_warning)(warning));
}

Dtype dtype_of(nb::dlpack::dtype type) {
    if (type == nb::dtype<int32_t>())
        return Dtype::int32;
    if (type == nb::dtype<float>())
        return Dtype::float32;
    if (type == nb::dtype<double>())
        return Dtype::float64;
    if (type.code == uint8_t(nb::dlpack::dtype_code::Complex) && type.bits >= 64)
        return type.bits == 64 ? Dtype::complex64 : Dtype::complex128;
    throw nb::type_error("an array has a dtype that tilechol does not take");
}

Array array_of(const AnyArray &given) {
    Array a = {static_cast<char *>(const_cast<void *>(given.data())), dtype_of(given.dtype()),
               std::vector<int64_t>(given.shape_ptr(), given.shape_ptr() + given.ndim()),
               std::vector<int64_t>(given.ndim())};
    // Unsigned, since CuPy gives a negative stride modulo 2^64 bytes.
    for (size_t d = 0; d < given.ndim(); d++)
        a.strides[d] = int64_t(uint64_t(given.stride(d)) * given.itemsize());
    return a;
}

Argument option_of(nb::handle value) {
    if (nb::isinstance<nb::bool_>(value))
        return nb::cast<bool>(value);
    if (nb::isinstance<nb::float_>(value))
        return nb::cast<double>(value);
    throw nb::type_error("an option must be a bool or a float");
}

void run(std::string_view routine, const std::vector<AnyArray> &arrays, const nb::dict &options,
         std::string_view settings, int gpu, uintptr_t stream, nb::handle allocate) {
    Call call = {routine, settings, std::vector<Array>(arrays.size()), {}};
    std::transform(arrays.begin(), arrays.end(), call.arrays.begin(), array_of);
    for (auto [name, value] : options)
        call.options.emplace_back(nb::cast<std::string_view>(name), option_of(value));
    // Frameworks free in the stream's order, so workspace can go once the work is enqueued.
    std::vector<AnyArray> workspace;
    std::exception_ptr refusal;
    std::string warning;
    try {
        GilRelease without_gil;
        auto allocator = [&](size_t bytes, int ordinal) {
            void *address = nullptr;
            without_gil.with_gil([&] {
                try {
                    workspace.push_back(nb::cast<AnyArray>(allocate(bytes, ordinal)));
                    address = const_cast<void *>(workspace.back().data());
                } catch (const std::exception &) {
                    refusal = std::current_exception();
                }
            });
            return address;
        };
        Place place(gpu, reinterpret_cast<void *>(stream), allocator); // NOLINT(performance-*)
        warning = run_routine(call, place);
    } catch (const Failure &failure) {
        if (refusal && failure.code == TILE_ERROR_MEMORY)
            std::rethrow_exception(refusal);
        throw;
    }
    warn_of_fallback(warning);
}

void bind_resident(nb::module_ &m) {
    auto on_block = [](auto method) {
        return [method](Resident &self, int64_t row, int64_t col, const AnyArray &given) {
            const Array block = array_of(given);
            const GilRelease without_gil;
            (self.*method)(row, col, block);
        };
    };
    nb::class_<Resident>(m, "Resident")
        .def(nb::init<char, int64_t, std::string_view>(), nb::call_guard<GilRelease>())
        .def("load_block", on_block(&Resident::load_block))
        .def("read_block", on_block(&Resident::read_block))
        .def("potrf",
             [](Resident &self) {
                 const int info = (GilRelease(), self.potrf());
                 warn_of_fallback(self.take_warning());
                 return info;
             })
        .def("potri", &Resident::potri, nb::call_guard<GilRelease>())
        .def("logdet", &Resident::logdet, nb::call_guard<GilRelease>())
        .def("sweep", [](Resident &self, const AnyArray &given, bool solving, bool adjoint) {
            const Array b = array_of(given);
            const GilRelease without_gil;
            self.sweep(b, solving, adjoint);
        });
}

void translate(const std::exception_ptr &thrown, void *) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Failure &failure) {
        PyErr_SetString(failure.code == TILE_ERROR_MEMORY    ? PyExc_MemoryError
                        : failure.code >= TILE_ERROR_SETTING ? PyExc_ValueError
                                                             : PyExc_RuntimeError,
                        failure.what());
    }
}

} // namespace

void warn_of_fallback_soon(const std::string &warning) {
    static std::string kept; // there is only ever one
    kept = warning;
    auto warn = [](void *) {
        try {
            warn_of_fallback(kept);
            return 0;
        } catch (nb::python_error &error) {
            error.restore();
            return -1;
        }
    };
    Py_AddPendingCall(warn, nullptr);
}

NB_MODULE(_native, m) {
    using namespace nb::literals;
    using without_gil = nb::call_guard<GilRelease>;
    await_workers_at_exit();
    fallback_warning = PyErr_NewExceptionWithDoc("tilechol.FallbackWarning",
                                                 "The host did work that was meant for a GPU.",
                                                 PyExc_RuntimeWarning, nullptr);
    m.attr("FallbackWarning") = nb::handle(fallback_warning);
    m.attr("has_cuda") = bool(TILECHOL_CUDA);
    m.attr("version") = tile_version();
    nb::register_exception_translator(translate);

    m.def("run", run, "routine"_a, "arrays"_a, "options"_a, "settings"_a = "", "gpu"_a = -1,
          "stream"_a = 0, "allocate"_a = nb::none());
    bind_resident(m);
    m.def("check", check_settings, without_gil());
    m.def("configure", configure);
    m.def("get", get_setting, without_gil());
    m.def("release", release_contexts, without_gil());
    m.def("devices", device_names, without_gil());
    m.def("hold_interrupts", hold_interrupts);
    m.def("is_interrupted", is_interrupted);
    m.def("release_interrupts", release_interrupts);
    m.def("last_run", tile_last_run);
    m.def("watch_graph", [](uintptr_t stream) {
        return watch_graph(reinterpret_cast<void *>(stream)); // NOLINT(performance-*)
    });
    m.def("xla_handler", [](bool for_gpu) { return nb::capsule(xla_handler(for_gpu)); });
}
