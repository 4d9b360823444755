#include "src/engine/ranking.h"

#include <stdlib.h>

#include "src/base/memory.h"

void wf_ranking_add(wf_ranking *ranking, const wf_choice *choice)
{
    int at = ranking->count;
    ranking->count += at < WF_MOST_CHOICES;
    for (; at > 0 && ranking->choices[at - 1].estimate.seconds > choice->estimate.seconds; at--)
        if (at < WF_MOST_CHOICES)
            ranking->choices[at] = ranking->choices[at - 1];
    if (at < WF_MOST_CHOICES)
        ranking->choices[at] = *choice;
}

static json_t *describe_choice(const wf_choice *choice)
{
    wf_error lack;
    char *mesh = wf_mesh_text(&choice->sharding, &lack);
    char *layout = wf_layout_text(&choice->sharding, &lack);
    json_t *described =
        json_pack("{ss ss sf sI sI}", "mesh", mesh, "layout", layout, "seconds",
                  choice->estimate.seconds, "memory", (json_int_t)choice->estimate.memory,
                  "sent_bytes", (json_int_t)choice->estimate.sent_bytes);
    free(mesh);
    free(layout);
    return described;
}

json_t *wf_ranking_describe(const wf_ranking *ranking)
{
    json_t *best = json_array();
    for (int i = 0; i < ranking->count; i++)
        json_array_append_new(best, describe_choice(&ranking->choices[i]));
    return json_pack("{sI si si so}", "judged", (json_int_t)ranking->judged, "lowered",
                     ranking->lowered, "too_large", ranking->too_large, "best", best);
}

static int64_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string && *string ? string : "none";
}

static void add_row(const json_t *choice, int mesh_width, wf_text *out)
{
    const wf_phrase time =
        wf_format_duration(json_number_value(json_object_get(choice, "seconds")));
    const int extra = strstr(time.text, "µ") != NULL; /* which takes two bytes */
    wf_text_add(out, "\n  %*s  %10s  %10s  %-*s  %s", 8 + extra, time.text,
                wf_format_bytes(integer_at(choice, "memory")).text,
                wf_format_bytes(integer_at(choice, "sent_bytes")).text, mesh_width,
                string_at(choice, "mesh"), string_at(choice, "layout"));
}

void wf_ranking_text(const json_t *described, const char *unit, wf_text *out)
{
    const json_t *best = json_object_get(described, "best");
    int mesh_width = (int)strlen("mesh");
    for (size_t i = 0; i < json_array_size(best); i++)
        mesh_width = (int)wf_max_i64(mesh_width,
                                     (int64_t)strlen(string_at(json_array_get(best, i), "mesh")));
    wf_text_add(out, "The fastest %sof %s layout%s, by estimates for %s and a device:",
                integer_at(described, "too_large") ? "that fit, " : "",
                wf_format_count(integer_at(described, "judged")).text,
                integer_at(described, "judged") == 1 ? "" : "s", unit);
    wf_text_add(out, "\n  %8s  %10s  %10s  %-*s  layout", "time", "memory", "sends", mesh_width,
                "mesh");
    for (size_t i = 0; i < json_array_size(best); i++)
        add_row(json_array_get(best, i), mesh_width, out);
}
