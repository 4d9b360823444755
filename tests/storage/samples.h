/* A store with the first three of the small, real runs that formats/make.lua makes. */
#ifndef WF_TESTS_STORAGE_SAMPLES_H
#define WF_TESTS_STORAGE_SAMPLES_H

#include "tests/storage/fixture.h"

/* The ids of its runs. All are done, at SAMPLE_STEPS. */
enum { WORDS_RUN = 1, DRAWS_RUN, FRAMES_RUN, SAMPLE_RUNS = FRAMES_RUN };
enum { SAMPLE_STEPS = 4 };

/* A cmocka fixture that makes weft.db such a store. */
int restore_samples(void **state);
#define samples_test(test) cmocka_unit_test_setup(test, restore_samples)

/* Makes weft.db a copy of the file. */
void copy_store(const char *path);
int64_t store_size(void);
uint64_t store_hash(void);
void flip_bit(int64_t bit);
void assert_one_file(void);

#endif
