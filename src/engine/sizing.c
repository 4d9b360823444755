/* The search for a mesh under a layout that is given, and the limit on memory of both searches. */
#include "src/engine/search.h"

int64_t wf_search_limit(const wf_search *search, int devices)
{
    if (search->memory_limit > 0)
        return search->memory_limit;
    return search->machine->memory / wf_machine_devices_in_rank(search->machine, devices);
}

bool wf_search_lacks(const wf_search *search, const wf_choice *leanest, wf_error *err)
{
    const bool given = search->memory_limit > 0;
    const int64_t limit = wf_search_limit(search, wf_device_count(&leanest->sharding));
    return wf_fail(err,
                   "no layout fits in %s a device%s; the least found is %s, with the mesh %s and "
                   "the layout %s; %s, or make the batch or the model smaller",
                   wf_format_bytes(limit).text, given ? "" : ", which is its share of the machine",
                   wf_format_bytes(leanest->estimate.memory).text,
                   wf_mesh_phrase(&leanest->sharding).text,
                   wf_layout_phrase(&leanest->sharding).text,
                   given ? "raise the limit, use more devices" : "use more ranks");
}

/* Gives the mesh the axes that the layout names, each of one device. */
static bool name_axes(wf_sharding *sharding, wf_error *err)
{
    wf_shape *mesh = &sharding->mesh;
    mesh->rank = 0;
    for (const wf_rule *rule = sharding->rules; rule < sharding->rules + sharding->rule_count;
         rule++) {
        if (wf_shape_find(mesh, rule->axis) >= 0)
            continue;
        if (mesh->rank == 2)
            return wf_fail_as(err, WF_BAD_USAGE,
                              "the layout has three axes or more, but the search sizes only one or "
                              "two; give the mesh in full, such as \"%s:2;%s:2;%s:2\"",
                              mesh->dims[0].name, mesh->dims[1].name, rule->axis);
        mesh->dims[mesh->rank++] = (wf_dim){rule->axis, 1};
    }
    return mesh->rank > 0 || wf_fail_as(err, WF_BAD_USAGE,
                                        "the layout is empty, so it would leave the devices idle; "
                                        "give the layout auto, or none");
}

/* What a parser would have refused, had it known the axes. */
static bool check_rules(const wf_sharding *sharding, wf_error *err)
{
    return wf_sharding_parse(&(wf_sharding){0}, wf_mesh_phrase(sharding).text,
                             wf_layout_phrase(sharding).text, err);
}

bool wf_search_sizes(const wf_search *search, wf_ranking *ranking, wf_error *err)
{
    wf_choice choice = {search->given};
    wf_choice leanest = {.estimate.memory = INT64_MAX};
    wf_dim *axes = choice.sharding.mesh.dims;
    *ranking = (wf_ranking){0};
    if (!name_axes(&choice.sharding, err) || !check_rules(&choice.sharding, err))
        return false;
    for (int first = search->devices;
         first >= (choice.sharding.mesh.rank == 2 ? 1 : search->devices); first--) {
        if (search->devices % first != 0)
            continue;
        axes[0].size = first;
        axes[1].size = search->devices / first;
        if (!wf_work_estimate(search->work, &choice.sharding, search->machine, &choice.estimate,
                              err))
            return false;
        ranking->judged = ++ranking->lowered;
        leanest = choice.estimate.memory < leanest.estimate.memory ? choice : leanest;
        if (choice.estimate.memory <= wf_search_limit(search, search->devices))
            wf_ranking_add(ranking, &choice);
        else
            ranking->too_large++;
    }
    return ranking->count > 0 || wf_search_lacks(search, &leanest, err);
}
