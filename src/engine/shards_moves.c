/* Collectives by hand. Each only says how its value lies before and after. */
#include <inttypes.h>

#include "src/engine/engine.h"
#include "src/engine/rounds.h"
#include "src/engine/shards.h"
#include "src/graph/build.h"

/* A value's way from one placement to another. */
typedef struct {
    const wf_shards *from;
    wf_shape whole;
    wf_placement arrival;
    wf_placement departure;
    bool negated; /* on the way, which turns a maximum into a minimum */
    wf_shards *to;
    const wf_executable *executable;
} journey;

static void copy_elements(const journey *j, const wf_view *slice, void *to, const void *from)
{
    memcpy(to, from, (size_t)wf_view_bytes(slice));
    for (int64_t i = 0; j->negated && i < wf_shape_count(&slice->shape); i++)
        wf_element_set(slice->dtype, to, i, -wf_element_get(slice->dtype, to, i));
}

static bool travel(wf_device *device, void *context, wf_error *err)
{
    const journey *j = context;
    const int index = wf_device_index(device);
    const wf_view *in = wf_device_input(device, j->executable, 0);
    copy_elements(j, in, in->data, wf_tensor_data(j->from->parts[index]));
    if (!wf_device_attempt(device, j->executable, (wf_key){0}, err))
        return false;
    const wf_view *out = wf_device_output(device, j->executable, 0);
    wf_tensor *part = wf_shards_new_part(out, j->from->parts[index], err);
    if (part)
        copy_elements(j, out, wf_tensor_edit(part), out->data);
    j->to->parts[index] = part;
    return part != NULL;
}

/* A program has no collective for a group of one. */
static wf_placement for_program(const wf_shape *mesh, wf_placement placement)
{
    for (int axis = 0; axis < mesh->rank; axis++)
        if (mesh->dims[axis].size == 1)
            placement.along[axis] = (wf_share){0};
    return placement;
}

static const wf_executable *load(wf_engine *engine, const journey *j, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    if (!g)
        return NULL;
    wf_value *x = wf_input(g, "shards", wf_tensor_dtype(j->from->parts[0]), &j->whole);
    const wf_placement arrival = for_program(&j->from->sharding.mesh, j->arrival);
    const wf_placement departure = for_program(&j->from->sharding.mesh, j->departure);
    const wf_request request = {
        .graph = g, .outputs = &x, .output_count = 1, .arrival = &arrival, .departure = &departure};
    const wf_executable *executable = wf_engine_load(engine, &request, err);
    wf_graph_free(g);
    return executable;
}

static bool start_result(wf_shards *to, const wf_shards *from, const char *name, wf_axes axes,
                         wf_error *err)
{
    to->made_by = name;
    to->along = axes;
    to->sent = wf_alloc_array(wf_device_count(&from->sharding), sizeof *to->sent, err);
    return to->sent && wf_shards_init(to, &from->sharding, err);
}

static bool go(journey *j, const wf_shards_move *move, const char *name, wf_error *err)
{
    const wf_sharding sharding = {.mesh = j->from->sharding.mesh, .teamwork = move->teamwork};
    if (!start_result(j->to, j->from, name, move->axes, err))
        return false;
    j->to->placement = j->departure;
    for (int d = 0; d < j->whole.rank; d++) {
        const int axis = wf_placement_axis(&j->departure, j->whole.dims[d].name);
        if (axis >= 0)
            j->to->striped[axis] = j->whole.dims[d];
    }
    wf_engine *engine = wf_engine_new(&sharding, 1, err);
    j->executable = engine ? load(engine, j, err) : NULL;
    const bool ok = j->executable && wf_engine_run(engine, travel, j, err);
    for (int device = 0; ok && device < wf_device_count(&sharding); device++)
        j->to->sent[device] = wf_engine_traffic(engine, device).within_bytes;
    wf_engine_free(engine);
    return ok;
}

/* The start of a journey that goes nowhere yet. */
static bool begin(journey *j, wf_shards *to, const wf_shards *from, wf_error *err)
{
    *j =
        (journey){.from = from, .arrival = from->placement, .departure = from->placement, .to = to};
    return wf_shards_whole(from, &j->whole, err);
}

