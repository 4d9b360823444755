#include "ui/commands/plan_digest.h"

#include <inttypes.h>

#include "src/base/names.h"
#include "src/engine/plan.h"
#include "ui/commands/output.h"

#define GRADIENT "gradient of "

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

json_t *wf_plan_splits(const json_t *plan)
{
    const json_t *tensors = json_object_get(plan, "tensors");
    json_t *distinct = json_array();
    for (size_t t = 0; t < json_array_size(tensors); t++) {
        const json_t *splits = json_object_get(json_array_get(tensors, t), "split");
        for (size_t s = 0; s < json_array_size(splits); s++) {
            bool known = false;
            for (size_t i = 0; i < json_array_size(distinct); i++)
                known |= json_equal(json_array_get(distinct, i), json_array_get(splits, s));
            if (!known)
                json_array_append(distinct, json_array_get(splits, s));
        }
    }
    return distinct;
}

static bool alike(json_t *a, const json_t *b)
{
    for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at)) {
        const char *key = json_object_iter_key(at);
        if (!wf_same(key, "name") && !wf_same(key, "times") && !same_member(a, b, key))
            return false;
    }
    return wf_same(wf_fold_numbers(wf_json_string(a, "name")).text,
                   wf_fold_numbers(wf_json_string(b, "name")).text);
}

/* Takes over the row, and adds it to the list or to the row there that is like it. */
static void fold(json_t *list, json_t *row)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *earlier = json_array_get(list, i);
        if (!alike(earlier, row))
            continue;
        const double times = wf_json_real(earlier, "times") + wf_json_real(row, "times");
        json_object_set_new(earlier, "times", wf_times_json(times));
        if (!same_member(earlier, row, "name"))
            json_object_set_new(
                earlier, "name",
                wf_json_optional(wf_fold_numbers(wf_json_string(row, "name")).text));
        json_decref(row);
        return;
    }
    json_array_append_new(list, row);
}

/* Whether it is state, such as "optimizer/mean/head/weight", that only repeats a weight's row. */
static bool mirrors_weight(const json_t *tensor, const json_t *tensors)
{
    if (!wf_same(wf_json_string(tensor, "role"), "state"))
        return false;
    const char *name = wf_json_string(tensor, "name");
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *other = json_array_get(tensors, i);
        if (wf_same(wf_json_string(other, "role"), "weight") &&
            strstr(name, wf_json_string(other, "name")) && same_member(tensor, other, "shape") &&
            same_member(tensor, other, "split"))
            return true;
    }
    return false;
}

json_t *wf_plan_tensors(const json_t *plan, int *mirrors)
{
    const json_t *tensors = json_object_get(plan, "tensors");
    json_t *folded = json_array();
    *mirrors = 0;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *t = json_array_get(tensors, i);
        if (mirrors_weight(t, tensors))
            ++*mirrors;
        else
            fold(folded, json_pack("{sO sO sO si}", "name", json_object_get(t, "name"), "shape",
                                   json_object_get(t, "shape"), "split",
                                   json_object_get(t, "split"), "times", 1));
    }
    return folded;
}

/* The rows are in the order of their coordinates. */
static json_t *row_of_owner(json_t *rows, const json_t *owned)
{
    const wf_phrase place = wf_format_place(owned);
    size_t i = 0;
    while (i < json_array_size(rows) &&
           strverscmp(wf_format_place(json_array_get(rows, i)).text, place.text) < 0)
        i++;
    if (!same_member(json_array_get(rows, i), owned, "coordinates"))
        json_array_insert_new(
            rows, i, json_pack("{sO}", "coordinates", json_object_get(owned, "coordinates")));
    return json_array_get(rows, i);
}

static void add_to(json_t *row, const char *key, int64_t more)
{
    json_object_set_new(row, key, json_integer(wf_json_integer(row, key) + more));
}

json_t *wf_plan_owners(const json_t *plan)
{
    json_t *owners = json_object_get(plan, "owners");
    json_t *rows = json_array();
    for (void *at = json_object_iter(owners); at; at = json_object_iter_next(owners, at)) {
        const json_t *owned = json_object_iter_value(at);
        json_t *row = row_of_owner(rows, owned);
        add_to(row, "weights", 1);
        add_to(row, "numbers", wf_json_integer(owned, "numbers"));
    }
    return rows;
}

/* A value with no name of its own is titled by its scope and its op, which tells a user nothing. */
static wf_phrase scope_of(const json_t *operand)
{
    const char *title = wf_json_string(operand, "name");
    const char *op = strrchr(title, ' ');
    if (!op || strncmp(title, GRADIENT, strlen(GRADIENT)) == 0)
        return wf_format("%s", title);
    return wf_format("%.*s", (int)(op - title), title);
}

