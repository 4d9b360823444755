/* Matrix products: the loops around the register tile.
 *
 * A block of b is copied into panels one tile wide, and stays in the second-level cache while
 * every row of a passes over it. The tile reads a one element at a time, so a is copied only where
 * its columns lie far apart. Operands that are small, or used once, are read where they are. While
 * one block is multiplied, the next is fetched from memory. */
#include "src/kernels/vector/matrices.h"

enum {
    BLOCK_DEPTH = 256,
    BLOCK_BYTES = 256 * 1024, /* of b */
    BLOCK_WIDTH = BLOCK_BYTES / BLOCK_DEPTH / sizeof(real),
    BLOCK_ROWS = 96,
    AHEAD = 8, /* how many rows or columns before its use packing asks for each */
    NEAR_ELEMENTS = 32 * 1024 / sizeof(real), /* the span that the first-level cache holds */
    FAR_ELEMENTS = 4096 / sizeof(real),       /* a stride at which each step is to another page */
};

/* The scratch holds the panels of b, then those of a. */
static int64_t b_panel_elements(int64_t n, int64_t k)
{
    return round_up(wf_min_i64(n, BLOCK_WIDTH), TILE_WIDTH) * wf_min_i64(k, BLOCK_DEPTH);
}

int64_t WF_VARIANT(gemm_scratch)(int64_t m, int64_t n, int64_t k)
{
    int64_t side = wf_max_i64(m, n); /* the product may be transposed */
    int64_t a_panels =
        round_up(wf_min_i64(side, BLOCK_ROWS), TILE_ROWS) * wf_min_i64(k, BLOCK_DEPTH);
    return wf_align((b_panel_elements(side, k) + a_panels) * (int64_t)sizeof(real));
}

/* Copies the columns of b from `first` into panels [k, TILE_WIDTH], padding the last vector. */
static void pack_b(const wf_gemm *p, int64_t first, real *panels)
{
    int64_t j = first;
    if (p->b.column == 1) { /* Whole panels, in the order of memory. */
        int64_t whole = p->n / TILE_WIDTH * TILE_WIDTH;
        for (int64_t l = 0; l < p->k; l++) {
            const real *row = (const real *)p->b.data + l * p->b.row;
            prefetch(row + AHEAD * p->b.row + first, whole - first);
            for (j = first; j < whole; j += TILE_WIDTH)
                memcpy(panels + j * p->k + l * TILE_WIDTH, row + j, TILE_WIDTH * sizeof(real));
        }
    }
    for (; j < p->n; j += TILE_WIDTH) {
        int64_t width = wf_min_i64(TILE_WIDTH, p->n - j);
        real *panel = panels + j * p->k;
        for (int64_t l = 0; width % LANES && l < p->k; l++)
            vec_store(panel + l * TILE_WIDTH + width / LANES * LANES, vec_of(0), LANES);
        wf_matrix columns = matrix_from(&p->b, 0, j);
        WF_VARIANT(copy)(p->k, width, &columns, panel, TILE_WIDTH);
    }
}

/* Copies a, whose columns are dense, into panels [k, TILE_ROWS]. */
static void pack_a(const wf_gemm *p, real *panels)
{
    int64_t m = p->m;
    int64_t k = p->k;
    for (int64_t l = 0; l < k; l++) {
        const real *column = (const real *)p->a.data + l * p->a.column;
        prefetch(column + AHEAD * p->a.column, m);
        int64_t i = 0;
        for (; i + TILE_ROWS <= m; i += TILE_ROWS)
            memcpy(panels + i * k + l * TILE_ROWS, column + i, TILE_ROWS * sizeof(real));
        for (int64_t rest = 0; i + rest < m; rest++)
            panels[i * k + l * TILE_ROWS + rest] = column[i + rest];
    }
}

/* The first column of b that has to be packed. */
static int64_t first_packed_column(const wf_gemm *p)
{
    bool used_once = p->m <= TILE_ROWS;
    bool near = p->m <= 4 * TILE_ROWS && p->k * p->b.row <= NEAR_ELEMENTS;
    if (p->b.column != 1 || !(used_once || near))
        return 0;
    return p->n % LANES ? p->n / TILE_WIDTH * TILE_WIDTH : p->n;
}

