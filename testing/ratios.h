/* LAPACK's residual ratios, in the 1-norm. Its own tests pass those under 30. Triangles are views
 * in which they are lower. */
#pragma once

#include "support.h"

enum { PASSING_RATIO = 30 };

/* A residual is applied to every unit vector, as in LAPACK, or in O(n^2) to a random one. */
typedef enum { EVERY_COLUMN, ONE_PROBE } thoroughness;

/* |A - L L^H| / (n |A| u) */
double factor_ratio(view a, view l, thoroughness how);
/* |B - A X| / (|A| |X| u). `a` is conjugate if it is an upper triangle. */
double solve_ratio(view a, view b, view x, thoroughness how);
/* |P - L^H L| / (n |P| u) */
double square_ratio(view l, view p, thoroughness how);

/* LAPACK's ratios for inverses pass even -X once the condition number nears 1 / (n u). So these two
 * also compare X with substitution in L, and return that ratio instead if it fails. */

/* |I - X L| / (n |L| |X| u) */
double triangle_inverse_ratio(view l, view x, bool unit, thoroughness how);
/* |I - A X| / (n |A| |X| u), where `l` is the factor that X was computed from. */
double inverse_ratio(view a, view l, view x, thoroughness how);