static const wf_dim *axis_at(const journey *j, int axis)
{
    return &j->from->sharding.mesh.dims[axis];
}

static int only_axis(const wf_shards *s, const wf_shards_move *move, wf_error *err)
{
    for (int axis = 0; axis < s->sharding.mesh.rank; axis++)
        if (move->axes == 1U << axis)
            return axis;
    wf_error_set(err, WF_FAILED, "this takes one mesh axis; call it once for each");
    return -1;
}

static bool require_reals(const journey *j, wf_error *err)
{
    const wf_dtype dtype = wf_tensor_dtype(j->from->parts[0]);
    return wf_dtype_is_real(dtype) ||
           wf_fail(err, "only real numbers are reduced, and these are %s; map x:float64() first",
                   wf_dtype_name(dtype));
}

/* Says that an axis has terms. Stripes serve as such if they are all of one size. */
static bool take_terms(journey *j, int axis, wf_spread spread, wf_error *err)
{
    const wf_dim dim = j->from->striped[axis];
    if (dim.name) {
        const int64_t size = wf_shape_size(wf_tensor_shape(j->from->parts[0]), dim.name);
        for (int device = 0; device < wf_device_count(&j->from->sharding); device++)
            if (wf_shape_size(wf_tensor_shape(j->from->parts[device]), dim.name) != size)
                return wf_fail(err,
                               "the stripes of '%s' along '%s' differ in size, so they cannot be "
                               "combined; reduce over '%s' on each device first",
                               dim.name, axis_at(j, axis)->name, dim.name);
        j->whole.dims[wf_shape_find(&j->whole, dim.name)] = (wf_dim){dim.name, size};
    }
    j->arrival.along[axis] = (wf_share){spread, axis_at(j, axis)->name};
    j->departure.along[axis] = (wf_share){0};
    return require_reals(j, err);
}

static bool check_rounding(const journey *j, const wf_shards_move *move, wf_error *err)
{
    const wf_dtype dtype = wf_tensor_dtype(j->from->parts[0]);
    const int64_t count = wf_shape_count(&j->whole);
    if (!move->teamwork.bfloat16 ||
        (move->reduction == WF_REDUCE_SUM && dtype == WF_FLOAT32 && count > WF_MOST_EXACT_ELEMENTS))
        return true;
    return wf_fail(err,
                   "messages = \"bfloat16\" would have no effect on %s %s: only sums of more than "
                   "%d float32 elements are rounded",
                   wf_shape_text(&j->whole).text, wf_dtype_name(dtype), WF_MOST_EXACT_ELEMENTS);
}

static bool require_unsplit(const journey *j, const char *dim, wf_error *err)
{
    const int axis = wf_placement_axis(&j->arrival, dim);
    if (axis >= 0)
        return wf_fail(err,
                       "'%s' is split along '%s' already; name another dimension, or "
                       "all_gather it first",
                       dim, axis_at(j, axis)->name);
    return wf_shape_require(&j->whole, dim, err) >= 0;
}

/* Says that an axis has stripes: those that it is known to have, or else the parts' `dim`. */
static bool take_stripes(journey *j, int axis, const char *dim, wf_error *err)
{
    const wf_share have = j->arrival.along[axis];
    const wf_dim *along = axis_at(j, axis);
    if (have.spread == WF_HALO)
        return wf_fail(err, "'%s' has a halo along '%s', where plain stripes are needed", have.dim,
                       along->name);
    if (have.spread == WF_SPLIT)
        return !dim || wf_same(dim, have.dim) ||
               wf_fail(err, "'%s' splits '%s', not '%s'", along->name, have.dim, dim);
    if (!dim)
        return wf_fail(err, "'%s' splits no dimension of %s", along->name,
                       wf_shape_text(&j->whole).text);
    if (!require_unsplit(j, dim, err))
        return false;
    j->whole.dims[wf_shape_find(&j->whole, dim)] =
        (wf_dim){dim, wf_shape_size(&j->whole, dim) * along->size};
    j->arrival.along[axis] = (wf_share){WF_SPLIT, dim};
    return true;
}

