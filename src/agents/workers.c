#include "src/agents/workers.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/agents/game.h"
#include "src/base/names.h"

static const char separators[] = "+,";

bool wf_is_game_list(const char *text)
{
    return wf_same(text, "all") || wf_same(text, "pixel") || strpbrk(text, separators);
}

static bool add_game(wf_game_list *list, const wf_game *game, wf_error *err)
{
    for (int i = 0; i < list->count; i++)
        if (wf_same(list->names[i], game->traits.name))
            return wf_fail(err, "%s is in it twice; for more workers, raise workers_per_game",
                           game->traits.name);
    if (list->count == WF_MAX_LISTED_GAMES)
        return wf_fail(err, "it has more than %d games", WF_MAX_LISTED_GAMES);
    list->names[list->count++] = game->traits.name;
    return true;
}

static bool add_loaded(wf_game_list *list, bool only_pixel_games, wf_error *err)
{
    const wf_registry *games = wf_games();
    for (int i = 0; i < games->count; i++) {
        const wf_game *game = games->rows[i];
        const bool wanted = !only_pixel_games || wf_observation_frame(&game->traits).width > 0;
        if (wanted && !add_game(list, game, err))
            return false;
    }
    return true;
}

static bool add_named(wf_game_list *list, const char *text, wf_error *err)
{
    for (text += strspn(text, "+, "); *text; text += strspn(text, "+, ")) {
        const int length = (int)strcspn(text, "+, ");
        const wf_game *game = wf_game_find(wf_format("%.*s", length, text).text, err);
        if (!game)
            wf_error_append(err, " (a list is all, pixel, or games with + between them)");
        if (!game || !add_game(list, game, err))
            return false;
        text += length;
    }
    return true;
}

bool wf_game_list_parse(const char *text, wf_game_list *list, wf_error *err)
{
    *list = (wf_game_list){0};
    const bool pixel = wf_same(text, "pixel");
    const bool ok = (pixel || wf_same(text, "all") ? add_loaded(list, pixel, err)
                                                   : add_named(list, text, err)) &&
                    (list->count > 0 || wf_fail(err, "it has no games"));
    if (!ok)
        wf_error_prefix(err, "the list of games '%.200s'", text);
    return ok;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *wf_game_for_worker(const wf_game_list *list, int64_t workers_per_game, int64_t worker,
                               wf_error *err)
{
    const int64_t workers = list->count * workers_per_game;
    if (worker < 1 || worker > workers) {
        wf_error_set(err, WF_FAILED,
                     "there is no game for worker %" PRId64 ": %d game%s with %" PRId64
                     " each %s for the workers 1 to %" PRId64
                     "; use fewer workers, or raise workers_per_game",
                     worker, list->count, list->count == 1 ? "" : "s", workers_per_game,
                     list->count == 1 ? "is" : "are", workers);
        return NULL;
    }
    wf_game_list sorted = *list;
    qsort(sorted.names, (size_t)sorted.count, sizeof *sorted.names, compare_names);
    return sorted.names[(worker - 1) / workers_per_game];
}