/* Columns of a that lie apart compete for a few sets of the cache. The further apart, the fewer
 * tiles it takes to repay a copy. */
static bool a_needs_packing(const wf_gemm *p)
{
    if (p->a.row != 1 || p->k * p->a.column <= NEAR_ELEMENTS)
        return false;
    return p->n > (p->a.column >= FAR_ELEMENTS ? 1 : 4) * TILE_WIDTH;
}

/* Rows of a that are whole pages apart share their sets of the cache, and b pushes them out. A copy
 * of each strip is repaid if the strip has many tiles. */
static bool a_rows_clash(const wf_gemm *p)
{
    return p->a.column == 1 && p->a.row % FAR_ELEMENTS == 0 && p->m > 2 * TILE_ROWS &&
           p->n >= 8 * TILE_WIDTH && p->k >= LINE_ELEMENTS;
}

typedef struct {
    real *b;
    int64_t b_first; /* the columns of b before this one are read where they are */
    lookahead *ahead;
} packed;

/* The tiles from row `first_row` to `end_row`, and from column `first_column` on, one by one. */
static void multiply_each_tile(const wf_gemm *p, const packed *panels, int64_t first_row,
                               int64_t end_row, int64_t first_column)
{
    for (int64_t i = first_row; first_column < p->n && i < end_row; i += TILE_ROWS) {
        for (int64_t j = first_column; j < p->n; j += TILE_WIDTH) {
            wf_gemm tile = gemm_part(p, i, j, TILE_ROWS, TILE_WIDTH);
            if (j >= panels->b_first)
                tile.b = (wf_matrix){panels->b + j * p->k, TILE_WIDTH, 1};
            WF_VARIANT(gemm_tile)(&tile);
        }
    }
}

/* Strips of whole tiles where the strides allow them, then the right and bottom edges. */
static void multiply_tiles(const wf_gemm *p, const packed *panels)
{
    wf_gemm whole = *p;
    whole.m = 0;
    if (panels->b_first == 0 && gemm_has_dense_rows(p) && (p->a.column == 1 || p->a.row == 1)) {
        whole.m = p->m / TILE_ROWS * TILE_ROWS;
        whole.n = p->n / TILE_WIDTH * TILE_WIDTH;
        whole.b.data = panels->b;
        WF_VARIANT(gemm_strips)(&whole, TILE_ROWS * p->a.row, panels->ahead);
    }
    multiply_each_tile(p, panels, 0, whole.m, whole.n);
    multiply_each_tile(p, panels, whole.m, p->m, 0);
}

/* One strip, as part of a block: its epilogue runs while it is in the first-level cache. */
static void multiply_strip(const wf_gemm *block, int64_t i, wf_matrix a, const packed *panels)
{
    wf_gemm strip = gemm_part(block, i, 0, TILE_ROWS, block->n);
    wf_epilogue epilogue;
    strip.a = a;
    if (block->epilogue) {
        epilogue = epilogue_part(block, i, 0);
        strip.epilogue = &epilogue;
    }
    multiply_tiles(&strip, panels);
    if (block->epilogue)
        WF_VARIANT(gemm_epilogue)(&strip, 0, 0, strip.m, strip.n);
}

static void multiply_copied_rows(const wf_gemm *p, const packed *panels, real *copy)
{
    const int64_t size = sizeof(real);
    const int64_t row = round_up(p->k, LINE_ELEMENTS);
    for (int64_t i = 0; i < p->m; i += TILE_ROWS) {
        const wf_matrix rows = matrix_from(&p->a, i, 0);
        const int64_t count = wf_min_i64(TILE_ROWS, p->m - i);
        lookahead next = {matrix_from(&rows, count, 0).data,
                          wf_min_i64(TILE_ROWS, p->m - i - count), p->k * size, p->a.row * size};
        packed fetching = *panels;
        if (panels->ahead->runs <= 0)
            fetching.ahead = &next;
        WF_VARIANT(copy)(count, p->k, &rows, copy, row);
        multiply_strip(p, i, (wf_matrix){copy, row, 1}, &fetching);
    }
}

