/* XLNet's examples, made of running text.
 *
 * An example has two parts: `reused` tokens, and then A <sep> B <sep> <cls>, where A goes on from
 * them and B goes on from A or, half of the time, comes from elsewhere. In training each row of a
 * step walks the text from a place of its own, `reused` tokens a step, so its first parts join up.
 * Held-out examples are read forwards, and each stands alone. All fields are int32:
 *
 *     tokens, segments  [length]
 *     order             [length]  a position sees those of a lower order, and those of the same
 *                                 that are no targets
 *     picks             [pick]    the positions of the targets, rising
 *     counted           [pick]    0 for a pick that is left over
 *     earlier           [memory]  the tokens before the example
 *     reversed          []        1 if the row reads backwards
 *     share             []        which of its step's batches it is in, from 0 */
#ifndef WF_DATA_PERMUTATIONS_H
#define WF_DATA_PERMUTATIONS_H

#include "src/data/dataset.h"
#include "src/data/vocab.h"

enum { WF_LONGEST_PERMUTATION = 8192 };

typedef struct {
    int64_t length;
    int64_t reused;
    int64_t memory;
    int64_t block;   /* positions are shuffled within blocks of this size */
    int64_t targets; /* in both parts together */
    double context;  /* tokens that are skipped for each word that is marked */
    int64_t rows;    /* of a batch */
    int64_t batches; /* of a step */
    bool both_ways;  /* the second half of a batch reads the first half's text backwards */
} wf_permutation_spec;

/* Fails unless the sizes fit together. It calls them by the names of their settings. */
bool wf_permutation_check(const wf_permutation_spec *spec, wf_error *err);
/* Makes running text that is encoded with `vocab` give these examples. Call it once. */
bool wf_dataset_permute(wf_dataset *data, const wf_vocab *vocab, const wf_permutation_spec *spec,
                        wf_error *err);

typedef enum { WF_ROLE_ORDINARY, WF_ROLE_TARGET, WF_ROLE_SEPARATOR } wf_token_role;

/* The order of one part, from 0 to `count`, given its wf_token_roles and a shuffle of a block. */
void wf_permutation_order(const uint8_t *roles, int64_t count, const int32_t *shuffle,
                          int64_t block, int32_t *order);

#endif
