/* Counter-based random numbers (Philox 4x64-10). A draw is a pure function of the seed, the step,
 * a site name and the element's logical position, so no split of the work can change it. */
#ifndef WF_BASE_RANDOM_H
#define WF_BASE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t seed;
    uint64_t step;
} wf_key;

/* The draws of one element at one site. It is a plain value and needs no cleanup. */
typedef struct {
    uint64_t key[2];
    uint64_t counter[4];
    uint64_t block[4];
    int unused; /* words of `block` not yet handed out */
} wf_random;

/* The number that stands for a site, such as "layer0/dropout". */
uint64_t wf_random_site(const char *name);
/* A key for the `index`th independent part of the work under `key`: a chain, a turn of a scan. */
wf_key wf_key_fold(wf_key key, uint64_t index);

wf_random wf_random_start(wf_key key, uint64_t site, uint64_t element);
uint64_t wf_random_bits(wf_random *random);
/* In (0, 1): never an end. */
double wf_random_uniform(wf_random *random);
double wf_random_normal(wf_random *random);
/* In [0, bound), for bound > 0. */
int64_t wf_random_below(wf_random *random, int64_t bound);

#endif
