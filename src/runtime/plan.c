#include "runtime/plan.h"

#include "core/card.h"
#include "core/residues.h"

enum {
    /* Long rows of residues that are a power of two apart would crowd into few cache sets. */
    RESIDUE_PADDING = 128,
    SHORTEST_PADDED_ROW = 8 * RESIDUE_PADDING,
    WIDEST_PANEL = 16384,
    /* A tight memory cap halves the tile size down to this. Below it the host is faster. */
    NARROWEST_SHRUNK_PANEL = 16,
    WIDEST_INBOX = 8192,
    LARGEST_SCRATCH = 4 << 20,
    SIDES_SHARE = 4,
    /* Tuned on an H100. */
    LARGEST_SINGLE_PANEL = 8192,
    LARGEST_SINGLE_COPY = 1024,
    WIDE_LAST_PANEL = 2048,
    TALLEST_STAGED_BLOCK = 4096,
    FEWEST_STAGED_CYCLES = 4,
    FEWEST_PANELS_IN_TWO_WINDOWS = 8,
    FETCH_SHARE = 14,
    MOST_PRODUCT_ROWS = 32768,
    WINDOW_RESIDUES_IN_ROW = 8192 * MODULI_DOUBLE,
    NARROWEST_EMULATED_WINDOW = 4096
};

static int64_t order_of(const problem *p) {
    return p->shape.rows;
}

static const char *reason_not_to_emulate(const problem *p) {
    if (p->math == MATH_NATIVE || p->math == MATH_TF32)
        return "";
    if (element_is_complex(p->shape.type))
        return "complex arithmetic is not emulated";
    if (p->math == MATH_EMULATED && order_of(p) < tl_smallest_emulated(p->card, p->shape.type))
        return "n is too small for emulation to gain on this card";
    return NULL;
}

static int64_t automatic_nb(const problem *p) {
    int64_t n = order_of(p);
    if (p->untiled)
        return 512;
    if (n < 2048)
        return n < 512 ? 64 : 256;
    /* Wider tiles make fewer and larger copies between devices. */
    if (p->devices > 1 && !p->staged)
        return n >= 16384 ? 1024 : 512;
    /* They also shorten the chain of launches, and suit cuBLAS's single-precision kernels. */
    bool wide =
        (!p->may_stream && n < 12288) || (p->shape.type == ELEMENT_S && p->math != MATH_TF32);
    return wide && n > LARGEST_SINGLE_PANEL && reason_not_to_emulate(p) ? 1024 : 512;
}

static tiling tiling_with(const problem *p, int64_t nb) {
    /* Staging sets the pace for a pageable array, and short block rows make slow copies. */
    int64_t tallest = min64(TALLEST_STAGED_BLOCK, order_of(p) / FEWEST_STAGED_CYCLES / p->devices);
    int64_t block = p->staged ? max64(nb, round_down(tallest, nb)) : nb;
    int64_t devices =
        p->untiled ? p->devices : max64(1, min64(p->devices, ceil_div(order_of(p), block)));
    return (tiling){p->shape, nb, block, (int)devices};
}

tiling tl_tiling(const problem *p) {
    int64_t nb = p->nb == AUTOMATIC ? automatic_nb(p) : min64(p->nb, WIDEST_PANEL);
    if (!reason_not_to_emulate(p) && !(p->in_place && p->devices > 1))
        nb = round_up(nb, RESIDUE_ALIGNMENT);
    return tiling_with(p, max64(1, min64(nb, order_of(p))));
}

/* One kernel factors a block of moderate order faster than a sequence of panels does. */
static int64_t last_panel(const problem *p, const plan *result) {
    if (p->nb != AUTOMATIC || p->untiled || result->tiling.devices > 1 || result->streamed ||
        result->moduli)
        return 0;
    if (order_of(p) <= (p->in_place ? LARGEST_SINGLE_PANEL : LARGEST_SINGLE_COPY))
        return order_of(p);
    return p->may_stream ? 0 : WIDE_LAST_PANEL;
}

view tl_share_over(const tiling *t, int device, int64_t first_row, int64_t cols, char *data) {
    view share = t->shape;
    share.rows = tl_rows_from(t, device, first_row);
    share.cols = cols;
    return view_over(data, share, LINE_STEP);
}

view tl_residues_over(char *data, int64_t rows, int64_t cols) {
    int64_t ld = round_up(cols, RESIDUE_ALIGNMENT);
    ld += ld >= SHORTEST_PADDED_ROW ? RESIDUE_PADDING : 0;
    return (view){data, rows, cols, ld, ELEMENT_BYTE, true, false};
}

