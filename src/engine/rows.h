/* Ragged rows move between the members that have their tokens (sources) and the one that has their
 * expert (its holder). A source keeps its rows in the order of their experts, and a holder keeps
 * each expert's rows in the order of their sources.
 *
 * Between ranks this takes two trips: first each source says how many rows it has for each expert,
 * and then just those rows travel. */
#ifndef WF_ENGINE_ROWS_H
#define WF_ENGINE_ROWS_H

#include "src/engine/post.h"

/* Or else they come back. */
bool wf_rows_go_to_experts(const wf_step *step);
/* What a station sends on the first trip. */
int64_t wf_row_count_bytes(const wf_collective *c);
/* The part of wf_post_new for such a step. */
bool wf_plan_rows(wf_post *post, const wf_collective *c, wf_arena *arena, wf_error *err);

#endif
