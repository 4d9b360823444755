/* A wf_teamwork in words. */
#ifndef WF_RUN_TEAMWORK_H
#define WF_RUN_TEAMWORK_H

#include "src/run/arrangement.h"

/* Each is in the order of its enum or bool, and ends in NULL. */
extern const char *const wf_all_reduce_names[];
extern const char *const wf_message_names[];
extern const char *const wf_update_names[];

/* Changes what the options all_reduce, packs, messages and updates name. */
bool wf_teamwork_read(const wf_arrangement *asked, wf_teamwork *teamwork, wf_error *err);

/* What differs from {0}, as those options: "strategy=mirrored,packs=4". */
wf_phrase wf_teamwork_text(const wf_teamwork *teamwork);
/* Reads that back. NULL is the same as "". */
bool wf_teamwork_parse(const char *text, wf_teamwork *teamwork, wf_error *err);

/* Reads an option that is a whole number from `least` to `most`. NULL leaves `count` alone. */
bool wf_read_count(const char *option, const char *text, int least, int most, int *count,
                   wf_error *err);

#endif
