/* Dropout and draws. Threefry needs only sums, rotations and exclusive ors, so a block runs in each
 * lane. */
#include "src/kernels/vector/functions.h"

typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t))));
typedef int32_t signed_words __attribute__((vector_size(LANES * sizeof(int32_t))));

enum { ROUNDS = 20 };

/* The factors of one page of positions. */
typedef struct {
    int64_t number;
    real factors[WF_DROPOUT_PAGE];
} page;

INLINE void mix(words *a, words *b, int rotation)
{
    *a += *b;
    *b = (*b << rotation | *b >> (32 - rotation)) ^ *a;
}

INLINE void add_key(const uint32_t key[5], int stage, words x[4])
{
    UNROLL
    for (int i = 0; i < 4; i++)
        x[i] += key[(stage + i) % 5] + (i == 3 ? (uint32_t)stage : 0);
}

/* The Threefry-4x32 blocks (Salmon et al. 2011) from `block` on, which is a multiple of LANES. */
INLINE void make_blocks(uint64_t seed, uint64_t site, uint64_t step, int64_t block, words x[4])
{
    static const int rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                        {6, 20},  {17, 11}, {25, 10}, {18, 20}};
    const words zero = {0};
    x[0] = (words) __builtin_convertvector(vec_lane_numbers(), signed_words) + (uint32_t)block;
    x[1] = zero + (uint32_t)(block >> 32);
    x[2] = zero + (uint32_t)step;
    x[3] = zero + (uint32_t)(step >> 32);
    uint32_t key[5] = {(uint32_t)seed, (uint32_t)(seed >> 32), (uint32_t)site,
                       (uint32_t)(site >> 32)};
    key[4] = 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3];
    UNROLL
    for (int stage = 0; stage < ROUNDS / 4; stage++) {
        add_key(key, stage, x);
        UNROLL
        for (int i = 0; i < 4; i++) {
            const int *by = rotations[(4 * stage + i) % 8];
            mix(&x[0], &x[i % 2 ? 3 : 1], by[0]);
            mix(&x[2], &x[i % 2 ? 1 : 3], by[1]);
        }
    }
    add_key(key, ROUNDS / 4, x);
}

static void turn_to(const wf_dropout_rows *d, int64_t number, page *p)
{
    const vec threshold = vec_of((real)(d->rate * 0x1p16));
    const vec kept = vec_of((real)(1 / (1 - d->rate)));
    const vec slope = vec_of((real)(d->rate * 0x1p-15));
    p->number = number;
    for (int lane = 0; lane < WF_DROPOUT_BLOCKS; lane += LANES) {
        words x[4];
        make_blocks(d->seed, d->site, d->step, number * WF_DROPOUT_BLOCKS + lane, x);
        UNROLL
        for (int half = 0; half < 8; half++) {
            const words bits = x[half / 2] >> half % 2 * 16 & 0xffff;
            const vec draws = __builtin_convertvector((signed_words)bits, vec);
            vec factors = vec_select(vec_less(draws, threshold), vec_of(0), kept);
            if (d->jitters)
                factors = vec_of(1) + (draws - vec_of((real)32767.5)) * slope;
            vec_store(p->factors + half * WF_DROPOUT_BLOCKS + lane, factors, LANES);
        }
    }
}

void WF_VARIANT(dropout)(const wf_dropout_rows *rows, void *y)
{
    const wf_dropout_rows d = *rows;
    page p = {.number = -1};
    for (int64_t row = 0; row < d.rows; row++) {
        for (int64_t done = 0; done < d.width;) {
            const int64_t position = d.first + row * d.pitch + done;
            const int64_t place = position % WF_DROPOUT_PAGE;
            const int64_t count = wf_min_i64(WF_DROPOUT_PAGE - place, d.width - done);
            if (p.number != position / WF_DROPOUT_PAGE)
                turn_to(&d, position / WF_DROPOUT_PAGE, &p);
            const real *x = (const real *)d.x + row * d.stride + done;
            real *out = (real *)y + row * d.stride + done;
            EACH_VECTOR(
                i, n, count,
                vec_store(out + i, vec_load(x + i, n) * vec_load(p.factors + place + i, n), n));
            done += count;
        }
    }
}

INLINE vec uniform_of(words bits)
{
    const vec whole = __builtin_convertvector((signed_words)(bits >> 1), vec);
    return vec_min((whole + (real)0.5) * (real)0x1p-31, vec_of((real)(1 - 0x1p-24)));
}

/* Box and Muller's transform. The angle spans half a turn, where Taylor series are short, and its
 * spare bit gives the other half. */
INLINE void store_normals(const words pair[2], real *y)
{
    static const double series[] = {
        1,
        1,
        -1.0 / 2,
        -1.0 / 6,
        1.0 / 24,
        1.0 / 120,
        -1.0 / 720,
        -1.0 / 5040,
        1.0 / 40320,
        1.0 / 362880,
        -1.0 / 3628800,
        -1.0 / 39916800,
        1.0 / 479001600,
        1.0 / 6227020800,
    }; /* of the cosine and the sine, in turns */
    enum { TERMS = WF_COUNT(series) / 2 };
    const vec radius = vec_sqrt(-2 * vec_log_positive(uniform_of(pair[0])));
    const vec angle = (uniform_of(pair[1]) - (real)0.5) * (real)M_PI;
    const vec side = 1 - __builtin_convertvector((signed_words)(pair[1] & 1) * 2, vec);
    vec_store(y, radius * side * vec_horner(angle * angle, series, TERMS, 2), LANES);
    vec_store(y + WF_DRAW_BLOCKS, radius * angle * vec_horner(angle * angle, series + 1, TERMS, 2),
              LANES);
}

static void draw_page(const wf_draw_run *d, int64_t number, real *y)
{
    words x[WF_DRAW_BLOCKS / LANES][4];
    UNROLL
    for (int i = 0; i < WF_DRAW_BLOCKS / LANES; i++)
        make_blocks(d->seed, d->site, d->step, number * WF_DRAW_BLOCKS + i * LANES, x[i]);
    for (int i = 0; i < WF_DRAW_BLOCKS / LANES; i++, y += LANES) {
        if (d->normal) {
            store_normals(x[i], y);
            store_normals(x[i] + 2, y + 2 * WF_DRAW_BLOCKS);
        } else {
            for (int word = 0; word < 4; word++)
                vec_store(y + word * WF_DRAW_BLOCKS, uniform_of(x[i][word]), LANES);
        }
    }
}

void WF_VARIANT(draw)(const wf_draw_run *draws, void *y)
{
    for (int64_t done = 0; done < draws->count;) {
        const int64_t place = (draws->first + done) % WF_DRAW_PAGE;
        const int64_t count = wf_min_i64(WF_DRAW_PAGE - place, draws->count - done);
        real *out = (real *)y + done;
        real whole[WF_DRAW_PAGE];
        draw_page(draws, (draws->first + done) / WF_DRAW_PAGE, count < WF_DRAW_PAGE ? whole : out);
        if (count < WF_DRAW_PAGE)
            memcpy(out, whole + place, (size_t)count * sizeof(real));
        done += count;
    }
}