static bool take_joined(journey *j, int axis, const char *dim, wf_error *err)
{
    if (take_stripes(j, axis, dim, err))
        return true;
    if (!dim && j->arrival.along[axis].spread == WF_REPLICATED)
        wf_error_append(err, "; name the one along which to join the parts");
    return false;
}

static bool leave_stripes(journey *j, int axis, const char *dim, wf_error *err)
{
    j->departure.along[axis] = (wf_share){WF_SPLIT, dim};
    return require_unsplit(j, dim, err);
}

bool wf_shards_all_reduce(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                          wf_error *err)
{
    const wf_spread spread = move->reduction == WF_REDUCE_SUM ? WF_PARTIAL_SUM : WF_PARTIAL_MAX;
    journey j;
    bool ok = begin(&j, to, from, err);
    j.negated = move->reduction == WF_REDUCE_MIN;
    for (int axis = 0; ok && axis < WF_MAX_MESH_AXES; axis++)
        ok = !wf_axes_has(move->axes, axis) || take_terms(&j, axis, spread, err);
    return ok && check_rounding(&j, move, err) && go(&j, move, "all-reduce", err);
}

bool wf_shards_reduce_scatter(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                              wf_error *err)
{
    const int axis = only_axis(from, move, err);
    journey j;
    return axis >= 0 && begin(&j, to, from, err) && take_terms(&j, axis, WF_PARTIAL_SUM, err) &&
           leave_stripes(&j, axis, move->cut, err) && check_rounding(&j, move, err) &&
           go(&j, move, "reduce-scatter", err);
}

bool wf_shards_all_gather(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                          wf_error *err)
{
    journey j;
    bool ok = (!move->joined || only_axis(from, move, err) >= 0) && begin(&j, to, from, err);
    for (int axis = 0; ok && axis < WF_MAX_MESH_AXES; axis++) {
        if (wf_axes_has(move->axes, axis)) {
            ok = take_joined(&j, axis, move->joined, err);
            j.departure.along[axis] = (wf_share){0};
        }
    }
    return ok && go(&j, move, "all-gather", err);
}

bool wf_shards_all_split(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                         wf_error *err)
{
    const int axis = only_axis(from, move, err);
    if (axis >= 0 && from->striped[axis].name)
        return wf_fail(err, "'%s' splits '%s' already; all_to_all makes it split another dimension",
                       from->sharding.mesh.dims[axis].name, from->striped[axis].name);
    journey j;
    return axis >= 0 && begin(&j, to, from, err) && leave_stripes(&j, axis, move->cut, err) &&
           go(&j, move, "all-split", err);
}

bool wf_shards_all_to_all(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                          wf_error *err)
{
    const int axis = only_axis(from, move, err);
    if (axis >= 0 && move->joined && wf_same(move->cut, move->joined))
        return wf_fail(err, "it cuts one dimension and joins another, but both are '%s'",
                       move->cut);
    journey j;
    return axis >= 0 && begin(&j, to, from, err) && take_joined(&j, axis, move->joined, err) &&
           leave_stripes(&j, axis, move->cut, err) && go(&j, move, "all-to-all", err);
}

/* A halo with ends is a plain one of a longer dimension: the padded one. With zeros, one journey
 * fills it. To wrap, two more bring the laps of the tensor that lie before and after it. */

static bool start_padded(wf_shards *to, const journey *j, int axis, const wf_shards_move *move,
                         wf_shape *padded, wf_error *err)
{
    const wf_shards *from = j->from;
    const wf_dim dim = from->striped[axis];
    const int64_t reach = wf_max_i64(move->before, move->after);
    if (reach > dim.size)
        return wf_fail(
            err, "with ends, a halo reaches at most the %" PRId64 " elements of '%s', not %" PRId64,
            dim.size, dim.name, reach);
    if (!start_result(to, from, "halo", move->axes, err))
        return false;
    const wf_halo halo = {dim.size, 1, 0, move->before + move->after};
    to->placement = from->placement;
    to->placement.along[axis] = (wf_share){WF_HALO, dim.name, halo};
    memcpy(to->striped, from->striped, sizeof to->striped);
    to->striped[axis] = (wf_dim){dim.name, dim.size + halo.after};
    *padded = j->whole;
    padded->dims[wf_shape_find(padded, dim.name)] = to->striped[axis];
    for (int device = 0; device < wf_device_count(&to->sharding); device++) {
        const wf_tensor *like = from->parts[device];
        const wf_view slice =
            wf_slice_of(&to->sharding, &to->placement, wf_tensor_dtype(like), padded, device);
        to->parts[device] = wf_shards_new_part(&slice, like, err);
        if (!to->parts[device])
            return false;
    }
    return true;
}

