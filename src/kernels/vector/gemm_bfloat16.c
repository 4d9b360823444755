/* Matrix products whose factors are rounded to bfloat16.
 *
 * Packing rounds both factors and pairs them along k. A product of pairs is then a product of half
 * the depth, and runs on the ordinary register tile, which this set compiles with pairs_dot for its
 * step. The walk over blocks is that of the float32 set.
 *
 * No product is too thin to be rounded, or a result would depend on how a batch is split. */
#include "src/kernels/tables.h"
#include "src/kernels/vector/pairs.h"

/* A block of b takes half of a second-level cache of 1 MiB. It is as wide as c, if it can be, since
 * a is rounded again for each further block of columns. */
enum {
    BLOCK_PAIRS = 128 * 1024,
    MOST_DEPTH = 512,
    MOST_WIDTH = 1024,
    ROWS_ALONG = 4 * TILE_ROWS,   /* of a, that are packed at once */
    ROWS_ACROSS = 16 * TILE_ROWS, /* the same where its columns are dense */
    AHEAD = 8,                    /* how many rows before its use packing asks for each */
    MOST_FETCHED = 256 * 1024,    /* bytes of the next block: more would push this one out */
};

static int64_t pairs_in(int64_t k)
{
    return (k + 1) / 2;
}

/* A row of pairs is stored in whole vectors. */
static int64_t pair_row(int64_t k)
{
    return round_up(pairs_in(k), LANES);
}

/* The scratch holds the panels of b, then the rows of a. */
static int64_t b_panel_pairs(int64_t n, int64_t k)
{
    return wf_min_i64(round_up(n, TILE_WIDTH) * pairs_in(k), BLOCK_PAIRS);
}

static int64_t gemm_scratch(int64_t m, int64_t n, int64_t k)
{
    const int64_t side = wf_min_i64(wf_max_i64(m, n), MOST_WIDTH); /* it may be transposed */
    const int64_t depth = wf_min_i64(k, MOST_DEPTH);
    const int64_t pairs = b_panel_pairs(side, depth) + ROWS_ACROSS * pair_row(depth);
    return wf_align(pairs * (int64_t)sizeof(real));
}

/* Up to LANES elements from x[first * stride], of the `count` that x has, then zeros. */
INLINE vec load_some(const real *x, int64_t stride, int64_t first, int64_t count)
{
    vec v = {0};
    if (stride == 1 && first < count)
        return vec_load(x + first, count - first);
    for (int64_t i = 0; i < LANES && first + i < count; i++)
        v[i] = x[(first + i) * stride];
    return v;
}

/* Pairs the neighbours in each row of x[rows, k], into to[rows, pair_row(k)]. */
static void pair_rows(const wf_matrix *x, int64_t rows, int64_t k, real *to)
{
    const int64_t whole = x->column == 1 ? k / (2 * LANES) * (2 * LANES) : 0;
    for (int64_t i = 0; i < rows; i++) {
        const real *row = (const real *)x->data + i * x->row;
        int64_t l = 0;
        for (; l < whole; l += 2 * LANES, to += LANES) {
            const vec low = vec_load(row + l, LANES);
            vec_store(to, pairs_along(low, vec_load(row + l + LANES, LANES)), LANES);
        }
        for (; l < k; l += 2 * LANES, to += LANES) {
            const vec low = load_some(row, x->column, l, k);
            vec_store(to, pairs_along(low, load_some(row, x->column, l + LANES, k)), LANES);
        }
    }
}

/* Pairs `count` neighbours with those a stride further, or with zeros if the depth `is_last`. */
INLINE vec pair_two(const real *even, int64_t stride, int64_t count, bool is_last)
{
    return pairs_across(vec_load(even, count),
                        is_last ? vec_of(0) : vec_load(even + stride, count));
}

/* Two dense rows of b become one row of each panel. */
INLINE void pack_two_rows(const wf_gemm *p, int64_t l, bool is_last, real *panels)
{
    const int64_t stride = p->b.row;
    const int64_t n = p->n;
    const int64_t panel_step = pairs_in(p->k) * TILE_WIDTH;
    const real *even = (const real *)p->b.data + l * stride;
    real *to = panels + l / 2 * TILE_WIDTH;
    int64_t j = 0;
    for (; j + TILE_WIDTH <= n; j += TILE_WIDTH, to += panel_step) {
        prefetch(even + AHEAD * stride + j, TILE_WIDTH);
        prefetch(even + (AHEAD + 1) * stride + j, TILE_WIDTH);
        UNROLL
        for (int v = 0; v < TILE_WIDTH; v += LANES)
            vec_store(to + v, pair_two(even + j + v, stride, LANES, is_last), LANES);
    }
    for (; j < n; j += LANES, to += LANES)
        vec_store(to, pair_two(even + j, stride, n - j, is_last), LANES);
}

