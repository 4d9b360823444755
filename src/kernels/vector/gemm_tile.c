/* The innermost loops of a product, which keep their sums in registers. With WF_WITH_PAIRS, each
 * element of a and b is a pair of bfloat16: see gemm_bfloat16.c. */
#include "src/kernels/vector/matrices.h"

#ifdef WF_WITH_PAIRS
#include "src/kernels/vector/pairs.h"
#define broadcast pairs_of
#else
#define broadcast(element) vec_of(*(element))
#endif

/* Writes sums[m, n] plus the addend to c, with any strides. */
static void scatter(const wf_gemm *p, const real *sums)
{
    for (int64_t i = 0; i < p->m; i++)
        for (int64_t j = 0; j < p->n; j++)
            gemm_finish(p, i, j, sums[i * TILE_WIDTH + j]);
}

/* What is known of a tile when it is compiled, or could be. */
typedef struct {
    int rows;
    int vectors;
    int64_t last; /* elements in the last vector of a row */
    int64_t a_row;
} tile_form;

typedef vec tile_sums[TILE_ROWS][TILE_VECTORS];

INLINE void clear_sums(tile_form form, tile_sums sums)
{
    UNROLL
    for (int i = 0; i < form.rows; i++) {
        UNROLL
        for (int j = 0; j < form.vectors; j++)
            sums[i][j] = vec_of(0);
    }
}

/* sum + a b. Left to choose among the forms of the instruction in an unrolled loop, GCC moves the
 * sums from register to register and spills some, which costs a tenth of the speed. */