/* Fills in the copy of the tensor that starts at `start` in the padded dimension. */
static bool bring_lap(wf_shards *to, journey j, int axis, const wf_shape *padded, int64_t start,
                      wf_error *err)
{
    const wf_share share = to->placement.along[axis];
    const wf_halo reach = {share.halo.size, 1, start, share.halo.after - start};
    wf_shards lap = {0};
    j.to = &lap;
    if (axis_at(&j, axis)->size > 1) /* A lone device keeps all that it has. */
        j.departure.along[axis] = (wf_share){WF_HALO, share.dim, reach};
    const bool ok = go(&j, &(wf_shards_move){0}, NULL, err);
    for (int device = 0; ok && device < wf_device_count(&to->sharding); device++) {
        wf_view part = wf_shards_view(&lap, &j.whole, device);
        const wf_view target = wf_shards_view(to, padded, device);
        part.first[wf_shape_find(padded, share.dim)] += start;
        wf_view_copy(&target, &part);
        to->sent[device] += lap.sent[device];
    }
    wf_shards_clear(&lap);
    return ok;
}

static bool pad_axis(wf_shards *to, const wf_shards *from, int axis, const wf_shards_move *move,
                     wf_error *err)
{
    journey j;
    wf_shape padded;
    if (!begin(&j, to, from, err) || !take_stripes(&j, axis, NULL, err) ||
        !start_padded(to, &j, axis, move, &padded, err))
        return false;
    const int laps = move->ends == WF_ENDS_WRAP;
    for (int lap = -laps; lap <= laps; lap++)
        if (!bring_lap(to, j, axis, &padded, move->before + lap * from->striped[axis].size, err))
            return false;
    return true;
}

/* One axis after another, which brings the corners. */
static bool halo_with_ends(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                           wf_error *err)
{
    bool ok = true;
    for (int axis = 0; ok && axis < WF_MAX_MESH_AXES; axis++) {
        if (!wf_axes_has(move->axes, axis))
            continue;
        wf_shards earlier = *to;
        *to = (wf_shards){0};
        ok = pad_axis(to, earlier.parts ? &earlier : from, axis, move, err);
        for (int device = 0; ok && earlier.sent && device < wf_device_count(&to->sharding);
             device++)
            to->sent[device] += earlier.sent[device];
        wf_shards_clear(&earlier);
    }
    return ok;
}

bool wf_shards_halo(wf_shards *to, const wf_shards *from, const wf_shards_move *move, wf_error *err)
{
    if (move->before < 0 || move->after < 0)
        return wf_fail(err, "a halo reaches 0 or more elements each way, not %" PRId64,
                       wf_min_i64(move->before, move->after));
    if (move->ends != WF_ENDS_NONE)
        return halo_with_ends(to, from, move, err);
    journey j;
    bool ok = begin(&j, to, from, err);
    for (int axis = 0; ok && axis < WF_MAX_MESH_AXES; axis++) {
        if (!wf_axes_has(move->axes, axis))
            continue;
        ok = take_stripes(&j, axis, NULL, err);
        const wf_dim dim = from->striped[axis];
        const wf_halo halo = {dim.size, 1, wf_min_i64(move->before, dim.size),
                              wf_min_i64(move->after, dim.size)};
        j.departure.along[axis] = (wf_share){WF_HALO, dim.name, halo};
    }
    return ok && go(&j, move, "halo", err);
}

