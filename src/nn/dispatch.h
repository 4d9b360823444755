/* Moving tokens to where they are worked on, and back. These follow the rules of graph.h, and all
 * move rows by index. */
#ifndef WF_NN_DISPATCH_H
#define WF_NN_DISPATCH_H

#include "src/graph/build.h"

/* The experts, as tokens see them. It is never split, so a layout may put the batch and the experts
 * on one mesh axis. */
#define WF_CHOICE "choice"
/* A token's choices. */
#define WF_PICK "k"

/* Sparse dispatch, with no capacity: use wf_dispatch, wf_dispatch_gates and wf_combine on
 * `routing`. It is also the distributed dispatch: where the layout splits tokens and experts, an
 * expert gets the rows of the first device, then those of the second, and so on. */
typedef struct {
    wf_dim experts;
    wf_value *gates; /* [tokens..., k] */
    wf_routing routing;
} wf_choices;

/* `ids` where `mask` is 1 or absent, and -1 elsewhere. */
wf_value *wf_nn_mask_ids(wf_graph *g, wf_value *ids, wf_value *mask);
/* From ids and gates [tokens..., k]. The rows are named "name/rows", and `room` is wf_route's. */
wf_choices wf_nn_choose(wf_graph *g, const char *name, wf_value *ids, wf_value *gates,
                        wf_dim experts, double room);
/* From gates [tokens..., choice]: a token goes wherever its gate is above 0. */
wf_choices wf_nn_choose_positive(wf_graph *g, const char *name, wf_value *gates,
                                 const char *experts);

/* Dropout on [rows, units]. A row's place depends on the layout, so the draws are made for tokens:
 * all the rows of one token lose the same units. */
wf_value *wf_nn_dropout_rows(wf_graph *g, const char *name, wf_value *rows,
                             const wf_routing *routing, wf_dim units, double rate);

/* Padding removal. `real` [tokens...] is 1 for a token and 0 for padding. Between the two calls a
 * value is [rows, features...], and only real tokens cost anything. Padding comes back as zeros. */
wf_routing wf_nn_pad_remover(wf_graph *g, const char *name, wf_value *real);
wf_value *wf_nn_remove_padding(wf_graph *g, const wf_routing *remover, wf_value *x);
wf_value *wf_nn_restore_padding(wf_graph *g, const wf_routing *remover, wf_value *rows);

/* Truncating dispatch: each expert takes the first requests of each sequence, into fixed slots.
 * Its rows stay in their sequence and in order, so an expert can attend over them. */
typedef struct {
    const char *length;
    wf_shape tokens;     /* [batch..., length] */
    wf_value *accepted;  /* [batch..., length, choice], 0 or 1 */
    wf_value *positions; /* int32 [batch..., choice, slots]: whose each slot is; 0 if it is empty */
    wf_value *filled;    /* [batch..., choice, slots], 0 or 1 */
} wf_truncation;

/* `requests` is [batch..., length, choice], above 0 for a request. */
wf_truncation wf_nn_truncate(wf_graph *g, wf_value *requests, const char *length, wf_dim slots);
/* [batch..., length, features...] to [batch..., choice, slots, features...], zeros if empty. */
wf_value *wf_nn_fill_slots(wf_graph *g, const wf_truncation *t, wf_value *x);
/* The way back: each token gets the sum of its slots. */
wf_value *wf_nn_empty_slots(wf_graph *g, const wf_truncation *t, wf_value *slots);

/* Per-sequence maps: rows of several sequences, one after another, as a padded batch. */
typedef struct {
    wf_shape rows;
    wf_shape batch;  /* [sequences, length] */
    wf_value *cells; /* int32 [rows]: where each is in the batch */
    wf_value *real;  /* [sequences, length]: 1 where there is a row */
} wf_sequences;

/* `ids` [rows] gives each row's sequence. A call fails if they decrease, or if a sequence is longer
 * than `length`. An id that is missing leaves a sequence of padding. */
wf_sequences wf_nn_sequences(wf_graph *g, wf_value *ids, wf_dim sequences, wf_dim length);
/* [rows, features...] to [sequences, length, features...], and back. Between the two, one function
 * is applied to all the sequences at once. */
wf_value *wf_nn_split_sequences(wf_graph *g, const wf_sequences *s, wf_value *rows);
wf_value *wf_nn_join_sequences(wf_graph *g, const wf_sequences *s, wf_value *batch);

#endif
