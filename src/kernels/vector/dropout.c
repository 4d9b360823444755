/* Dropout. Threefry needs only sums, rotations and exclusive ors, so a block runs in each lane. */
#include "src/kernels/vector/vector.h"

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

/* Turns counters into Threefry-4x32 blocks (Salmon et al. 2011). */
INLINE void encrypt(const wf_dropout_rows *d, words x[4])
{
    static const int rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                        {6, 20},  {17, 11}, {25, 10}, {18, 20}};
    uint32_t key[5] = {(uint32_t)d->seed, (uint32_t)(d->seed >> 32), (uint32_t)d->site,
                       (uint32_t)(d->site >> 32)};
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
    const uint64_t block = (uint64_t)number * WF_DROPOUT_BLOCKS;
    const vec threshold = vec_of((real)(d->rate * 0x1p16));
    const vec kept = vec_of((real)(1 / (1 - d->rate)));
    const vec slope = vec_of((real)(d->rate * 0x1p-15));
    const words lanes = (words) __builtin_convertvector(vec_lane_numbers(), signed_words);
    const words zero = {0};
    p->number = number;
    for (int lane = 0; lane < WF_DROPOUT_BLOCKS; lane += LANES) {
        words x[4] = {lanes + ((uint32_t)block + (uint32_t)lane), zero + (uint32_t)(block >> 32),
                      zero + (uint32_t)d->step, zero + (uint32_t)(d->step >> 32)};
        encrypt(d, x);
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
