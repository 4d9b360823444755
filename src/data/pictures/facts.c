#include "src/data/pictures/facts.h"

#include <inttypes.h>
#include <stdlib.h>

static json_t *name_as_json(const char *name)
{
    json_t *string = json_string(name);
    if (string)
        return string;
    wf_phrase plain = wf_format("%s", name);
    for (char *c = plain.text; *c; c++)
        if (*c & 0x80)
            *c = '?';
    return json_string(plain.text);
}

json_t *wf_pictures_class_names(const wf_picture_set *set)
{
    json_t *names = json_array();
    for (int64_t i = 0; i < set->classes.count; i++) {
        if (json_array_append_new(names, name_as_json(set->classes.items[i])) != 0) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

static const char *content_of(const wf_picture_set *set)
{
    return set->has_clips ? "clips" : "images";
}

json_t *wf_pictures_facts(const wf_picture_set *set, const wf_trim *trim)
{
    json_t *fields = json_array();
    for (int bit = 0; bit < WF_FRAME_FIELDS; bit++)
        if (set->fields & 1U << bit)
            json_array_append_new(fields, json_string(wf_frame_field_name(bit)));
    return json_pack("{ss sf so so s{ss sf sf sI}}", "content", content_of(set), "fps", set->fps,
                     "fields", fields, "classes", wf_pictures_class_names(set), "source", "digest",
                     wf_format("%016" PRIx64, set->digest).text, "from", trim->from, "to", trim->to,
                     "step", (json_int_t)wf_max_i64(trim->step, 1));
}

static const char *string_at(const json_t *list, size_t index)
{
    const char *string = json_string_value(json_array_get(list, index));
    return string ? string : "";
}

static bool add_field(wf_picture_set *set, const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int bit = 0; bit < WF_FRAME_FIELDS; bit++) {
        if (wf_same(name, wf_frame_field_name(bit))) {
            set->fields |= 1U << bit;
            return true;
        }
        wf_suggestion_offer(&suggestion, wf_frame_field_name(bit));
    }
    return wf_suggestion_fail(&suggestion, "field", err);
}

bool wf_pictures_read_facts(wf_picture_set *set, const json_t *facts, wf_error *err)
{
    const char *content = json_string_value(json_object_get(facts, "content"));
    if (!content || !wf_same(content, content_of(set)))
        return wf_fail(err, "it holds %s, but %s are needed", content ? content : "nothing known",
                       content_of(set));
    set->fps = json_number_value(json_object_get(facts, "fps"));
    if (!(set->fps > 0))
        return wf_fail(err, "its \"fps\" must be a number above 0");
    const json_t *fields = json_object_get(facts, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (!add_field(set, string_at(fields, i), err))
            return false;
    const json_t *classes = json_object_get(facts, "classes");
    for (size_t i = 0; i < json_array_size(classes); i++)
        if (!wf_lines_add(&set->classes, string_at(classes, i), strlen(string_at(classes, i)), err))
            return false;
    return true;
}

bool wf_facts_source(const json_t *facts, uint64_t *digest, wf_trim *trim, wf_error *err)
{
    const json_t *source = json_object_get(facts, "source");
    const char *hex = json_string_value(json_object_get(source, "digest"));
    if (!hex)
        return wf_fail(err, "it does not say what it was made of");
    *digest = strtoull(hex, NULL, 16);
    *trim = (wf_trim){json_number_value(json_object_get(source, "from")),
                      json_number_value(json_object_get(source, "to")),
                      json_integer_value(json_object_get(source, "step"))};
    return true;
}
