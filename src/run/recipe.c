#include "src/run/recipe.h"

#include <stdlib.h>

#include "src/base/memory.h"

bool wf_recipe_set(char **field, const char *text, wf_error *err)
{
    char *copy = text ? wf_copy_string(text, err) : NULL;
    if (text && !copy)
        return false;
    free(*field);
    *field = copy;
    return true;
}

int64_t wf_recipe_step(const wf_recipe *recipe, const char *option)
{
    return json_integer_value(json_object_get(recipe->options, option));
}

bool wf_recipe_set_step(wf_recipe *recipe, const char *option, int64_t step, wf_error *err)
{
    if (!recipe->options)
        recipe->options = json_object();
    return json_object_set_new(recipe->options, option, json_integer(step)) == 0 ||
           wf_fail(err, "the run's options are damaged, or memory ran out");
}

wf_recipe_fields wf_fields_of(wf_recipe *recipe)
{
    return (wf_recipe_fields){
        {&recipe->kind, &recipe->model, &recipe->name, &recipe->mesh, &recipe->layout,
         &recipe->teamwork, &recipe->data, &recipe->data_digest, &recipe->version, &recipe->kernels,
         &recipe->source},
        {&recipe->config, &recipe->options, &recipe->graphs, &recipe->changes},
    };
}

void wf_recipe_clear(wf_recipe *recipe)
{
    const wf_recipe_fields fields = wf_fields_of(recipe);
    for (int i = 0; i < WF_COUNT(fields.strings); i++)
        free(*fields.strings[i]);
    for (int i = 0; i < WF_COUNT(fields.values); i++)
        json_decref(*fields.values[i]);
    wf_bundle_clear(&recipe->tensors);
    *recipe = (wf_recipe){0};
}
