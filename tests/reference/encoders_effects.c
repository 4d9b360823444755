/* The effect estimators. */
#include "tests/reference/encoders_cases.h"
#include "tests/reference/graph_cases.h"

void the_effects_have_cases(void **state)
{
    (void)state;
    json_t *file = reference_read("encoders/effects.json");
    assert_true(json_array_size(json_object_get(file, "cases")) > 0);
    json_decref(file);
}
