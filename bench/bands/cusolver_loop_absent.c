#include "cusolver_loop.h"

void factor_by_cusolver_loop(const sparse *a) {
    (void)a;
    die("this build has no cuSOLVER");
}
