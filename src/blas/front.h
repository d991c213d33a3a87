/* A front holds the columns of an envelope that are being worked on, as dense blocks in the job's
 * workspace, and slides along the diagonal. So the workspace does not grow with n. One device does
 * the work, since each panel waits for the last.
 *
 * Its columns are a little longer than the envelope's, and each starts one row further down. Any
 * block near the diagonal is then an ordinary view. */
#pragma once

#include "blas/blas.h"
#include "core/envelope.h"

typedef enum {
    FRONT_OF_PANELS,   /* holds one panel at a time */
    FRONT_OF_FACTOR,   /* and the earlier columns that reach it */
    FRONT_OF_HERMITIAN /* and the later ones that it reaches, in both triangles */
} front_kind;

enum { ROW_GROUPS = 2 };

/* Some columns, and their rows below the diagonal block: the nearby ones, and the border's. */
typedef struct {
    range cols, below[ROW_GROUPS];
} front_panel;

/* Columns on their way to a host array. */
typedef struct {
    range cols;
    char *slot;
    ticket arrival;
} front_store;

typedef struct {
    job *job;
    const envelope *stored;
    envelope dense;
    front_plan plan;
    front_kind kind;
    bool conjugate; /* it holds the conjugate matrix */
    bool flips;     /* and its copies take the conjugate, which only those by diagonals can */
    int64_t ld, border_ld, first; /* it has room for the columns from `first` on */
    char *band, *border, *tip, *buffers[2];
    int64_t resumed; /* so many columns were stored before the host took over */

    int *infos; /* words that the panels' factorizations take in turn, or NULL */
    int64_t panels;
    front_store stores[SLOTS];
    int64_t stores_started, stores_finished;
} front;

/* More words than there are stores under way, so that no factorization waits for one. */
enum { INFO_WORDS = SLOTS + 2 };

/* The current panel's. Only a host array's panels take turns. */
static inline int *tl_front_info(const front *f) {
    return f->infos + f->panels % INFO_WORDS;
}

/* Whether the job works on a device. It holds while the job is planned too. */
static inline bool tl_fronts_on_device(const job *j) {
    return j->plan.devices && !j->resuming;
}

/* Whether an envelope's columns pass through the host's slots. */
static inline bool tl_is_staged(const job *j, const envelope *e) {
    return tl_fronts_on_device(j) && !is_on_device(e->place);
}

/* Whether the kernel that factors reads and writes the caller's arrays itself, but for the tip. */
static inline bool tl_is_direct(const front *f) {
    return f->kind == FRONT_OF_FACTOR && tl_fronts_on_device(f->job) &&
           is_on_device(f->stored->place);
}

static inline bool tl_is_direct_panel(const front *f, const front_panel *p) {
    return tl_is_direct(f) && p->cols.begin < f->dense.pattern.n;
}

/* Whether the columns pass through a buffer. */
static inline bool tl_is_buffered(const front *f) {
    return tl_is_staged(f->job, f->stored) || (is_by_diagonals(f->stored) && !tl_is_direct(f));
}

/* The most rows of a panel, with its diagonal block and without the border. */
static inline int64_t tl_front_height(const pattern *p, int64_t width) {
    return p->block ? max64(p->block, round_down(width, p->block)) + p->block : width + p->kd;
}

/* plan.c */

/* Plans a factorization, or an inverse or adjoint, or solves for `b`, or a scan of the diagonal. */
int64_t tl_plan_front_factor(job *j, const envelope *e, int64_t budget);
int64_t tl_plan_front_inverse(job *j, const envelope *e, int64_t budget);
int64_t tl_plan_front_solve(job *j, const envelope *e, matrix b, int64_t budget);
int64_t tl_plan_front_scan(job *j, const envelope *e);
/* Why the host does sooner what takes `passes` times a factorization's flops, or NULL. `m` has the
 * envelope's order in its rows, and its mean height in its columns. */
const char *tl_why_host_fronts(const settings *s, matrix m, int passes);
const char *tl_why_host_front_sweeps(const settings *s, matrix m, view b);

/* host.c */

/* How the host cuts an envelope. */
front_plan tl_front_plan_of_host(const envelope *e, front_kind kind);
/* Whether the job should leave the envelope to host/band.h, which works where it is. */
bool tl_is_unblocked(const job *j, const envelope *e);
bool tl_solves_unblocked(const job *j, const envelope *e, int64_t nrhs);
/* How many columns have reached the caller's arrays, if the host is taking over. */
int64_t tl_take_over_columns(job *j);

/* sliding.c */

/* Reserves a front's workspace. On the host it allocates that, and may fail the job. */
void tl_open_front(front *f, job *j, const envelope *e, front_kind kind);

/* Move to the next panel, or to the one before. They return false when there is none, or after a
 * failure or a bad pivot. `p` starts as all zeros. */
bool tl_next_front_panel(const front *f, front_panel *p);
bool tl_previous_front_panel(const front *f, front_panel *p);
/* Slides the front so that it has room for `cols`, and still has the columns `kept` beside them. */
void tl_slide_front(front *f, range cols, range kept);
/* A block of what the front holds. Each range lies wholly within the border's indices or before. */
matrix tl_front_block(const front *f, range rows, range cols);

/* traffic.c */

/* Slides the front as above, and loads a panel. */
void tl_load_panel(front *f, const front_panel *p, range kept);
/* Starts to store a finished panel. A bad pivot in it goes to the job once it has been stored. */
void tl_store_panel(front *f, const front_panel *p);
/* Ends the stores, and reads the info. */
void tl_close_front(front *f);
/* Copies a few bytes from the workspace, and waits for them. */
void tl_read_back(job *j, void *to, void *from, int64_t bytes);

/* scan.c */

/* Writes 2 sum ln |e(i,i)|, or the place of the first zero there, where the pointer is not NULL. */
void tl_scan_envelope(job *j, const envelope *e, double *logdet, int *first_zero);

/* wide_blocks.c, for a front whose plan has wide blocks. */

/* The memory that takes the place of its band. */
int64_t tl_wide_blocks_bytes(const front *f);
/* What it holds of the block column that has this column. */
envelope tl_front_at_block(const front *f, int64_t col);
/* tl_front_pbtrf for columns before the tip. */
void tl_factor_in_wide_block(const front *f, range cols);

/* steps.c, for a panel j and the rows r below it. */

/* Clears the info, and loads the tip, which every panel updates. */
void tl_start_front_factor(front *f);
/* The columns k before a panel that reach it. */
range tl_columns_reaching(const front *f, const front_panel *p);
/* L(j:, j) = the factor of A(j:, j) - L(j:, k) L(j, k)^H */
void tl_front_pbtrf(front *f, const front_panel *p);
/* T -= F(:, j) F(:, j)^H, for the border F and those columns of the tip T that are not stored. */
void tl_update_tip(front *f, const front_panel *p);

/* Z(r, j) -= Z(r, r) L(r, j), or with `overwrite` Z(r, j) starts as zero. */
void tl_front_hemm(const front *z, const front *l, const front_panel *p, bool overwrite);
/* Slides a Hermitian front to the panel, and sets A(j, j) = I / 2. */
void tl_start_with_half_identity(front *f, const front_panel *p);
/* A(j, j) += A(j, j)^H, in the lower triangle. */
void tl_add_upper_to_lower(front *f, const front_panel *p);
/* A(j, r) = A(r, j)^H, and the same within A(j, j). */
void tl_mirror_panel(front *f, const front_panel *p);
