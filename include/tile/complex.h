/* A part of <tile.h>. It lets C++ pass any complex type of the right precision with no cast:
 * std::complex, C's own, cuComplex, Thrust's, and the structures of LAPACKE and MKL. */
#ifndef TILE_H
#error "Include <tile.h> in place of this file."
#endif

extern "C++" {
#include <complex>
#include <cstring>
#include <type_traits>
#include <utility>

/* Each of these names the type of a real part, for one way to spell that. */
template <typename T>
auto tile_part_of(const T *z) -> decltype(z->y, +z->x);
template <typename T>
auto tile_part_of(const T *z) -> decltype(+z->real);
template <typename T>
auto tile_part_of(const T *z) -> decltype(+z->real());
__extension__ float tile_part_of(const float _Complex *);
__extension__ double tile_part_of(const double _Complex *);

/* It has a `type` only if T is a complex number. */
template <typename T, typename = void>
struct tile_complex_part {};
template <typename T>
struct tile_complex_part<
    T, typename std::enable_if<sizeof(T) == 2 * sizeof(tile_part_of(std::declval<T *>()))>::type> {
    typedef decltype(tile_part_of(std::declval<T *>())) type;
};

template <typename T, typename Real>
using tile_if_complex =
    typename std::enable_if<std::is_same<typename tile_complex_part<T>::type, Real>::value,
                            int>::type;

/* Whether a T may stand for the parameter P, which is a complex number, an array or a list of
 * arrays. */
template <typename T, typename P, typename = int>
struct tile_stands_for : std::false_type {};
template <typename T, typename Real>
struct tile_stands_for<T, std::complex<Real>, tile_if_complex<T, Real>>
    : std::is_same<T, typename std::remove_const<T>::type> {};
template <typename T, typename P>
struct tile_stands_for<T, const P> : tile_stands_for<typename std::remove_const<T>::type, P> {};
template <typename T, typename P>
struct tile_stands_for<T *, P *> : tile_stands_for<T, P> {};

/* Takes whatever converts to a P, and whatever stands for one. */
template <typename P>
struct tile_argument {
    P value;

    tile_argument(P given = P()) : value(given) {}
    template <typename Real, typename Imaginary>
    tile_argument(Real real, Imaginary imaginary) : value(real, imaginary) {}
    template <typename T, typename std::enable_if<std::is_convertible<T, P>::value, int>::type = 0>
    tile_argument(T &&given) : value(static_cast<P>(std::forward<T>(given))) {}
    template <typename T,
              typename std::enable_if<
                  !std::is_convertible<T, P>::value && tile_stands_for<T, P>::value, int>::type = 0>
    tile_argument(T given) : value() {
        std::memcpy(static_cast<void *>(&value), &given, sizeof given);
    }
};

template <typename P>
P tile_unwrapped(P value) {
    return value;
}
template <typename P>
P tile_unwrapped(const tile_argument<P> &argument) {
    return argument.value;
}

/* The type that takes a parameter. Only the complex ones change. */
template <typename P>
using tile_parameter =
    typename std::conditional<tile_stands_for<P, P>::value, tile_argument<P>, P>::type;

template <typename... P>
struct tile_routine {
    int (*function)(P...);

    int operator()(tile_parameter<P>... arguments) const {
        return function(tile_unwrapped(arguments)...);
    }
};

/* Wraps a routine so that it takes those types. A call by a complex routine's name goes through
 * this, and the name alone is still the plain function. */
template <typename... P>
tile_routine<P...> tile_any_complex(int (*function)(P...)) {
    return {function};
}
}
