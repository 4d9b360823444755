/* A program in the making, for the files of this folder. Functions that fail return NULL or false
 * with the lowering's error set. Those that take a buffer accept NULL, and then fail too. */
#ifndef WF_SHARD_LOWERING_H
#define WF_SHARD_LOWERING_H

#include "src/graph/build.h"
#include "src/shard/program.h"

/* A group of marked values, and its owner among the devices along some axes. */
typedef struct {
    wf_mark mark;
    wf_axes axes;
    int member;
} wf_ownership;

typedef struct {
    wf_program *program;
    const wf_sharding *sharding;
    wf_error *err;
    wf_request request;   /* in the program's own graph */
    const int *uses;      /* by value */
    wf_buffer **versions; /* by value; the first is as its node made it */
    wf_steps setup;       /* these go before the program's steps, */
    wf_steps updates;     /* and these, which write variables, after the guard */
    WF_LIST(wf_ownership) owners;
    bool packing; /* a gradient is being summed, and the teamwork asks for packs */
} wf_lowering;

/* buffers.c */

void *wf_lowering_alloc(wf_lowering *l, int64_t count, size_t size);
/* A buffer that no search for a version of its value will find. */
wf_buffer *wf_add_buffer(wf_lowering *l, wf_buffer_kind kind, const wf_value *x,
                         const wf_placement *placement);
/* One that it will. */
wf_buffer *wf_add_version(wf_lowering *l, wf_buffer_kind kind, const wf_value *x,
                          const wf_placement *placement);
/* A version of `x` that is the bytes of `source`. */
wf_buffer *wf_add_alias(wf_lowering *l, const wf_value *x, const wf_placement *placement,
                        const wf_buffer *source);

/* A step whose operands the caller then sets. On failure it has no arrays. */
wf_step wf_new_step(wf_lowering *l, wf_step_kind kind, int in_count, int out_count);
/* Gives a collective another pair of operands. */
bool wf_extend_step(wf_lowering *l, wf_step *step, const wf_buffer *from, const wf_buffer *to);
/* Adds it to the program, or to the setup if it gives the same in every call. */
bool wf_emit(wf_lowering *l, const wf_step *step);
bool wf_goes_in_pack(const wf_lowering *l, wf_step_kind kind);
/* Emits a step from one buffer to another, and returns the second. */
const wf_buffer *wf_emit_move(wf_lowering *l, wf_step_kind kind, wf_axes axes,
                              const wf_buffer *from, const wf_buffer *to);

/* chains.c */

/* Reorders the finished program's steps, up to its guard, to make chains as long as they can be. */
bool wf_form_chains(wf_lowering *l);

/* convert.c */

/* The value in a placement. This is the only source of collectives. A target may be partial only
 * where the value's first version is. */
const wf_buffer *wf_convert(wf_lowering *l, const wf_value *x, const wf_placement *target);

/* joining.c */

/* Reorders the finished steps, so that small all-reduces wait for each other and become one. */
bool wf_join_all_reduces(wf_lowering *l);

/* nodes.c */

bool wf_lower_node(wf_lowering *l, const wf_node *node);

/* owners.c */

typedef struct {
    double size;
    int bin;
} wf_load;

/* Puts each load, the largest first, in the bin that then has least. `totals` is by bin. */
void wf_deal_evenly(wf_load *loads, int64_t count, double *totals, int bins);
/* Fills in the lowering's owners from all the marks of a graph, even those that it will not meet.
 */
bool wf_choose_owners(wf_lowering *l, const wf_graph *g);
/* Changes where the layout puts a value as its mark asks, and returns the axes that it changed. */
wf_axes wf_follow_mark(const wf_lowering *l, const wf_value *x, wf_placement *placement);

/* packs.c */

/* Cuts the finished steps that have a `pack` into the packs, and numbers those. */
bool wf_pack_gradients(wf_lowering *l);

/* remake.c */

/* Repeats cheap steps of the finished program, where that frees their results at its fullest. */
bool wf_remake_cheap_values(wf_lowering *l);

/* results.c */

/* Whether a kernel's outputs are nothing but the new values of its own first inputs, so that it
 * can run after the guard, on those variables' memory where it reads that. Its inputs are set. */
bool wf_updates_in_place(const wf_lowering *l, const wf_step *step, const wf_division *division);
/* Writes a variable that has just been lowered, if the request asks for that. */
bool wf_lower_early_write(wf_lowering *l, const wf_node *node);
/* The outputs, the guard and the writes. */
bool wf_lower_results(wf_lowering *l);

/* sharing.c */

/* Cuts a placement into stripes along the axes where it is replicated, as far as the shape has
 * dimensions for them, and returns those axes. All programs make the same choice. */
wf_axes wf_share_out(const wf_sharding *sharding, const wf_shape *shape, wf_placement *placement);
/* Divides a node's work along idle axes as its inputs are shared out or owned, and returns those
 * axes. It leaves those along which `lazy` says that terms pass through the node. */
wf_axes wf_share_work(const wf_lowering *l, const wf_node *node, const wf_placement *lazy,
                      wf_division *division);

/* warnings.c */

bool wf_find_warnings(wf_program *program, wf_error *err);

#endif
