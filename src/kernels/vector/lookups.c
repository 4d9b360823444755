/* Looking up single numbers by id, and adding them back. Data that is sorted by group has runs of
 * equal ids, which are done a block at a time: adding to one entry again and again would stall. */
#include "src/kernels/vector/vector.h"

enum { BLOCK = LANES > 8 ? LANES : 8, FEW = 4 };

INLINE uint64_t pair_at(const int32_t *ids)
{
    uint64_t pair;
    memcpy(&pair, ids, sizeof pair);
    return pair;
}

/* Whether `count` ids, an even number, are all the same. */
INLINE bool is_run(const int32_t *ids, int count)
{
    uint64_t differences = (uint32_t)(ids[0] ^ ids[1]);
    UNROLL
    for (int i = 2; i < count; i += 2)
        differences |= pair_at(ids + i) ^ pair_at(ids);
    return differences == 0;
}

INLINE bool is_outside(int32_t id, int64_t entries)
{
    return (uint64_t)(int64_t)id >= (uint64_t)entries;
}

static bool look_up(int64_t count, const int32_t *ids, int64_t entries, const void *table, void *x)
{
    const real *from = table;
    real *to = x;
    int64_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK) {
        if (is_run(ids + i, BLOCK) && !is_outside(ids[i], entries)) {
            const vec entry = vec_of(from[ids[i]]);
            UNROLL
            for (int j = 0; j < BLOCK; j += LANES)
                vec_store(to + i + j, entry, LANES);
            continue;
        }
        UNROLL
        for (int j = 0; j < BLOCK; j++) {
            if (is_outside(ids[i + j], entries))
                return false;
            to[i + j] = from[ids[i + j]];
        }
    }
    for (; i < count && !is_outside(ids[i], entries); i++)
        to[i] = from[ids[i]];
    return i == count;
}

INLINE vec block_sum(const real *x)
{
    vec sum = vec_load(x, LANES);
    UNROLL
    for (int j = LANES; j < BLOCK; j += LANES)
        sum += vec_load(x + j, LANES);
    return sum;
}

/* Adds the run of equal ids that starts at `first` to its entry, and returns where it ends. */
INLINE int64_t add_run(int64_t count, const int32_t *ids, int64_t first, real *to, const real *from)
{
    const int32_t id = ids[first];
    int64_t i = first;
    vec sums = vec_of(0);
    for (; i + BLOCK <= count && ids[i] == id && is_run(ids + i, BLOCK); i += BLOCK)
        sums += block_sum(from + i);
    real rest = to[id];
    if (i + FEW <= count && ids[i] == id && is_run(ids + i, FEW)) {
        rest += (from[i] + from[i + 1]) + (from[i + 2] + from[i + 3]);
        i += FEW;
    }
    for (; i < count && ids[i] == id; i++)
        rest += from[i];
    real blocks = sums[0];
    UNROLL
    for (int j = 1; j < LANES; j++)
        blocks += sums[j];
    to[id] = rest + blocks;
    return i;
}

static bool scatter(int64_t count, const int32_t *ids, int64_t entries, void *table, const void *x)
{
    const real *from = x;
    real *to = table;
    int64_t i = 0;
    while (i + FEW <= count) {
        const int32_t id = ids[i];
        if (is_run(ids + i, FEW) && !is_outside(id, entries)) {
            i = add_run(count, ids, i, to, from);
            continue;
        }
        UNROLL
        for (int j = 0; j < FEW; j++) {
            if (is_outside(ids[i + j], entries))
                return false;
            to[ids[i + j]] += from[i + j];
        }
        i += FEW;
    }
    for (; i < count && !is_outside(ids[i], entries); i++)
        to[ids[i]] += from[i];
    return i == count;
}

void WF_VARIANT(fill_lookups)(wf_kernels *table)
{
    table->look_up = look_up;
    table->scatter = scatter;
}
