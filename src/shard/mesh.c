#include "src/shard/mesh.h"

#include <inttypes.h>
#include <stdlib.h>

static const char separators[] = ",;. \t\r\n";

/* One "name:value" of a list. Both are interned. */
typedef bool pair_reader(wf_sharding *sharding, const char *name, const char *value, wf_error *err);

static bool read_axis(wf_sharding *sharding, const char *name, const char *value, wf_error *err)
{
    int64_t size = 0;
    if (!wf_parse_integer(value, &size) || size < 1)
        return wf_fail(err, "'%s:%s' needs a whole number of devices, 1 or more, after the colon",
                       name, value);
    if (wf_shape_find(&sharding->mesh, name) >= 0)
        return wf_fail(err, "it names the axis '%s' twice; give each axis a name of its own", name);
    if (sharding->mesh.rank == WF_MAX_MESH_AXES)
        return wf_fail(err, "a mesh has at most %d axes", WF_MAX_MESH_AXES);
    if (size > WF_MAX_DEVICES / wf_device_count(sharding))
        return wf_fail(err, "a mesh has at most %d devices", WF_MAX_DEVICES);
    return wf_shape_append(&sharding->mesh, (wf_dim){name, size}, err);
}

static bool read_rule(wf_sharding *sharding, const char *dim, const char *axis, wf_error *err)
{
    for (int i = 0; i < sharding->rule_count; i++)
        if (wf_same(sharding->rules[i].dim, dim) && wf_same(sharding->rules[i].axis, axis))
            return true;
    const int earlier = wf_axis_of(sharding, dim);
    if (earlier >= 0 && wf_shape_find(&sharding->mesh, axis) >= 0)
        return wf_fail(err,
                       "it splits '%s' over both '%s' and '%s', but a dimension can be on only one "
                       "mesh axis; drop one of the two rules",
                       dim, sharding->mesh.dims[earlier].name, axis);
    if (sharding->rule_count == WF_MAX_RULES)
        return wf_fail(err, "a layout has at most %d rules", WF_MAX_RULES);
    sharding->rules[sharding->rule_count++] = (wf_rule){dim, axis};
    return true;
}

static bool read_pair(wf_sharding *sharding, char *pair, const char *form, pair_reader *read,
                      wf_error *err)
{
    char *colon = strchr(pair, ':');
    if (!colon || colon == pair || colon[1] == '\0' || strchr(colon + 1, ':'))
        return wf_fail(err, "'%s' should be %s, with no spaces", pair, form);
    *colon = '\0';
    const char *name = wf_intern(pair, err);
    const char *value = name ? wf_intern(colon + 1, err) : NULL;
    return value && read(sharding, name, value, err);
}

static bool read_list(wf_sharding *sharding, const char *list, const char *form, pair_reader *read,
                      wf_error *err)
{
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        const size_t length = strcspn(list, separators);
        wf_phrase pair = {0};
        if (length >= sizeof pair.text)
            return wf_fail(err, "a pair has more than %zu characters", sizeof pair.text - 1);
        memcpy(pair.text, list, length);
        if (!read_pair(sharding, pair.text, form, read, err))
            return false;
        list += length;
    }
    return true;
}

bool wf_sharding_parse(wf_sharding *sharding, const char *mesh, const char *layout, wf_error *err)
{
    wf_sharding parsed = {0};
    if (layout && wf_same(layout, "auto"))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "only a run or a plan can search for the layout \"auto\"; here, leave it "
                          "out or name one, such as batch:data");
    if (mesh && !read_list(&parsed, mesh, "axis:devices, as in data:2", read_axis, err)) {
        wf_error_prefix(err, "mesh \"%.200s\"", mesh);
        err->status = WF_BAD_USAGE;
        return false;
    }
    if (layout && !read_list(&parsed, layout, "dimension:axis, as in batch:data", read_rule, err)) {
        wf_error_prefix(err, "layout \"%.200s\"", layout);
        err->status = WF_BAD_USAGE;
        return false;
    }
    *sharding = parsed;
    return true;
}

char *wf_mesh_text(const wf_sharding *sharding, wf_error *err)
{
    wf_text text = {0};
    for (int i = 0; i < sharding->mesh.rank; i++)
        wf_text_add(&text, "%s%s:%" PRId64, i ? ";" : "", sharding->mesh.dims[i].name,
                    sharding->mesh.dims[i].size);
    return wf_text_take(&text, err);
}

char *wf_layout_text(const wf_sharding *sharding, wf_error *err)
{
    wf_text text = {0};
    for (int i = 0; i < sharding->rule_count; i++)
        wf_text_add(&text, "%s%s:%s", i ? ";" : "", sharding->rules[i].dim,
                    sharding->rules[i].axis);
    return wf_text_take(&text, err);
}

static wf_phrase take_phrase(char *text)
{
    const wf_phrase phrase = wf_format("%s", text && *text ? text : "none");
    free(text);
    return phrase;
}

wf_phrase wf_mesh_phrase(const wf_sharding *sharding)
{
    return take_phrase(wf_mesh_text(sharding, &(wf_error){0}));
}

wf_phrase wf_layout_phrase(const wf_sharding *sharding)
{
    return take_phrase(wf_layout_text(sharding, &(wf_error){0}));
}

bool wf_layout_can_name(const char *dim)
{
    return !strpbrk(dim, separators) && !strchr(dim, ':') && strlen(dim) < sizeof(wf_phrase) / 2;
}

int wf_device_count(const wf_sharding *sharding)
{
    return (int)wf_shape_count(&sharding->mesh);
}

int wf_axis_of(const wf_sharding *sharding, const char *dim)
{
    int axis = -1;
    for (int i = 0; axis < 0 && i < sharding->rule_count; i++)
        if (wf_same(sharding->rules[i].dim, dim))
            axis = wf_shape_find(&sharding->mesh, sharding->rules[i].axis);
    return axis;
}

int wf_coordinate(const wf_sharding *sharding, int device, int axis)
{
    const wf_dim *dim = &sharding->mesh.dims[axis];
    return (int)(device / wf_shape_stride(&sharding->mesh, dim->name) % dim->size);
}

wf_membership wf_membership_of(const wf_sharding *sharding, int device, wf_axes axes)
{
    wf_membership place = {.size = 1};
    for (int axis = 0; axis < sharding->mesh.rank; axis++) {
        const int size = (int)sharding->mesh.dims[axis].size;
        int *index = wf_axes_has(axes, axis) ? &place.member : &place.group;
        *index = *index * size + wf_coordinate(sharding, device, axis);
        place.size *= wf_axes_has(axes, axis) ? size : 1;
    }
    return place;
}
