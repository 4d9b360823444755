#include "src/base/names.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <xxhash.h>

#include "src/base/memory.h"

enum { BUCKETS = 4096, LONGEST_COMPARED = 64 };

typedef struct interned {
    struct interned *next;
    char name[];
} interned;

uint64_t wf_hash(const void *bytes, size_t count, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, count, seed);
}

const char *wf_intern(const char *name, wf_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static interned *buckets[BUCKETS];
    const size_t bytes = strlen(name) + 1;
    interned **bucket = &buckets[wf_hash(name, bytes, 0) % BUCKETS];

    pthread_mutex_lock(&lock);
    interned *entry = *bucket;
    while (entry && !wf_same(entry->name, name))
        entry = entry->next;
    if (!entry) {
        entry = wf_alloc_array((int64_t)(sizeof *entry + bytes), 1, err);
        if (entry) {
            memcpy(entry->name, name, bytes);
            entry->next = *bucket;
            *bucket = entry;
        }
    }
    pthread_mutex_unlock(&lock);
    return entry ? entry->name : NULL;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static int edit_distance(const char *a, const char *b)
{
    const int rows = (int)strnlen(a, LONGEST_COMPARED);
    const int columns = (int)strnlen(b, LONGEST_COMPARED);
    int cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = least(best, least(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

static void list_choice(wf_suggestion *suggestion, const char *known)
{
    const size_t used = strlen(suggestion->listed);
    const size_t room = sizeof suggestion->listed - used;
    if (strstr(suggestion->listed, "..."))
        return;
    const bool fits = strlen(known) + sizeof ", , ..." <= room;
    snprintf(suggestion->listed + used, room, "%s%s", used ? ", " : "", fits ? known : "...");
}

void wf_suggestion_offer(wf_suggestion *suggestion, const char *known)
{
    const int length = (int)strnlen(suggestion->unknown, LONGEST_COMPARED);
    const int near = length < 3 ? 0 : 1 + length / 4;
    const int distance = edit_distance(suggestion->unknown, known);
    const bool is_part = length >= 3 && strstr(known, suggestion->unknown); /* of "num_experts" */
    if ((distance <= near || is_part) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
    list_choice(suggestion, known);
    suggestion->offered++;
}

bool wf_suggestion_fail(const wf_suggestion *suggestion, const char *what, wf_error *err)
{
    wf_error_set(err, WF_FAILED, "unknown %s '%.200s'", what, suggestion->unknown);
    if (suggestion->best)
        wf_error_append(err, "; did you mean '%s'?", suggestion->best);
    else if (suggestion->offered > 0)
        wf_error_append(err, "; the choices are %s", suggestion->listed);
    return false;
}