int64_t tl_tallest_share(const tiling *t, int64_t first_row) {
    int64_t rows = 1;
    for (int d = 0; d < t->devices; d++)
        rows = max64(rows, tl_rows_from(t, d, first_row));
    return round_up(rows, LINE_STEP);
}

static int64_t columns_that_fit(const plan *p, int64_t first_row) {
    return p->window_entries / tl_tallest_share(&p->tiling, first_row);
}

static int64_t in_whole_panels(const plan *p, int64_t width) {
    if (p->moduli)
        width = min64(width, LONGEST_EXACT_SUM);
    return round_down(round_down(width, LINE_STEP), p->tiling.nb);
}

int64_t tl_fetch_width(const plan *p, int64_t first_row) {
    int64_t width = columns_that_fit(p, first_row);
    if (tl_has_only_window(p))
        return round_up(max64(ceil_div(p->tiling.nb, 2), width / FETCH_SHARE), LINE_STEP);
    return in_whole_panels(p, width / 2);
}

int64_t tl_window_width(const plan *p, int64_t first_row) {
    if (!p->streamed && !p->moduli)
        return p->tiling.shape.cols;
    int64_t taken = tl_has_only_window(p) ? 2 * tl_fetch_width(p, first_row) : 0;
    return in_whole_panels(p, columns_that_fit(p, first_row) - taken);
}

static int64_t aligned(int64_t bytes) {
    return round_up(bytes, ALIGNMENT);
}

static int64_t sides_bytes(view sides, int64_t rows, int64_t cols) {
    carver sizes = {0};
    sides.rows = rows;
    sides.cols = cols;
    carve(&sizes, sides);
    return sizes.used;
}

/* Right-hand sides go through the devices in groups that take a share of the memory. */
static int64_t plan_sides(plan *p, view sides, int64_t budget) {
    const tiling *t = &p->tiling;
    if (view_is_empty(sides))
        return 0;
    int64_t rows = tl_tallest_share(t, 0), exchanged = t->devices > 1 ? t->block : 0;
    int64_t affordable = budget / SIDES_SHARE / ((rows + 2 * exchanged) * element_size(sides.type));
    p->sides_width = ceil_div(sides.cols, ceil_div(sides.cols, max64(1, affordable)));
    p->sides = sides_bytes(sides, rows, p->sides_width);
    p->exchange = exchanged ? sides_bytes(sides, exchanged, p->sides_width) : 0;
    return p->sides + 2 * p->exchange;
}

/* Lays out the kernels' and the updates' workspace, and returns its size. */
static int64_t plan_workspace(plan *p, bool untiled, int64_t budget) {
    const tiling *t = &p->tiling;
    int64_t n = t->shape.rows, size = element_size(t->shape.type);
    int64_t padded_nb = round_up(t->nb, LINE_STEP);
    int64_t bytes = WORDS_BYTES;
    for (int q = 0; q < COMPUTE_QUEUES; q++) {
        /* The panel kernel needs a counter for each 32 rows. cuBLAS takes what it is given. */
        int64_t least = n / 8 + 64,
                wanted = untiled ? LARGEST_SCRATCH
                                 : min64(LARGEST_SCRATCH, n * max64(n, p->sides_width));
        if (p->moduli && q >= QUEUE_BULK) {
            /* INT8 products wait here for their reconstruction, as many rows as fit at a time. */
            least += p->moduli * padded_nb * LINE_STEP * 4;
            wanted = p->moduli * padded_nb * min64(round_up(n, 256), MOST_PRODUCT_ROWS);
        }
        p->scratch[q] = aligned(max64(least, min64(wanted, budget / 64)));
        bytes += p->scratch[q];
    }
    p->inbox_width = n;
    if (t->devices > 1 && !untiled) {
        int64_t affordable = budget / 64 / (padded_nb * (size + p->moduli));
        p->inbox_width = max64(t->nb, round_down(min64(min64(n, WIDEST_INBOX), affordable), t->nb));
        p->inbox = aligned(padded_nb * round_up(p->inbox_width, LINE_STEP) * size);
        p->residue_inbox =
            p->moduli * aligned(padded_nb * tl_residues_over(NULL, padded_nb, p->inbox_width).ld);
    }
    p->scales = p->moduli ? aligned(n * (int64_t)sizeof(double)) : 0;
    return bytes + COMPUTE_QUEUES * (p->inbox + p->residue_inbox) + 2 * p->scales;
}