void WF_VARIANT(pack_dense_b)(const wf_gemm *p, real *panels)
{
    for (int64_t l = 0; l + 1 < p->k; l += 2)
        pack_two_rows(p, l, false, panels);
    if (p->k % 2)
        pack_two_rows(p, p->k - 1, true, panels);
}

/* The columns of b are paired a vector's worth at a time, in `spare`, and then turned: so there is
 * half as much to turn. */
static void pack_columns(const wf_gemm *p, real *panels, real *spare)
{
    const int64_t row = pair_row(p->k);
    const wf_matrix turned = {spare, 1, row};
    const wf_matrix columns = matrix_transposed(&p->b);
    for (int64_t j = 0; j < p->n; j += LANES) {
        const int64_t count = wf_min_i64(LANES, p->n - j);
        const wf_matrix some = matrix_from(&columns, j, 0);
        pair_rows(&some, count, p->k, spare);
        memset(spare + count * row, 0, (size_t)((LANES - count) * row) * sizeof(real));
        real *panel = panels + j / TILE_WIDTH * TILE_WIDTH * pairs_in(p->k);
        BASE(copy)(pairs_in(p->k), LANES, &turned, panel + j % TILE_WIDTH, TILE_WIDTH);
    }
}

/* At most ROWS_ACROSS rows of a, whose columns are dense, into panels [pairs, TILE_ROWS]. */
static void pack_a_across(const wf_gemm *p, real *panels)
{
    const int64_t m = p->m;
    const int64_t k = p->k;
    const int64_t stride = p->a.column;
    real pairs[ROWS_ACROSS] = {0};
    for (int64_t l = 0; l < k; l += 2) {
        const real *even = (const real *)p->a.data + l * stride;
        EACH_VECTOR(i, n, m, {
            prefetch(even + AHEAD * stride + i, LANES);
            prefetch(even + (AHEAD + 1) * stride + i, LANES);
            vec_store(pairs + i, pair_two(even + i, stride, n, l + 1 == k), LANES);
        });
        real *to = panels + l / 2 * TILE_ROWS;
        for (int64_t i = 0; i < m; i += TILE_ROWS)
            memcpy(to + i * pairs_in(k), pairs + i, TILE_ROWS * sizeof(real));
    }
}

/* A product of pairs, with a and b as gemm_strips takes them, and of any size. */
static void multiply_pairs(const wf_gemm *p, int64_t a_step, lookahead *ahead)
{
    wf_gemm whole = *p;
    whole.m = gemm_has_dense_rows(p) ? p->m / TILE_ROWS * TILE_ROWS : 0;
    whole.n = p->n / TILE_WIDTH * TILE_WIDTH;
    WF_VARIANT(gemm_strips)(&whole, a_step, ahead);
    for (int64_t i = 0; i < p->m; i += TILE_ROWS) {
        for (int64_t j = i < whole.m ? whole.n : 0; j < p->n; j += TILE_WIDTH) {
            wf_gemm tile = gemm_part(p, i, j, TILE_ROWS, TILE_WIDTH);
            tile.a.data = (const real *)p->a.data + i / TILE_ROWS * a_step;
            tile.b.data = (const real *)p->b.data + j * p->k;
            WF_VARIANT(gemm_tile)(&tile);
        }
    }
}

/* The dense rows of a from `first`, at most so many. */
static lookahead rows_of_a(const wf_gemm *p, int64_t first, int64_t most)
{
    const int64_t size = sizeof(real);
    const int64_t count = wf_min_i64(most, p->m - first);
    if (count <= 0 || p->a.column != 1)
        return (lookahead){0};
    const void *start = matrix_from(&p->a, first, 0).data;
    return (lookahead){start, count, p->k * size, p->a.row * size};
}

static bool packs_across(const wf_matrix *a)
{
    return a->row == 1 && a->column != 1;
}

