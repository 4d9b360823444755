#include "src/decode/hooks.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/memory.h"
#include "src/decode/score.h"

#define SPACES " \t\r\n"

static bool measure_bleu(const wf_predictions *p, double *value, wf_error *err)
{
    wf_bleu bleu = {0};
    const bool ok = wf_score_bleu(&(wf_translations){p->outputs, p->targets, p->count}, &bleu, err);
    *value = bleu.score;
    return ok;
}

static bool measure_chrf(const wf_predictions *p, double *value, wf_error *err)
{
    return wf_score_chrf(&(wf_translations){p->outputs, p->targets, p->count}, value, err);
}

static bool measure_exact(const wf_predictions *p, double *value, wf_error *err)
{
    (void)err;
    int64_t equal = 0;
    for (int64_t i = 0; i < p->count; i++)
        equal += strcmp(p->outputs[i], p->targets[i]) == 0;
    *value = 100 * (double)equal / (double)p->count;
    return true;
}

static bool measure_words(const wf_predictions *p, double *value, wf_error *err)
{
    (void)err;
    int64_t words = 0;
    for (int64_t i = 0; i < p->count; i++)
        for (const char *at = p->outputs[i]; *(at += strspn(at, SPACES)); at += strcspn(at, SPACES))
            words++;
    *value = (double)words / (double)p->count;
    return true;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool measure_distinct(const wf_predictions *p, double *value, wf_error *err)
{
    const char **sorted = wf_alloc_array(p->count, sizeof *sorted, err);
    if (!sorted)
        return false;
    memcpy(sorted, p->outputs, (size_t)p->count * sizeof *sorted);
    qsort(sorted, (size_t)p->count, sizeof *sorted, compare_texts);
    int64_t distinct = 1;
    for (int64_t i = 1; i < p->count; i++)
        distinct += strcmp(sorted[i - 1], sorted[i]) != 0;
    free(sorted);
    *value = 100 * (double)distinct / (double)p->count;
    return true;
}

static const wf_decode_hook built_in[] = {
    {"bleu", "BLEU, as sacreBLEU defines it", true, true, measure_bleu},
    {"chrf", "chrF, likewise", true, true, measure_chrf},
    {"exact", "the percentage of outputs that equal their targets", true, false, measure_exact},
    {"words", "the mean number of words in an output", false, false, measure_words},
    {"distinct", "different outputs, as a percentage of all", false, false, measure_distinct},
};

static wf_registry hooks = {.what = "hook"};

static void add_built_in_hooks(void)
{
    wf_registry_add_all(&hooks, built_in, WF_COUNT(built_in), sizeof *built_in);
}

wf_registry *wf_decode_hooks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in_hooks);
    return &hooks;
}
