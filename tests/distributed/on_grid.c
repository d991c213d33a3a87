#include "on_grid.h"
#include "queued_mpi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PADDING = 2 };

int rank, ranks, places[2], place[2];
tile_grid *grid;

static int64_t local_index(int64_t index, int64_t nb, int side) {
    return index / nb % places[side] == place[side] ? index / nb / places[side] * nb + index % nb
                                                    : -1;
}

static view all_bytes(view v) {
    return view_of_bytes(v.data, max64(1, view_storage(v)));
}

static void pair_up(const share *s, view whole, bool inward) {
    for (int64_t j = 0; j < whole.cols; j++)
        for (int64_t i = 0, col = local_index(j, s->nb[1], 1); i < whole.rows && col >= 0; i++) {
            int64_t row = local_index(i, s->nb[0], 0);
            char *entries[] = {view_at(whole, i, j), view_at(s->host, max64(row, 0), col)};
            if (row >= 0)
                memcpy(entries[inward], entries[!inward], (size_t)element_size(whole.type));
        }
}

share take_share(view stored, int64_t nb, int64_t nb_cols, memory_kind memory) {
    view whole = stored.row_major ? view_transpose(stored) : stored;
    share s = {whole, whole, .nb = {nb, nb_cols}, memory};
    s.host.rows = tile_local_count(whole.rows, nb, place[0], places[0]);
    s.host.cols = tile_local_count(whole.cols, nb_cols, place[1], places[1]);
    s.host.ld = s.host.rows + PADDING;
    int64_t bytes = all_bytes(s.host).rows;
    s.host.data = memset(allocate(bytes, 1), SENTINEL, (size_t)bytes);
    pair_up(&s, whole, true);
    s.array = s.host;
    if (memory != MEMORY_PAGEABLE)
        assert_false(tested_backend()->allocate(memory, bytes, (void **)&s.array.data) ||
                     tested_backend()->copy_now(all_bytes(s.array), all_bytes(s.host)));
    if (view_is_empty(s.host) && memory == MEMORY_PAGEABLE)
        s.array.data = NULL;
    return s;
}

void return_share(share *s, view result) {
    if (s->memory != MEMORY_PAGEABLE) {
        assert_false(tested_backend()->copy_now(all_bytes(s->host), all_bytes(s->array)));
        tested_backend()->release(s->memory, s->array.data);
    }
    for (int64_t col = 0; col < s->host.cols; col++)
        assert_true(isnan(view_real(s->host, s->host.rows, col)));
    /* The sentinel has every bit set, so it yields to whichever rank has the entry. */
    view whole = s->whole;
    whole.data = memset(result.data, SENTINEL, (size_t)all_bytes(result).rows);
    pair_up(s, whole, false);
    MPI_Allreduce(MPI_IN_PLACE, whole.data, (int)all_bytes(whole).rows, MPI_BYTE, MPI_BAND,
                  MPI_COMM_WORLD);
    free(s->host.data);
}

static int call_on_grid(const routine_call *c, int64_t nb, int64_t nb_rhs, view a, view b) {
    if (is_among(c->routine->name, "potrf"))
        return FOR_TYPE(c->type, tile_p, potrf, grid, c->uplo, c->n, nb, ARRAY(a));
    if (is_among(c->routine->name, "potri"))
        return FOR_TYPE(c->type, tile_p, potri, grid, c->uplo, c->n, nb, ARRAY(a));
    if (is_among(c->routine->name, "potrs"))
        return FOR_TYPE(c->type, tile_p, potrs, grid, c->uplo, c->n, c->k, nb, nb_rhs, ARRAY(a),
                        ARRAY(b));
    return FOR_TYPE(c->type, tile_p, posv, grid, c->uplo, c->n, c->k, nb, nb_rhs, ARRAY(a),
                    ARRAY(b));
}

int run_on_grid(fixture *f, int64_t nb, int64_t nb_rhs) {
    share a = take_share(f->given.a, nb, nb, f->recipe.memory), b = {0};
    if (f->given.b.data)
        b = take_share(f->given.b, nb, nb_rhs, f->recipe.b_memory);
    f->result.status = call_on_grid(&f->given, nb, nb_rhs, a.array, b.array);
    return_share(&a, f->result.a);
    if (f->given.b.data)
        return_share(&b, f->result.b);
    return f->result.status;
}

fixture grid_fixture(recipe r) {
    r.row_layout = false;
    fixture f = fixture_create(in_memory(r, MEMORY_PAGEABLE));
    f.recipe = r;
    return f;
}

/* The watcher sees simulated devices only, so its silence counts only if it saw their work. */
static void assert_work_was_done_in_order(const recipe *r) {
    int64_t launches = observed().launches;
    MPI_Allreduce(MPI_IN_PLACE, &launches, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (!r->n || (is_among(r->routine, "potrs") && !r->k))
        return;
    if (!tested_backend()) {
        assert_mentions(tile_last_run(), "devices=host ");
    } else if (is_simulated()) {
        assert_true(launches > 0);
        assert_int_equal(observed().races + observed().violations + unfinished_accesses(), 0);
    }
}

void assert_works_on_grid(recipe r, int64_t nb, int64_t nb_rhs) {
    const int mark = ownership_mark();
    fixture f = grid_fixture(r);
    watch((mischief){.delay_seed = r.seed | 1});
    run_on_grid(&f, nb, nb_rhs);
    assert_right(&f);
    assert_work_was_done_in_order(&r);
    release_since(mark);
}

int with_watched_context(void) {
    watch((mischief){.delay_seed = 1});
    return with_context();
}

/* NCCL refuses ranks that share a GPU, unless it takes them for different hosts. */
bool has_nccl(void) {
    char host[32];
    snprintf(host, sizeof host, "rank%d", rank);
    setenv("NCCL_HOSTID", host, 0);
    setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    setenv("NCCL_IB_DISABLE", "1", 0);
    if (is_simulated()) {
        use_queued_mpi(grid);
        return true;
    }
    tile_context *strict = NULL;
    assert_int_equal(tile_context_create(&strict), 0);
    tile_context *before = tile_context_use(strict);
    set("TILE_MIN_N", "0");
    set("TILE_TRANSPORT", "nccl");
    bool found = tile_pdpotrf(grid, 'L', 1, 1, &(double){1}, 1) != TILE_ERROR_SETTING;
    if (!found)
        printf("skipped: %s\n", tile_last_error());
    tile_context_destroy(tile_context_use(before));
    return found;
}

/* A failed assertion leaves the other ranks waiting, so it ends them all. */
void start_grid(int argc, char **argv) {
    tile_grid *early = NULL;
    if (argc < 2 || tile_grid_create(&early, MPI_COMM_WORLD, 1, 1, 0, 0) != TILE_ERROR_STATE)
        die("a grid was made before MPI_Init, or GRID_ROWS is missing");
    choose_devices(argc - 1, argv + 1);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    places[0] = (int)strtol(argv[1], NULL, 10);
    places[1] = ranks / places[0];
    /* By columns, which is not the order that the library numbers them in. */
    place[0] = rank % places[0];
    place[1] = rank / places[0];
    if (tile_grid_create(&grid, MPI_COMM_WORLD, places[0], places[1], place[0], place[1]))
        die("%s", tile_last_error());
    const char *named = getenv("TILE_TRANSPORT");
    if (named && strcmp(named, "nccl") == 0 && !has_nccl())
        exit(end_grid(EXIT_SKIPPED));
}

int end_grid(int failures) {
    tile_grid_destroy(grid);
    MPI_Finalize();
    return failures;
}
