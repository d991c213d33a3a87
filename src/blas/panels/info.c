/* Factoring the diagonal tiles, and learning which panels are good. */
#include "blas/panels.h"

#include <string.h>

static const int64_t words_bytes = PENDING_PANELS * sizeof(int);

static view word_in(char *words, int64_t panel) {
    return view_of_int(words + panel % PENDING_PANELS * (int64_t)sizeof(int));
}

static char *words_on(const panels *f, int device) {
    return tl_workspace_at(f->job, device, f->info_words);
}

static void zero_on(job *j, int device, view v) {
    tl_submit(&j->graph, device, QUEUE_FACTOR, &(task){KERNEL_ZERO, .zero = v});
}

/* Clears the words that kernels report their info in. Those are pinned, or where pinning is refused
 * they are on the device, and are copied. */
void tl_clear_info(panels *f) {
    job *j = f->job;
    if (j->async_info) {
        zero_on(j, 0, view_of_int(j->async_info));
        return;
    }
    host_buffer *words = &j->staging->words;
    if (!tl_host_buffer_ready(words, &j->graph, words_bytes))
        return;
    memset(words->data, 0, (size_t)words_bytes);
    for (int d = 0; d < j->graph.devices && !words->pinned; d++)
        zero_on(j, d, view_of_bytes(words_on(f, d), words_bytes));
}

void tl_factor_square(panels *f, range panel, matrix tile) {
    job *j = f->job;
    int device = tl_sole_device(tile);
    int *info = j->async_info;
    if (!info)
        info =
            (void *)word_in(j->staging->words.pinned ? j->staging->words.data : words_on(f, device),
                            f->panels_submitted)
                .data;
    ticket factored =
        tl_tile_potrf(j, device, QUEUE_FACTOR, tl_view(tile), info, j->info_offset + panel.begin);
    if (!j->async_info)
        f->pending[f->panels_submitted++ % PENDING_PANELS] =
            (pending_panel){panel, device, factored};
}

static const pending_panel *oldest_pending(const panels *f) {
    return &f->pending[f->panels_confirmed % PENDING_PANELS];
}

bool tl_oldest_is_factored(panels *f) {
    return tl_finished(&f->job->graph, oldest_pending(f)->factored);
}

void tl_confirm_oldest(panels *f) {
    job *j = f->job;
    const pending_panel *oldest = oldest_pending(f);
    view word = word_in(j->staging->words.data, f->panels_confirmed);
    if (!j->staging->words.pinned)
        tl_submit_copy(&j->graph, oldest->device, QUEUE_STORE, word,
                       word_in(words_on(f, oldest->device), f->panels_confirmed));
    if (!tl_await_view(&j->graph, word))
        return;
    f->panels_confirmed++;
    memcpy(&j->info, word.data, sizeof j->info);
    if (!j->info)
        f->confirmed = oldest->cols.end;
}

void tl_poll_info(panels *f) {
    while (tl_job_ok(f->job) && f->panels_confirmed < f->panels_submitted &&
           tl_oldest_is_factored(f))
        tl_confirm_oldest(f);
}