static wf_phrase what_is_sent(const json_t *operands)
{
    const wf_phrase first = scope_of(json_array_get(operands, 0));
    size_t gradients = 0;
    size_t others = 0;
    for (size_t i = 0; i < json_array_size(operands); i++) {
        const wf_phrase name = scope_of(json_array_get(operands, i));
        gradients += strncmp(name.text, GRADIENT, strlen(GRADIENT)) == 0;
        others += !wf_same(name.text, first.text);
    }
    if (gradients > 1 && gradients == json_array_size(operands))
        return wf_format("%zu gradients", gradients);
    if (gradients > 1)
        return wf_format("%zu gradients and %zu more", gradients,
                         json_array_size(operands) - gradients);
    return others ? wf_format("%.200s and %zu more", first.text, others) : first;
}

static wf_phrase how_it_is_sent(const json_t *collective)
{
    const json_t *axes = json_object_get(collective, "axes");
    wf_phrase how = wf_format("%s over", wf_json_string(collective, "kind"));
    for (size_t i = 0; i < json_array_size(axes); i++)
        how = wf_format("%s%s %s", how.text, i ? "," : "",
                        json_string_value(json_array_get(axes, i)));
    return wf_json_integer(collective, "pack") ? wf_format("%.200s, in packs", how.text) : how;
}

json_t *wf_plan_collectives(const json_t *plan)
{
    const json_t *collectives = json_object_get(plan, "collectives");
    json_t *folded = json_array();
    for (size_t i = 0; i < json_array_size(collectives); i++) {
        const json_t *c = json_array_get(collectives, i);
        const json_t *operands = json_object_get(c, "tensors");
        fold(folded,
             json_pack("{so so ss sO sO sO}", "name", wf_json_optional(what_is_sent(operands).text),
                       "how", wf_json_optional(how_it_is_sent(c).text), "why",
                       wf_json_string(json_array_get(operands, 0), "why"), "sent_bytes",
                       json_object_get(c, "sent_bytes"), "bound", json_object_get(c, "bound"),
                       "times", json_object_get(c, "times")));
    }
    return folded;
}

int64_t wf_plan_stripe_count(const json_t *split)
{
    return (int64_t)json_array_size(json_object_get(split, "bounds")) - 1;
}

static int64_t bound_of(const json_t *split, int64_t index)
{
    return json_integer_value(json_array_get(json_object_get(split, "bounds"), (size_t)index));
}

wf_stripe wf_plan_stripe(const json_t *split, int64_t index)
{
    return (wf_stripe){bound_of(split, index), bound_of(split, index + 1),
                       wf_max_i64(bound_of(split, wf_plan_stripe_count(split)), 1)};
}

int64_t wf_plan_stripe_of(const json_t *split, const json_t *device)
{
    return wf_json_integer(json_object_get(device, "coordinates"), wf_json_string(split, "axis"));
}

const json_t *wf_plan_split_of(const json_t *tensor, const char *dim)
{
    const json_t *splits = json_object_get(tensor, "split");
    for (size_t i = 0; i < json_array_size(splits); i++)
        if (wf_same(wf_json_string(json_array_get(splits, i), "dim"), dim))
            return json_array_get(splits, i);
    return NULL;
}

wf_phrase wf_format_stripe(wf_stripe stripe)
{
    if (stripe.end - stripe.start > 1)
        return wf_format("%" PRId64 "-%" PRId64, stripe.start + 1, stripe.end);
    return stripe.end > stripe.start ? wf_format("%" PRId64, stripe.end) : wf_format("none");
}

wf_phrase wf_format_place(const json_t *device)
{
    wf_phrase place = {0};
    json_t *coordinates = json_object_get(device, "coordinates");
    for (void *at = json_object_iter(coordinates); at; at = json_object_iter_next(coordinates, at))
        place =
            wf_format("%s%s%s=%" JSON_INTEGER_FORMAT, place.text, *place.text ? " " : "",
                      json_object_iter_key(at), json_integer_value(json_object_iter_value(at)) + 1);
    return place;
}

wf_phrase wf_format_sending(const json_t *collective)
{
    return wf_format("%s%s", json_is_true(json_object_get(collective, "bound")) ? "up to " : "",
                     wf_format_bytes(wf_json_integer(collective, "sent_bytes")).text);
}

wf_phrase wf_format_flops(double flops)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    int prefix = 0;
    for (; flops >= 999.5 && prefix + 1 < WF_COUNT(prefixes); prefix++)
        flops /= 1000;
    return wf_format("%.3g %sFLOP", flops, prefixes[prefix]);
}
