/* Choosing one owner for each group of marked values, among the devices that would copy them. The
 * choice follows from a graph's marks and the sharding alone, so all its programs agree. */
#include <assert.h>
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/shard/lowering.h"

void wf_deal_evenly(wf_load *loads, int64_t count, double *totals, int bins)
{
    assert(bins > 0);
    for (int bin = 0; bin < bins; bin++)
        totals[bin] = 0;
    for (int64_t i = 0; i < count; i++)
        loads[i].bin = -1;
    for (int64_t dealt = 0; dealt < count; dealt++) {
        wf_load *next = NULL;
        for (wf_load *load = loads; load < loads + count; load++)
            if (load->bin < 0 && (!next || load->size > next->size))
                next = load;
        next->bin = 0;
        for (int bin = 1; bin < bins; bin++)
            if (totals[bin] < totals[next->bin])
                next->bin = bin;
        totals[next->bin] += next->size + 1; /* so that even what is empty fills a bin */
    }
}

static bool has_owner(const wf_sharding *sharding, wf_mark mark)
{
    return mark.kind == WF_MARK_OWNED || (mark.kind != WF_MARK_NONE && sharding->teamwork.owned);
}

static wf_ownership *find_group(const wf_lowering *l, const char *name)
{
    for (int64_t i = 0; i < l->owners.count; i++)
        if (wf_same(l->owners.items[i].mark.group, name))
            return &l->owners.items[i];
    return NULL;
}

static wf_axes copying_axes(const wf_sharding *sharding, const wf_value *x)
{
    wf_placement placement;
    wf_error illegal; /* Lowering reports that, if the program has the value. */
    wf_place_value(sharding, x, &placement, &illegal);
    wf_axes axes = 0;
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        if (placement.along[axis].spread == WF_REPLICATED && sharding->mesh.dims[axis].size > 1)
            axes |= 1U << axis;
    return axes;
}

/* The value with most work stands for its group. */
static bool note_value(wf_lowering *l, const wf_value *x)
{
    const wf_mark mark = wf_mark_of(x);
    if (!has_owner(l->sharding, mark) || x->shape.rank == 0)
        return true;
    const wf_ownership noted = {mark, copying_axes(l->sharding, x)};
    wf_ownership *group = find_group(l, mark.group);
    if (group && mark.work > group->mark.work)
        *group = noted;
    return group || wf_list_add(&l->owners, noted, l->err);
}

/* Those are balanced together that have the same devices to choose from, for the same sort of work.
 */
static bool is_in_pool(const wf_ownership *group, wf_axes axes, bool always)
{
    return group->axes == axes && (group->mark.kind == WF_MARK_OWNED) == always;
}

static void deal_pool(const wf_lowering *l, wf_axes axes, bool always, wf_load *loads)
{
    wf_ownership *groups = l->owners.items;
    int64_t count = 0;
    for (int64_t i = 0; i < l->owners.count; i++)
        if (is_in_pool(&groups[i], axes, always))
            loads[count++] = (wf_load){groups[i].mark.work};
    double totals[WF_MAX_DEVICES];
    wf_deal_evenly(loads, count, totals, wf_membership_of(l->sharding, 0, axes).size);
    for (int64_t i = 0; i < l->owners.count; i++)
        if (is_in_pool(&groups[i], axes, always))
            groups[i].member = loads++->bin;
}

bool wf_choose_owners(wf_lowering *l, const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (!note_value(l, wf_graph_node(g, id)->outputs))
            return false;
    if (l->owners.count == 0)
        return true;
    wf_load *loads = wf_alloc_array(l->owners.count, sizeof *loads, l->err);
    if (!loads)
        return false;
    for (wf_axes axes = 1; axes <= wf_all_axes(l->sharding); axes++) {
        deal_pool(l, axes, false, loads);
        deal_pool(l, axes, true, loads);
    }
    free(loads);
    return true;
}

static wf_axes give_to_owner(const wf_sharding *sharding, const wf_ownership *group,
                             wf_placement *placement)
{
    wf_axes owned = 0;
    int member = group->member;
    for (int axis = sharding->mesh.rank - 1; axis >= 0; axis--) {
        if (!wf_axes_has(group->axes, axis))
            continue;
        const int size = (int)sharding->mesh.dims[axis].size;
        if (placement->along[axis].spread == WF_REPLICATED) {
            placement->along[axis] = wf_share_of_owner(member % size);
            owned |= 1U << axis;
        }
        member /= size;
    }
    return owned;
}

wf_axes wf_follow_mark(const wf_lowering *l, const wf_value *x, wf_placement *placement)
{
    const wf_mark mark = wf_mark_of(x);
    if (!has_owner(l->sharding, mark))
        return mark.kind == WF_MARK_SHARED ? wf_share_out(l->sharding, &x->shape, placement) : 0;
    const wf_ownership *group = x->shape.rank > 0 ? find_group(l, mark.group) : NULL;
    return group ? give_to_owner(l->sharding, group, placement) : 0;
}
