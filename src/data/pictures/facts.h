/* What is known of a set of pictures apart from its frames, as JSON. */
#ifndef WF_DATA_PICTURES_FACTS_H
#define WF_DATA_PICTURES_FACTS_H

#include <jansson.h>

#include "src/data/pictures/set.h"

/* A new list of the names of its classes. Bytes that are not UTF-8 become question marks. */
json_t *wf_pictures_class_names(const wf_picture_set *set);
/* A new object, or NULL without memory: "content", "fps", "fields", "classes", and "source", which
 * has the set's digest and the trim. */
json_t *wf_pictures_facts(const wf_picture_set *set, const wf_trim *trim);
/* Sets the rate, fields and classes. Fails if the set is of the other content. */
bool wf_pictures_read_facts(wf_picture_set *set, const json_t *facts, wf_error *err);
/* The members of "source". */
bool wf_facts_source(const json_t *facts, uint64_t *digest, wf_trim *trim, wf_error *err);

#endif
