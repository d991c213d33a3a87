#include "measure.h"

#include "core/clock.h"
#include "timing.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_ON_GPU = 8192, LARGEST_ON_HOST = 2048, REPEATS = 5, CHECKED_ENTRIES = 16 };

static void multiply_on_host(view c, view a) {
    int n = (int)c.rows;
    double one[2], zero[2] = {0};
    void *in = a.data, *out = c.data;
    write_number(c.type, one, (number){1, 0});
    if (c.type == ELEMENT_S)
        cblas_sgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, 1, in, n, in, n, 0, out, n);
    else if (c.type == ELEMENT_D)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, 1, in, n, in, n, 0, out, n);
    else
        (c.type == ELEMENT_C ? cblas_cgemm : cblas_zgemm)(
            CblasColMajor, CblasNoTrans, CblasConjTrans, n, n, n, one, in, n, in, n, zero, out, n);
}

/* The largest error in a sample of entries, relative to the length of a row. */
static double sampled_error(view c, view a, bool on_gpu) {
    double worst = 0;
    for (uint64_t s = 0; s < CHECKED_ENTRIES; s++) {
        int64_t i = (int64_t)(scramble(s) % (uint64_t)c.rows);
        int64_t j = (int64_t)(scramble(~s) % (uint64_t)c.rows);
        double storage[2];
        view entry = view_block(c, i, j, 1, 1), copy = view_over((char *)storage, entry, 1);
        if (on_gpu)
            gpu()->copy(copy, entry);
        number found = get_entry(on_gpu ? copy : entry, 0, 0);
        long double re = found.re, im = found.im;
        for (int64_t k = 0; k < a.cols; k++) {
            number x = get_entry(a, i, k), y = get_entry(a, j, k);
            re -= (long double)x.re * y.re + (long double)x.im * y.im;
            im -= (long double)x.im * y.re - (long double)x.re * y.im;
        }
        double error = (double)hypotl(re, im) / (double)a.cols;
        worst = error <= worst ? worst : error;
    }
    return worst;
}

static void time_products(result *r, view c, view operand, view a, double share) {
    bool on_gpu = r->where == IN_DEVICE;
    double seconds[1 + REPEATS], u = unit_roundoff(a.type);
    r->verdict = (verdict){.logdet = NAN, .right = true, .entrywise = NAN};
    for (int run = 0; run <= REPEATS; run++) {
        double before = seconds_now();
        (on_gpu ? gpu()->gemm : multiply_on_host)(c, operand);
        seconds[run] = share * (seconds_now() - before);
        r->verdict.residual = sampled_error(c, a, on_gpu);
        r->verdict.error = r->verdict.residual / u;
        r->verdict.right &= r->verdict.error <= (double)(a.cols + 2);
    }
    r->first_seconds = seconds[0];
    r->repeats = REPEATS;
    note_times(r, seconds + 1);
    r->cpu_seconds = NAN;
    snprintf(r->ran, sizeof r->ran, "%s, order %d", on_gpu ? "cuda" : "host", (int)a.rows);
}

bool measure_gemm(const routine_call *shape, result *r) {
    r->flops = flops_of(shape);
    bool on_gpu = r->where == IN_DEVICE;
    int64_t n = min64(shape->a.rows, on_gpu ? LARGEST_ON_GPU : LARGEST_ON_HOST);
    view a = {NULL, n, n, n, shape->a.type, false, false}, operand = a, c = a;
    c.data = on_gpu ? gpu()->allocate(IN_DEVICE, 2 * view_bytes(a)) : allocate(view_bytes(a), 1);
    if (!c.data)
        return false;
    a.data = allocate(view_bytes(a), 1);
    write_random(a, 1);
    operand.data = on_gpu ? c.data + view_bytes(a) : a.data;
    if (on_gpu)
        gpu()->copy(operand, a);
    double flops = (element_is_complex(a.type) ? 8 : 2) * pow((double)n, 3);
    time_products(r, c, operand, a, r->flops / flops);
    free(a.data);
    if (on_gpu)
        gpu()->release(IN_DEVICE, c.data);
    else
        free(c.data);
    return true;
}
