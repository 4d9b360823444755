/* Runs on tensors. The recipe keeps the data itself, so nothing is left to prepare. */
#include "src/data/tensors.h"
#include "src/models/content.h"

/* A larger batch than the data would only repeat examples. */
static bool suggest(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err)
{
    const int64_t count = data->kind->count(data, wf_tensors_form(data), WF_SPLIT_TRAIN);
    return count >= wf_config_integer(config, "batch_size") ||
           json_object_set_new(values, "batch_size", json_integer(count)) == 0 ||
           wf_fail(err, "out of memory");
}

static bool pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                 wf_bundle *tensors, wf_error *err)
{
    (void)recipe;
    (void)config;
    return wf_tensors_pack(data, tensors, err);
}

const wf_content wf_tensors_content = {"tensors", &(const wf_settings){"data"}, suggest,
                                       .pack = pack};