static void multiply_packed_rows(const wf_gemm *p, const packed *panels, real *copy)
{
    for (int64_t first = 0; first < p->m; first += BLOCK_ROWS) {
        const wf_gemm rows = gemm_part(p, first, 0, BLOCK_ROWS, p->n);
        pack_a(&rows, copy);
        for (int64_t i = 0; i < rows.m; i += TILE_ROWS)
            multiply_strip(p, first + i, (wf_matrix){copy + i * p->k, 1, TILE_ROWS}, panels);
    }
}

static void sum_b(const wf_gemm *p, const packed *panels)
{
    real *sums = p->b_sums;
    WF_VARIANT(sum_columns)(p->k, panels->b_first, &p->b, sums);
    for (int64_t j = panels->b_first; j < p->n; j += TILE_WIDTH) {
        const wf_matrix panel = {panels->b + j * p->k, TILE_WIDTH, 1};
        WF_VARIANT(sum_columns)(p->k, wf_min_i64(TILE_WIDTH, p->n - j), &panel, sums + j);
    }
}

/* A product of at most BLOCK_DEPTH by BLOCK_WIDTH. */
static void multiply_block(const wf_gemm *p, lookahead ahead, real *scratch)
{
    const packed panels = {.b = scratch, .b_first = first_packed_column(p), .ahead = &ahead};
    real *a_copy = scratch + b_panel_elements(p->n, p->k);
    if (panels.b_first < p->n)
        pack_b(p, panels.b_first, panels.b);
    if (p->b_sums)
        sum_b(p, &panels);
    if (a_needs_packing(p)) {
        multiply_packed_rows(p, &panels, a_copy);
    } else if (a_rows_clash(p)) {
        multiply_copied_rows(p, &panels, a_copy);
    } else if (p->epilogue) {
        for (int64_t i = 0; i < p->m; i += TILE_ROWS)
            multiply_strip(p, i, matrix_from(&p->a, i, 0), &panels);
    } else {
        multiply_tiles(p, &panels);
    }
}

/* The blocks are numbered along k first. Each after the first of its columns adds to c. */
static wf_gemm block_at(const wf_gemm *p, const blocking *blocks, int64_t index,
                        int64_t depth_blocks)
{
    const int64_t l = index % depth_blocks * blocks->depth;
    const int64_t j = index / depth_blocks * blocks->width;
    wf_gemm block = gemm_part(p, 0, j, p->m, blocks->width);
    block.k = wf_min_i64(blocks->depth, p->k - l);
    block.a = matrix_from(&block.a, 0, l);
    block.b = matrix_from(&block.b, l, 0);
    if (l > 0)
        block.addend = (wf_matrix){block.c, block.c_row, block.c_column};
    block.b_sums = p->b_sums ? (real *)p->b_sums + j : NULL;
    return block;
}

static lookahead memory_of_b(const wf_gemm *p)
{
    const int64_t size = sizeof(real);
    const bool by_rows = p->b.column == 1;
    const int64_t run = by_rows ? p->n : p->k;
    const int64_t stride = by_rows ? p->b.row : p->b.column;
    if (!by_rows && p->b.row != 1)
        return (lookahead){0};
    if (stride == run)
        return (lookahead){p->b.data, 1, p->n * p->k * size};
    return (lookahead){p->b.data, by_rows ? p->k : p->n, run * size, stride * size};
}

void WF_VARIANT(gemm_blocks)(const wf_gemm *gemm, const blocking *blocks, void *scratch)
{
    const int64_t depth_blocks = wf_max_i64((gemm->k + blocks->depth - 1) / blocks->depth, 1);
    const int64_t count = (gemm->n + blocks->width - 1) / blocks->width * depth_blocks;
    const int64_t bytes = wf_min_i64(gemm->upcoming_bytes, BLOCK_BYTES);
    wf_gemm block = block_at(gemm, blocks, 0, depth_blocks);
    for (int64_t i = 1; i <= count; i++) {
        wf_epilogue epilogue;
        if (gemm->epilogue && i % depth_blocks == 0) {
            epilogue = epilogue_part(gemm, 0, (i / depth_blocks - 1) * blocks->width);
            block.epilogue = &epilogue;
        }
        if (i == count) {
            blocks->multiply(&block, (lookahead){gemm->upcoming, bytes > 0, bytes}, scratch);
            return;
        }
        const wf_gemm next = block_at(gemm, blocks, i, depth_blocks);
        blocks->multiply(&block, memory_of_b(&next), scratch);
        block = next;
    }
}