INLINE vec accumulate(vec sum, vec a, vec b)
{
#ifdef WF_WITH_PAIRS
    return pairs_dot(sum, a, b);
#elif WF_VECTOR_BITS > 128
    __asm__(BY_TYPE("vfmadd231ps", "vfmadd231pd") " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
}

/* Adds a column of a times a row of b. */
INLINE void add_term(tile_form form, const real *a, const real *b, tile_sums sums)
{
    vec b_row[TILE_VECTORS];
    UNROLL
    for (int j = 0; j < form.vectors; j++)
        b_row[j] = vec_load(b + j * LANES, LANES);
    UNROLL
    for (int i = 0; i < form.rows; i++) {
        vec factor = broadcast(a + i * form.a_row);
        UNROLL
        for (int j = 0; j < form.vectors; j++)
            sums[i][j] = accumulate(sums[i][j], factor, b_row[j]);
    }
}

INLINE int64_t vector_length(tile_form form, int j)
{
    return j == form.vectors - 1 ? form.last : LANES;
}

/* Writes the sums plus the addend to c, from its column `first`. */
INLINE void store_sums(const wf_gemm *p, int64_t first, tile_form form, tile_sums sums)
{
    if (p->addend.data) {
        const real *addend = (const real *)p->addend.data + first;
        UNROLL
        for (int i = 0; i < form.rows; i++) {
            UNROLL
            for (int j = 0; j < form.vectors; j++)
                sums[i][j] +=
                    vec_load(addend + i * p->addend.row + j * LANES, vector_length(form, j));
        }
    }
    real *c = (real *)p->c + first;
    const int64_t c_row = p->c_row;
    UNROLL
    for (int i = 0; i < form.rows; i++) {
        UNROLL
        for (int j = 0; j < form.vectors; j++)
            vec_store(c + i * c_row + j * LANES, sums[i][j], vector_length(form, j));
    }
}

INLINE void multiply_tile(const wf_gemm *p, int rows, int vectors)
{
    const tile_form form = {rows, vectors, p->n - (vectors - 1) * LANES, p->a.row};
    tile_sums sums;
    clear_sums(form, sums);
    const real *a = p->a.data;
    const real *b = p->b.data;
    for (int64_t left = p->k; left > 0; left--) {
        add_term(form, a, b, sums);
        a += p->a.column;
        b += p->b.row;
    }
    store_sums(p, 0, form, sums);
}

typedef void tile_kernel(const wf_gemm *p);

#define EACH_HEIGHT(DO, vectors) \
    DO(1, vectors) DO(2, vectors) DO(3, vectors) DO(4, vectors) DO(5, vectors) DO(6, vectors)
#if WF_VECTOR_BITS == 512
#define EACH_TILE(DO) EACH_HEIGHT(DO, 1) EACH_HEIGHT(DO, 2) EACH_HEIGHT(DO, 3) EACH_HEIGHT(DO, 4)
#else
#define EACH_TILE(DO) EACH_HEIGHT(DO, 1) EACH_HEIGHT(DO, 2)
#endif

#define DEFINE_TILE(rows, vectors)                        \
    static void tile_##rows##x##vectors(const wf_gemm *p) \
    {                                                     \
        multiply_tile(p, rows, vectors);                  \
    }
EACH_TILE(DEFINE_TILE)

#define LIST_TILE(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##x##vectors,
static tile_kernel *const tile_kernels[TILE_ROWS][TILE_VECTORS] = {EACH_TILE(LIST_TILE)};

static void multiply_and_scatter(tile_kernel *kernel, const wf_gemm *tile)
{
    real sums[TILE_ROWS * TILE_WIDTH];
    kernel(&(wf_gemm){tile->m, TILE_WIDTH, tile->k, tile->a, tile->b, {0}, sums, TILE_WIDTH, 1});
    scatter(tile, sums);
}

void WF_VARIANT(gemm_tile)(const wf_gemm *tile)
{
    tile_kernel *kernel = tile_kernels[tile->m - 1][(tile->n - 1) / LANES];
    if (gemm_has_dense_rows(tile))
        kernel(tile);
    else
        multiply_and_scatter(kernel, tile);
}

enum { TURN = 8 }; /* terms in one turn of a strip's loop */

/* Where a tile is to fetch its next `bytes`, or else `idle`, which is in the cache already. */
INLINE const char *take_stretch(lookahead *ahead, int64_t bytes, const void *idle)
{
    if (ahead->runs <= 0)
        return idle;
    const char *stretch = ahead->run + ahead->done;
    ahead->done += bytes;
    if (ahead->done >= ahead->run_bytes) {
        ahead->done = 0;
        ahead->run += ahead->stride;
        ahead->runs--;
    }
    return stretch;
}

INLINE void prefetch_tile(const void *rows, int64_t row, int64_t first)
{
    UNROLL
    for (int i = 0; i < TILE_ROWS; i++)
        prefetch((const real *)rows + i * row + first, TILE_WIDTH);
}

/* All that is touched once a tile's sums are complete. */
INLINE void prefetch_results(const wf_gemm *p, int64_t first)
{
    const wf_epilogue *e = p->epilogue;
    prefetch_tile(p->c, p->c_row, first);
    if (p->addend.data && p->addend.data != p->c && p->addend.row)
        prefetch_tile(p->addend.data, p->addend.row, first);
    if (e && e->out != p->c)
        prefetch_tile(e->out, p->c_row, first);
    if (e && e->operand.data && e->operand.column == 1)
        prefetch_tile(e->operand.data, e->operand.row, first);
}

/* The lines of a that later strips need are spread over the tiles of this one, two streams each:
 * the rows of the next strip, or every TURN-th column two cache lines further down. */
INLINE int64_t a_stream(int stream, int64_t a_row, int64_t a_column)
{
    if (a_column == 1)
        return (TILE_ROWS + stream % TILE_ROWS) * a_row;
    return 2 * LINE_ELEMENTS + stream % TURN * a_column;
}

/* One of the strides is a constant, which leaves the loop almost nothing but loads and sums. */
INLINE void multiply_strip(const wf_gemm *p, lookahead *ahead, int64_t a_row, int64_t a_column)
{
    const tile_form form = {TILE_ROWS, TILE_VECTORS, LANES, a_row};
    const int64_t stretch_bytes = p->k / TURN * WF_ALIGNMENT;
    const real *b = p->b.data;
    for (int first = 0; first < p->n; first += TILE_WIDTH) {
        const real *a = p->a.data;
        const int stream = first / TILE_WIDTH * 2;
        const int64_t next_a[] = {a_stream(stream, a_row, a_column),
                                  a_stream(stream + 1, a_row, a_column)};
        const char *later = take_stretch(ahead, stretch_bytes, b);
        const char *still_later = take_stretch(ahead, stretch_bytes, b);
        prefetch_results(p, first);
        tile_sums sums;
        clear_sums(form, sums);
        for (int64_t fetched = 0; fetched < stretch_bytes; fetched += WF_ALIGNMENT) {
            prefetch_far(a + next_a[0]);
            prefetch_far(later + fetched);
            UNROLL
            for (int l = 0; l < TURN; l++) {
                if (l == TURN / 2) {
                    prefetch_far(a + next_a[1]);
                    prefetch_far(still_later + fetched);
                }
                add_term(form, a, b + l * TILE_WIDTH, sums);
                a += a_column;
            }
            b += TURN * TILE_WIDTH;
        }
        for (int64_t left = p->k % TURN; left > 0; left--) {
            add_term(form, a, b, sums);
            a += a_column;
            b += TILE_WIDTH;
        }
        store_sums(p, first, form, sums);
    }
}

void WF_VARIANT(gemm_strips)(const wf_gemm *gemm, int64_t a_step, lookahead *ahead)
{
    wf_gemm strip = *gemm;
    for (int64_t i = 0; i < gemm->m; i += TILE_ROWS) {
        if (strip.a.column == 1)
            multiply_strip(&strip, ahead, strip.a.row, 1);
        else
            multiply_strip(&strip, ahead, 1, strip.a.column);
        strip.a.data = (const real *)strip.a.data + a_step;
        strip.addend = matrix_from(&strip.addend, TILE_ROWS, 0);
        strip.c = (real *)strip.c + TILE_ROWS * strip.c_row;
    }
}
