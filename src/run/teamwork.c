#include "src/run/teamwork.h"

#include "src/run/strategy.h"

enum { MOST_PACKS = 1 << 20 };

const char *const wf_all_reduce_names[] = {"tree", "native", "ring", "hierarchical", NULL};
const char *const wf_message_names[] = {"float32", "bfloat16", NULL};
const char *const wf_update_names[] = {"striped", "owned", NULL};

static const char *usual_spelling(const char *algorithm)
{
    static const char *const aliases[][2] = {
        {"none", "tree"}, {"nccl", "native"}, {"hierarchical_copy", "hierarchical"}};
    for (int i = 0; algorithm && i < WF_COUNT(aliases); i++)
        if (wf_same(algorithm, aliases[i][0]))
            return aliases[i][1];
    return algorithm;
}

/* NULL leaves `choice` alone. */
static bool read_choice(const char *option, const char *text, const char *const *names, int *choice,
                        wf_error *err)
{
    if (!text)
        return true;
    wf_suggestion suggestion = {.unknown = text};
    for (int i = 0; names[i]; i++) {
        if (wf_same(text, names[i])) {
            *choice = i;
            return true;
        }
        wf_suggestion_offer(&suggestion, names[i]);
    }
    wf_suggestion_fail(&suggestion, option, err);
    err->status = WF_BAD_USAGE;
    return false;
}

bool wf_read_count(const char *option, const char *text, int least, int most, int *count,
                   wf_error *err)
{
    if (!text)
        return true;
    int64_t value = 0;
    if (!wf_parse_integer(text, &value) || value < least || value > most)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "%s is '%.100s', but must be a whole number from %d to %s", option, text,
                          least, wf_format_count(most).text);
    *count = (int)value;
    return true;
}

bool wf_teamwork_read(const wf_arrangement *asked, wf_teamwork *teamwork, wf_error *err)
{
    int algorithm = (int)teamwork->all_reduce;
    int bfloat16 = teamwork->bfloat16;
    int owned = teamwork->owned;
    int packs = 0;
    if (!read_choice("all_reduce", usual_spelling(asked->all_reduce), wf_all_reduce_names,
                     &algorithm, err) ||
        !read_choice("type of messages", asked->messages, wf_message_names, &bfloat16, err) ||
        !read_choice("kind of updates", asked->updates, wf_update_names, &owned, err) ||
        !wf_read_count("packs (num_packs)", asked->packs, 0, MOST_PACKS, &packs, err))
        return false;
    if (algorithm == WF_ALL_REDUCE_NATIVE && bfloat16)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "the native all-reduce cannot have bfloat16 messages, since MPI has no "
                          "such type; use the all-reduce tree, ring or hierarchical with them");
    teamwork->all_reduce = (wf_all_reduce)algorithm;
    teamwork->bfloat16 = bfloat16;
    teamwork->owned = owned;
    if (asked->packs)
        teamwork->packs = packs > 0 ? packs : WF_PACK_EACH;
    return true;
}

static void add_pair(wf_phrase *list, const char *name, const char *value)
{
    *list = wf_format("%s%s%s=%s", list->text, list->text[0] ? "," : "", name, value);
}

wf_phrase wf_teamwork_text(const wf_teamwork *teamwork)
{
    wf_phrase list = {0};
    if (teamwork->strategy)
        add_pair(&list, "strategy", teamwork->strategy);
    if (teamwork->all_reduce != WF_ALL_REDUCE_TREE)
        add_pair(&list, "all_reduce", wf_all_reduce_names[teamwork->all_reduce]);
    if (teamwork->packs != 0)
        add_pair(&list, "packs", wf_format("%d", teamwork->packs > 0 ? teamwork->packs : 0).text);
    if (teamwork->bfloat16)
        add_pair(&list, "messages", wf_message_names[true]);
    if (teamwork->owned)
        add_pair(&list, "updates", wf_update_names[true]);
    return list;
}

/* Cuts up the list, which `asked` then borrows. */
static bool read_pairs(char *list, wf_arrangement *asked, wf_error *err)
{
    char *rest = NULL;
    for (char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        char *equals = strchr(name, '=');
        if (equals)
            *equals = '\0';
        const wf_arrangement_option *option = equals ? wf_arrangement_find(name) : NULL;
        if (!option)
            return wf_fail(err, "'%s' should be an option and its value, as in packs=2", name);
        *wf_arrangement_slot(asked, option) = equals + 1;
    }
    return true;
}

bool wf_teamwork_parse(const char *text, wf_teamwork *teamwork, wf_error *err)
{
    *teamwork = (wf_teamwork){0};
    wf_phrase list = wf_format("%s", text ? text : "");
    wf_arrangement asked = {0};
    if (read_pairs(list.text, &asked, err) &&
        (!asked.strategy || wf_strategy_recall(asked.strategy, teamwork, err)) &&
        wf_teamwork_read(&asked, teamwork, err))
        return true;
    wf_error_prefix(err, "teamwork \"%s\"", wf_format("%s", text ? text : "").text);
    err->status = WF_FAILED;
    return false;
}
