/* Reading the members of a tokenizer's JSON, where one that is null or absent has its default. */
#ifndef WF_DATA_TOKENIZERS_MEMBERS_H
#define WF_DATA_TOKENIZERS_MEMBERS_H

#include <jansson.h>
#include <stdbool.h>

static inline bool wf_member_flag(const json_t *object, const char *key, bool otherwise)
{
    const json_t *member = json_object_get(object, key);
    return json_is_boolean(member) ? json_is_true(member) : otherwise;
}

static inline const char *wf_member_string(const json_t *object, const char *key,
                                           const char *otherwise)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : otherwise;
}

/* The type of a stage, such as a normalizer. */
static inline const char *wf_stage_type(const json_t *stage)
{
    return wf_member_string(stage, "type", json_is_object(stage) ? "untyped" : "none");
}

#endif
