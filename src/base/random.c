#include "src/base/random.h"

#include <Random123/philox.h>
#include <math.h>

#include "src/base/names.h"

uint64_t wf_random_site(const char *name)
{
    return wf_hash(name, strlen(name), 0);
}

wf_key wf_key_fold(wf_key key, uint64_t index)
{
    wf_random random = wf_random_start((wf_key){.seed = key.seed}, wf_random_site("fold"), index);
    return (wf_key){.seed = wf_random_bits(&random), .step = key.step};
}

wf_random wf_random_start(wf_key key, uint64_t site, uint64_t element)
{
    return (wf_random){.key = {key.seed, site}, .counter = {0, element, key.step, 0}};
}

static void next_block(wf_random *random)
{
    const uint64_t *c = random->counter;
    const philox4x64_ctr_t counter = {{c[0], c[1], c[2], c[3]}};
    const philox4x64_key_t key = {{random->key[0], random->key[1]}};
    const philox4x64_ctr_t block = philox4x64(counter, key);
    memcpy(random->block, block.v, sizeof random->block);
    random->counter[0]++;
    random->unused = 4;
}

uint64_t wf_random_bits(wf_random *random)
{
    if (random->unused == 0)
        next_block(random);
    return random->block[4 - random->unused--];
}

double wf_random_uniform(wf_random *random)
{
    return ((double)(wf_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

/* Box and Muller's transform. */
double wf_random_normal(wf_random *random)
{
    const double radius = sqrt(-2 * log(wf_random_uniform(random)));
    return radius * cos(2 * M_PI * wf_random_uniform(random));
}

/* Rejects the lowest words, which would favour small results. */
int64_t wf_random_below(wf_random *random, int64_t bound)
{
    const uint64_t range = (uint64_t)bound;
    const uint64_t lowest = (0 - range) % range;
    uint64_t bits = wf_random_bits(random);
    while (bits < lowest)
        bits = wf_random_bits(random);
    return (int64_t)(bits % range);
}