static void multiply_blocks(const wf_gemm *p, real *scratch)
{
    static const blocking blocks = {BLOCK_DEPTH, BLOCK_WIDTH, multiply_block};
    WF_VARIANT(gemm_blocks)(p, &blocks, scratch);
}

enum { NARROW = 1024 / sizeof(real) }; /* the longest rows that count as short */

/* Dot products fill their vectors where a tile would leave most of its lanes empty. */
static bool suits_dots(const wf_gemm *p)
{
    return p->a.column == 1 && (p->n == 1 || p->n * 4 <= LANES) && p->k >= p->n * LANES / 2 &&
           (p->b.row == 1 || p->k <= BLOCK_DEPTH * TILE_WIDTH / p->n);
}

static void multiply_dots(const wf_gemm *p, real *scratch)
{
    wf_gemm dense = *p;
    if (p->b.row != 1) {
        wf_matrix columns = matrix_transposed(&p->b);
        WF_VARIANT(copy)(p->n, p->k, &columns, scratch, p->k);
        dense.b = (wf_matrix){scratch, 1, p->k};
    }
    if (p->n == 1 && p->k <= NARROW && p->c_row == 1 && (p->addend.row == 0 || p->addend.row == 1))
        WF_VARIANT(gemm_narrow)(&dense);
    else
        WF_VARIANT(gemm_dots)(&dense);
}

static void multiply_scalars(const wf_gemm *p)
{
    for (int64_t i = 0; i < p->m; i++) {
        for (int64_t j = 0; j < p->n; j++) {
            real total = 0;
            for (int64_t l = 0; l < p->k; l++)
                total += matrix_at(&p->a, i, l) * matrix_at(&p->b, l, j);
            gemm_finish(p, i, j, total);
        }
    }
}

/* With one short row, a tile would have too few sums to keep the CPU busy. */
static bool suits_row(const wf_gemm *p)
{
    return p->m == 1 && p->b.column == 1 && p->n <= NARROW;
}

/* Packing b would cost more than the arithmetic, and tiles would hop from row to row of it. It
 * takes more rows to repay the packing of a b that no near cache holds. */
static bool suits_few(const wf_gemm *p)
{
    const int64_t most = p->k * p->n > 2 * BLOCK_DEPTH * BLOCK_WIDTH ? FEW_ROWS : 16;
    return p->m > 0 && p->m <= most && p->b.column == 1 && p->c_column == 1 &&
           p->n >= 4 * LINE_ELEMENTS && p->k * p->n > NEAR_ELEMENTS;
}

static void multiply_few(const wf_gemm *p, real *scratch)
{
    const wf_gemm lines = gemm_part(p, 0, 0, p->m, p->n / LINE_ELEMENTS * LINE_ELEMENTS);
    const wf_gemm rest = gemm_part(p, 0, lines.n, p->m, p->n);
    WF_VARIANT(gemm_few)(&lines);
    if (rest.n > 0)
        multiply_blocks(&rest, scratch);
}

/* Does a product that does not suit tiles, or not as it is, without its extras. */
static bool multiply_otherwise(const wf_gemm *p, real *scratch)
{
    const wf_gemm transposed = gemm_transposed(p);
    if (p->m * p->n * p->k <= 32)
        multiply_scalars(p);
    else if (suits_dots(p))
        multiply_dots(p, scratch);
    else if (suits_dots(&transposed))
        multiply_dots(&transposed, scratch);
    else if (suits_few(p))
        multiply_few(p, scratch);
    else if (suits_row(p))
        WF_VARIANT(gemm_row)(p);
    else if (suits_row(&transposed))
        WF_VARIANT(gemm_row)(&transposed);
    else if (gemm_is_better_transposed(p))
        multiply_blocks(&transposed, scratch);
    else
        return false;
    return true;
}

void WF_VARIANT(gemm)(const wf_gemm *gemm, void *scratch)
{
    if (multiply_otherwise(gemm, scratch))
        WF_VARIANT(gemm_extras)(gemm);
    else
        multiply_blocks(gemm, scratch);
}
