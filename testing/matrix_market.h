#pragma once

#include "support.h"

#include <stdio.h>

enum { COMPLAINT_SIZE = 256 };

/* Reads a symmetric or Hermitian matrix into the lower triangle of a new double or double complex
 * view, whose data the caller frees. The file, not yet read from, may be gzipped. On failure the
 * data is NULL, and `complaint` gives the cause. On success it is empty or a note for the user. */
view read_matrix_market(FILE *file, char complaint[COMPLAINT_SIZE]);
