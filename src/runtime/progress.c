#include "runtime/tiled.h"

#include <string.h>

static view word_in(char *words, int64_t panel) {
    return view_of_int(words + panel % PENDING_PANELS * (int64_t)sizeof(int));
}

static void zero_on(tiled *a, int device, view v) {
    tl_submit(&a->graph, device, QUEUE_FACTOR, &(task){.kernel = KERNEL_ZERO, .out = v});
}

/* Kernels report straight into pinned words. Where pinning is refused they report on the device,
 * and the word is copied. */
void tl_progress_start(tiled *a) {
    if (a->async_info) {
        zero_on(a, 0, view_of_int(a->async_info));
        return;
    }
    host_buffer *words = &a->staging->words;
    if (!tl_host_buffer_ready(words, &a->graph, WORDS_BYTES))
        return;
    memset(words->data, 0, WORDS_BYTES);
    for (int d = 0; d < a->plan.tiling.devices && !words->pinned; d++)
        zero_on(a, d, view_of_bytes(a->spaces[d].words, WORDS_BYTES));
}

view tl_info_word(const tiled *a, int device) {
    if (a->async_info)
        return view_of_int(a->async_info);
    const host_buffer *words = &a->staging->words;
    return word_in(words->pinned ? words->data : a->spaces[device].words, a->panels_submitted);
}

void tl_expect_info(tiled *a, range panel, ticket factored) {
    if (!a->async_info)
        a->pending[a->panels_submitted++ % PENDING_PANELS] = (pending_panel){panel, factored};
}

static const pending_panel *oldest_pending(const tiled *a) {
    return &a->pending[a->panels_confirmed % PENDING_PANELS];
}

static void confirm_next(tiled *a) {
    range cols = oldest_pending(a)->cols;
    view word = word_in(a->staging->words.data, a->panels_confirmed);
    if (!a->staging->words.pinned) {
        int owner = tl_owner(&a->plan.tiling, cols.begin);
        tl_submit_copy(&a->graph, owner, QUEUE_STORE, word,
                       word_in(a->spaces[owner].words, a->panels_confirmed));
    }
    if (!tl_await_view(&a->graph, word))
        return;
    a->panels_confirmed++;
    memcpy(&a->info, word.data, sizeof a->info);
    if (!a->info)
        a->confirmed = cols.end;
}

void tl_poll_info(tiled *a) {
    while (tl_going(a) && a->panels_confirmed < a->panels_submitted &&
           tl_finished(&a->graph, oldest_pending(a)->factored))
        confirm_next(a);
}

void tl_keep_pace(tiled *a) {
    /* While the devices wait for loads, storing would only starve them further. */
    while (tl_going(a) && a->panels_submitted - a->panels_confirmed > PANELS_AHEAD)
        if (tl_finished(&a->graph, oldest_pending(a)->factored) || !tl_store_piece(a))
            confirm_next(a);
}

void tl_settle(tiled *a, int64_t col) {
    const int64_t *reached = a->home.array.data ? &a->stored.panel.begin : &a->confirmed;
    while (!a->async_info && !a->graph.status && *reached < col) {
        tl_poll_info(a);
        if (tl_store_piece(a))
            continue;
        if (!tl_going(a) || *reached >= col)
            return;
        confirm_next(a);
    }
}
