/* Reducing the terms of a group's members in a stated order, so that the bits never depend on
 * timing. */
#ifndef WF_ENGINE_SUMS_H
#define WF_ENGINE_SUMS_H

#include "src/engine/box.h"
#include "src/engine/party.h"

/* One of the things that are reduced: a parcel, or else the terms of some members of this rank,
 * which are first reduced by a tree of their own. */
typedef struct {
    const void *parcel; /* an array of just the box */
    wf_span members;
    int places;   /* that it takes in the list, which is more than 1 if it stands for a subtree */
    bool rounded; /* the parcel is bfloat16; the members' total is rounded to that */
} wf_addend;

typedef enum {
    /* A binary tree whose left part has the largest power of two of the places that is not all. */
    WF_ORDER_TREE,
    /* Inward from both ends to place count / 2, which adds the later side first. Each addend
     * is one member, and what it passes on is rounded if it is marked so. */
    WF_ORDER_RING,
} wf_order;

typedef enum {
    WF_TOTAL_EXACT,
    WF_TOTAL_ROUNDED, /* float32 that bfloat16 can hold */
    WF_TOTAL_NARROW,  /* bfloat16 itself */
} wf_total_form;

typedef struct {
    wf_dtype dtype;
    wf_map_id join;           /* WF_MAP_ADD or WF_MAP_MAXIMUM */
    const void *const *terms; /* by member, for those that an addend names */
    const wf_box *held;       /* what each of those is an array of */
    const wf_addend *addends; /* by place */
    int places;
    wf_order order;
    wf_total_form form;
} wf_summation;

/* Writes the totals of a box as an array of just that box. It may lie over one member's terms. */
void wf_reduce_box(const wf_summation *r, const wf_box *box, void *totals);

#endif
