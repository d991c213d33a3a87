/* potrf's array, with no copy of its input on the host: it is generated anew for each call and
 * checked a strip at a time. So the largest order is that of which memory holds one triangle. */
#pragma once

#include "factor_check.h"
#include "transfer.h"

typedef struct {
    const input *in;
    view shape;
    int expected_info;
    checker *checker;
    buffer arrays[PLACES];
    buffer strip;       /* pinned, for passing a device array through the host */
    buffer kept_strips; /* on the device, to restore from */
} lone_matrix;

lone_matrix lone_matrix_create(const input *in, view shape);
void lone_matrix_destroy(lone_matrix *m);
/* The array, without data if there is no room for it. */
view lone_matrix_in(lone_matrix *m, place where);
void lone_matrix_restore(lone_matrix *m, place where);
/* These judge the factor that the array holds, up to the bad pivot if one is expected. */
verdict lone_matrix_verdict(lone_matrix *m, place where);
double lone_matrix_error_norm(lone_matrix *m, place where);
