/* The tests of the topic kfac, which are in several files. */
#ifndef WF_TESTS_REFERENCE_KFAC_CASES_H
#define WF_TESTS_REFERENCE_KFAC_CASES_H

void blocks_match_whole_and_split(void **state);
void repeated_uses_match_in_every_form(void **state);
void whole_runs_match_on_split_layouts_and_in_parts(void **state);

#endif
