/* The rank-k update of a factor, for host and device. Column j of L, and X's direction along its
 * own row j, are turned into each other so that X loses that row. With the pivot a, that row x, and
 * r^2 = a^2 +- x x^H, every later row (l, X) becomes, from d = X x^H,
 *
 *     l' = (a l +- d) / r        X' = X - (d / (a + r) + l) x / r      in an update,
 *                                X' = X - (d / (a + r) + l') x / a     in a downdate.
 *
 * The first is orthogonal. The second is the mixed form of a hyperbolic rotation, which is stable.
 * If the pivot is complex, its column is turned to make it real: the coefficients of l take that
 * phase.
 *
 * A ROTATE task's `x` has X's rows, at most ROTATED_RANK wide, and then COEFFICIENTS more columns.
 * A task that derives the rotations leaves column j's x and coefficients in row j. */
#pragma once

enum { ROTATED_RANK = 64 };

/* l' = KEPT l + ADDED d, and X' = X - (OF_DOT d + OF_ENTRY l) x, with l' for l in a downdate. */
enum { KEPT, ADDED, OF_DOT, OF_ENTRY, COEFFICIENTS };
