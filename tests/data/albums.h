/* Files and data sets for the tests of clips and images. */
#ifndef WF_TESTS_DATA_ALBUMS_H
#define WF_TESTS_DATA_ALBUMS_H

#include "src/data/pictures/set.h"
#include "tests/data/corpora.h"

/* A PNG that is all of one value. Makes the folders that it is in. */
void write_flat_png(const char *name, wf_frames size, int value);
/* Loads the data, or fails the test. Gives its warnings, a line each. */
wf_error load_pictures(wf_dataset *data, const wf_picture_use *use);
/* What wf_dataset_describe says of a source; or, if it fails, why. */
wf_error description_of(const char *source, const char *content);

#endif