/* Sizes the windows to fill `room`, and returns whether they are wide enough. */
static bool plan_windows(plan *p, int64_t room, int64_t narrowest) {
    const tiling *t = &p->tiling;
    /* Each half of a window holds a panel at least, and starts on an aligned address. */
    const int64_t step = 2 * (int64_t)LINE_STEP, least = round_up(2 * t->nb, step);
    int64_t rows = tl_tallest_share(t, 0), whole = round_up(round_up(t->shape.cols, t->nb), step);
    int64_t value_size = p->streamed ? element_size(t->shape.type) : 0;
    /* Wider windows of residues would save too little to be worth their memory. */
    int64_t wanted =
        p->streamed ? whole : max64(least, round_up(WINDOW_RESIDUES_IN_ROW / p->moduli, step));
    /* Padding adds at most an eighth to the residues. */
    int64_t affordable = room / 2 / (rows * (value_size + p->moduli + ceil_div(p->moduli, 8)));
    int64_t width = min64(min64(whole, wanted), round_down(affordable, step));
    bool enough = width == whole || width >= max64(least, narrowest);
    p->windows = width == whole ? 1 : 2;
    /* Narrow windows wait on reloads, and one that is twice as wide needs far fewer. */
    if (p->windows == 2 && !p->moduli && width < FEWEST_PANELS_IN_TWO_WINDOWS * t->nb) {
        p->windows = 1;
        width *= 2;
    }
    p->window_entries = rows * width;
    if (p->streamed)
        p->values = p->window_entries * value_size;
    if (p->moduli)
        p->plane = p->window_entries + min64(p->window_entries / 8, 2 * rows * RESIDUE_PADDING);
    p->bytes += p->windows * (p->window_entries * value_size + p->moduli * p->plane);
    return enough;
}

static bool attempt(plan *result, const problem *p, tiling t, bool streamed, int moduli,
                    int64_t budget) {
    *result = (plan){.tiling = t, .streamed = streamed, .moduli = moduli, .windows = 1};
    result->last_panel = last_panel(p, result);
    result->tf32 = p->math == MATH_TF32;
    result->nb_is_set = p->nb != AUTOMATIC;
    result->spare = aligned(p->spare);
    result->bytes = result->spare + plan_sides(result, p->sides, budget);
    result->bytes += plan_workspace(result, p->untiled, budget);
    if (!streamed && !p->in_place && !p->untiled) {
        result->values = aligned(tl_tallest_share(&t, 0) * round_up(order_of(p), LINE_STEP) *
                                 element_size(t.shape.type));
        result->bytes += result->values;
    }
    int64_t narrowest = moduli && p->math == MATH_EMULATED ? NARROWEST_EMULATED_WINDOW : 0;
    if ((streamed || moduli) && !plan_windows(result, budget - result->bytes, narrowest))
        return false;
    return result->bytes <= budget;
}

static const char *reason_not_to_emulate_with(const problem *p, int64_t nb) {
    const char *reason = reason_not_to_emulate(p);
    if (!reason && order_of(p) <= 2 * nb)
        return "with two panels or fewer there is no update to emulate";
    if (!reason && nb % RESIDUE_ALIGNMENT)
        return "the tile size is not a multiple of 16";
    return reason;
}

static bool plan_with(plan *result, const problem *p, tiling t, int64_t budget) {
    /* In order of preference. Staying in core is worth more than emulation, unless that is a must.
     */
    static const struct {
        bool streamed, emulated, only_if_always;
    } choices[] = {{false, true, false},
                   {true, true, true},
                   {false, false, false},
                   {true, true, false},
                   {true, false, false}};
    const char *why_native = reason_not_to_emulate_with(p, t.nb);
    int moduli = element_is_single(t.shape.type) ? MODULI_SINGLE : MODULI_DOUBLE;
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        bool emulated = choices[i].emulated;
        if ((emulated && why_native) || (choices[i].streamed && !p->may_stream) ||
            (choices[i].only_if_always && p->math != MATH_EMULATED_ALWAYS) ||
            !attempt(result, p, t, choices[i].streamed, emulated ? moduli : 0, budget))
            continue;
        result->why_native = emulated || why_native ? why_native : "the residues do not fit";
        return true;
    }
    return false;
}

bool tl_plan(plan *result, const problem *p, int64_t budget) {
    for (tiling t = tl_tiling(p); !plan_with(result, p, t, budget); t = tiling_with(p, t.nb / 2))
        if (!p->may_stream || t.nb / 2 < NARROWEST_SHRUNK_PANEL)
            return false;
    return true;
}
