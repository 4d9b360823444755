/* Reading the cases of the topic `joint`, and its tests: one for each reference file. */
#ifndef WF_TESTS_REFERENCE_JOINT_CASES_H
#define WF_TESTS_REFERENCE_JOINT_CASES_H

#include "tests/prob/models.h"

typedef struct {
    double rel;
    double abs;
} tolerance;

/* A member that is missing fails the test. */
const json_t *member(const json_t *object, const char *key);
double number(const json_t *object, const char *key);
bool is_kind(const json_t *c, const char *kind);
tolerance tolerance_of(const json_t *object);
/* Runs each case of a file, and says how many of them `check` could take. */
void run_cases(const char *path, bool (*check)(const json_t *c, const json_t *tolerances));

void sharded_joints_match_on_one_to_four_devices(void **state);
void densities_and_gradients_of_the_families_match(void **state);
void convergence_diagnostics_match(void **state);

#endif
