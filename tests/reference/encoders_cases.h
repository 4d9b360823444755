/* The tests of the topic encoders, which are in several files. */
#ifndef WF_TESTS_REFERENCE_ENCODERS_CASES_H
#define WF_TESTS_REFERENCE_ENCODERS_CASES_H

/* encoders_effects.c */
void the_effects_have_cases(void **state);

#endif