bool wf_shards_halo_sum(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                        wf_error *err)
{
    journey j;
    if (!begin(&j, to, from, err) || !require_reals(&j, err))
        return false;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        if (!wf_axes_has(move->axes, axis))
            continue;
        if (j.arrival.along[axis].spread != WF_HALO)
            return wf_fail(err,
                           "there is no halo along '%s'; this takes what halo gives, or a map "
                           "of that",
                           axis_at(&j, axis)->name);
        if (j.arrival.along[axis].halo.size != from->striped[axis].size)
            return wf_fail(err,
                           "the halo along '%s' reaches past the tensor; this takes one that was "
                           "made without ends",
                           axis_at(&j, axis)->name);
        j.arrival.along[axis].spread = WF_HALO_SUM;
        j.departure.along[axis] = (wf_share){WF_SPLIT, from->striped[axis].name};
    }
    return go(&j, move, "halo sum", err);
}

/* A shift is a halo over the devices themselves. Each part is one row of [device, element], padded
 * to the longest, and each device reaches for the row `by` before its own. */

static bool pack_rows(wf_shards *rows, const wf_shards *from, int axis, wf_error *err)
{
    const int devices = wf_device_count(&from->sharding);
    int64_t longest = 0;
    for (int device = 0; device < devices; device++)
        longest = wf_max_i64(longest, wf_tensor_count(from->parts[device]));
    rows->placement.along[axis] = (wf_share){WF_SPLIT, "device"};
    rows->striped[axis] = (wf_dim){"device", from->sharding.mesh.dims[axis].size};
    bool ok = wf_shards_init(rows, &from->sharding, err);
    for (int device = 0; ok && device < devices; device++) {
        const wf_tensor *part = from->parts[device];
        wf_tensor *row = wf_tensor_new(wf_tensor_dtype(part),
                                       WF_SHAPE({"device", 1}, {"element", longest}), NULL, err);
        if (row)
            memcpy(wf_tensor_edit(row), wf_tensor_data(part), (size_t)wf_tensor_bytes(part));
        rows->parts[device] = row;
        ok = row != NULL;
    }
    return ok;
}

/* Gives a part to each device of `to` that has a source. */
static bool shift_rows(wf_shards *to, const wf_shards *from, const wf_shards *rows, int axis,
                       int64_t by, wf_error *err)
{
    const wf_dim along = from->sharding.mesh.dims[axis];
    if (by <= -along.size || by >= along.size)
        return true;
    wf_shards moved = {0};
    journey j;
    bool ok = begin(&j, &moved, rows, err);
    j.departure.along[axis] = (wf_share){WF_HALO, "device", {along.size, 1, by, -by}};
    ok = ok && go(&j, &(wf_shards_move){0}, NULL, err);
    for (int device = 0; ok && device < wf_device_count(&from->sharding); device++) {
        to->sent[device] += moved.sent[device];
        if (wf_shape_size(wf_tensor_shape(moved.parts[device]), "device") == 0)
            continue;
        const wf_tensor *source =
            from->parts[device - by * wf_shape_stride(&from->sharding.mesh, along.name)];
        to->parts[device] = wf_tensor_new(wf_tensor_dtype(source), wf_tensor_shape(source),
                                          wf_tensor_data(moved.parts[device]), err);
        ok = to->parts[device] != NULL;
    }
    wf_shards_clear(&moved);
    return ok;
}

bool wf_shards_shift(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                     wf_error *err)
{
    const int axis = only_axis(from, move, err);
    wf_shape whole;
    if (axis < 0 || !wf_shards_whole(from, &whole, err))
        return false;
    const int64_t size = from->sharding.mesh.dims[axis].size;
    const int64_t by = move->wrap ? (move->by % size + size) % size : move->by;
    wf_shards rows = {0};
    bool ok = start_result(to, from, "shift", move->axes, err) &&
              pack_rows(&rows, from, axis, err) && shift_rows(to, from, &rows, axis, by, err) &&
              (!move->wrap || shift_rows(to, from, &rows, axis, by - size, err));
    wf_shards_clear(&rows);
    for (int device = 0; ok && device < wf_device_count(&from->sharding); device++) {
        const wf_tensor *own = from->parts[device];
        if (!to->parts[device])
            to->parts[device] =
                wf_tensor_new(wf_tensor_dtype(own), wf_tensor_shape(own), NULL, err);
        ok = to->parts[device] != NULL;
        if (ok)
            wf_tensor_set_levels(to->parts[device], wf_tensor_levels(own));
    }
    if (ok)
        wf_shards_inherit(to, from);
    return ok;
}