void WF_VARIANT(multiply_rows)(const wf_gemm *p, const real *panels, real *a_pairs,
                               lookahead *ahead)
{
    wf_gemm pairs = *p;
    pairs.k = pairs_in(p->k);
    pairs.b = (wf_matrix){panels, TILE_WIDTH, 1};
    if (packs_across(&p->a)) {
        pack_a_across(p, a_pairs);
        pairs.a = (wf_matrix){a_pairs, 1, TILE_ROWS};
        multiply_pairs(&pairs, TILE_ROWS * pairs.k, ahead);
    } else {
        pair_rows(&p->a, p->m, p->k, a_pairs);
        pairs.a = (wf_matrix){a_pairs, pair_row(p->k), 1};
        multiply_pairs(&pairs, TILE_ROWS * pairs.a.row, ahead);
    }
}

static void multiply_block(const wf_gemm *p, lookahead ahead, real *scratch)
{
    real *a_pairs = scratch + b_panel_pairs(p->n, p->k);
    if (p->b.column == 1)
        WF_VARIANT(pack_dense_b)(p, scratch);
    else
        pack_columns(p, scratch, a_pairs);
    if (p->b_sums) /* They are of b before it is rounded. */
        BASE(sum_columns)(p->k, p->n, &p->b, p->b_sums);
    ahead.run_bytes = wf_min_i64(ahead.run_bytes, MOST_FETCHED);
    ahead.runs = wf_min_i64(ahead.runs, MOST_FETCHED / wf_max_i64(ahead.run_bytes, 1));
    const int64_t along =
        p->epilogue ? TILE_ROWS : ROWS_ALONG; /* it finds one strip in the cache */
    const int64_t most = packs_across(&p->a) ? ROWS_ACROSS : along;
    for (int64_t i = 0; i < p->m; i += most) {
        wf_gemm rows = gemm_part(p, i, 0, most, p->n);
        const wf_epilogue epilogue = p->epilogue ? epilogue_part(p, i, 0) : (wf_epilogue){0};
        rows.epilogue = p->epilogue ? &epilogue : NULL;
        lookahead own = rows_of_a(p, i + most, most);
        WF_VARIANT(multiply_rows)(&rows, scratch, a_pairs, ahead.runs > 0 ? &ahead : &own);
        if (rows.epilogue)
            BASE(gemm_epilogue)(&rows, 0, 0, rows.m, rows.n);
    }
}

static blocking blocking_of(const wf_gemm *p)
{
    if (p->n * pairs_in(MOST_DEPTH) <= BLOCK_PAIRS)
        return (blocking){MOST_DEPTH, MOST_WIDTH, multiply_block};
    return (blocking){2 * BLOCK_PAIRS / MOST_WIDTH, MOST_WIDTH, multiply_block};
}

static void multiply_blocks(const wf_gemm *p, real *scratch)
{
    const blocking blocks = blocking_of(p);
    if (p->m > 0 && p->n > 0)
        BASE(gemm_blocks)(p, &blocks, scratch);
}

/* As in decoding: b is rounded in registers as it streams past, and is never packed. */
static bool suits_few(const wf_gemm *p)
{
    return p->m > 0 && p->m <= TILE_ROWS && p->b.column == 1 && p->c_column == 1 &&
           p->n >= TILE_WIDTH;
}

static void multiply_few(const wf_gemm *p, real *scratch)
{
    const wf_gemm lines = gemm_part(p, 0, 0, p->m, p->n / LINE_ELEMENTS * LINE_ELEMENTS);
    const wf_gemm rest = gemm_part(p, 0, lines.n, p->m, p->n);
    WF_VARIANT(gemm_few)(&lines);
    multiply_blocks(&rest, scratch);
}

/* Blocks do their own extras, which a part or a transposed product does not carry.
 * A product without rows has no blocks, but may still sum b. */
static void gemm(const wf_gemm *p, void *scratch)
{
    const wf_gemm transposed = gemm_transposed(p);
    if (suits_few(p)) {
        multiply_few(p, scratch);
        BASE(gemm_extras)(p);
    } else if (p->m == 0 || gemm_is_better_transposed(p)) {
        multiply_blocks(&transposed, scratch);
        BASE(gemm_extras)(p);
    } else {
        multiply_blocks(p, scratch);
    }
}

void WF_VARIANT(fill_bfloat16)(wf_kernels *table)
{
    table->gemm_scratch = gemm_scratch;
    table->gemm = gemm;
    table->gemm_indexed = WF_VARIANT(gemm_indexed);
}
