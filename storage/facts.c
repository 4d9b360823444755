#include "storage/facts.h"

#include "storage/catalog.h"

enum { ABSENT, SAME, DIFFERENT };

/* Statements about the run ?1. The columns of a row of `list` are the others' ?2, ?3 and so on. */
typedef struct {
    const char *list;
    const char *find;   /* gives ABSENT (or no row), SAME or DIFFERENT */
    const char *add[3]; /* one that is absent */
    const char *table;  /* or else the copier adds the row of this whose id is the first column */
} fact;

#define POINTS "SELECT name, step, value, by_user FROM series JOIN points ON series = id"
#define FIND_POINT                                                       \
    "SELECT iif(by_user != ?5, 2, (SELECT 2 - (value IS ?4) FROM points" \
    " WHERE series = id AND step = ?3)) FROM series WHERE run = ?1 AND name = ?2"
#define CONTENT                                                                   \
    "json_array(kind, fps, details, (SELECT group_concat(shape || checksum) FROM" \
    " tensors JOIN chunks ON tensor = tensors.id WHERE tensors.media = media.id))"
#define MEDIA "SELECT id, name, step, " CONTENT " || '', by_user FROM media"
#define FIND_MEDIA                                               \
    "SELECT coalesce((SELECT 2 - (" CONTENT " IS ?5) FROM media" \
    " WHERE run = ?1 AND name = ?3 AND step = ?4),"              \
    " (SELECT 2 FROM media WHERE run = ?1 AND name = ?3 AND by_user != ?6))"
#define CHANGES "SELECT step, name, value FROM changes WHERE run = ?1"
#define FIND_CHANGE \
    "SELECT 1 FROM changes WHERE run = ?1 AND step = ?2 AND name = ?3 AND value = ?4"

static const fact changes = {CHANGES, FIND_CHANGE};
/* A change that starts after the last step of the copy that is searched is no disagreement. */
static const fact past_changes = {CHANGES, FIND_CHANGE
                                  " UNION SELECT 1 FROM runs WHERE id = ?1 AND step < ?2"};
static const fact computed_points = {POINTS " WHERE run = ?1 AND NOT by_user", FIND_POINT};
static const fact computed_media = {MEDIA " WHERE run = ?1 AND NOT by_user", FIND_MEDIA};
static const fact stretches = {
    "SELECT from_step, mesh, layout, teamwork FROM stretches WHERE run = ?1",
    "SELECT 1 FROM stretches WHERE run = ?1 AND from_step = ?2 AND mesh IS ?3 AND layout IS ?4"
    " AND teamwork IS ?5"};
static const fact recipe_tensors = {"SELECT name FROM tensors WHERE recipe = ?1",
                                    "SELECT 1 FROM tensors WHERE recipe = ?1 AND name = ?2"};
/* The step of a run that is only logged into says nothing about what it holds. */
static const fact progress = {
    "SELECT step FROM runs WHERE id = ?1",
    "SELECT 1 FROM runs WHERE id = ?1 AND (step >= ?2 OR kind = '" WF_LOG_KIND "')"};

#define ADVANCE(step)                                                                  \
    "UPDATE runs SET step = " step ", steps = " step " WHERE id = ?1 AND step < " step \
    " AND kind = '" WF_LOG_KIND "'"

static const fact additions[WF_ADDITION_KINDS] = {
    [WF_ADDED_POINTS] = {POINTS " WHERE run = ?1 AND by_user",
                         FIND_POINT,
                         {"INSERT OR IGNORE INTO series (run, name, by_user) VALUES (?1, ?2, 1)",
                          ("INSERT INTO points (series, step, value)"
                           " SELECT id, ?3, ?4 FROM series WHERE run = ?1 AND name = ?2"),
                          (ADVANCE("?3"))}},
    [WF_ADDED_MEDIA] = {MEDIA " WHERE run = ?1 AND by_user", FIND_MEDIA, {ADVANCE("?4")}, "media"},
    [WF_ADDED_TAGS] = {"SELECT tag FROM tags WHERE run = ?1",
                       "SELECT 1 FROM tags WHERE run = ?1 AND tag = ?2",
                       {"INSERT INTO tags (run, tag) VALUES (?1, ?2)"}},
    [WF_ADDED_NOTES] = {"WITH RECURSIVE lines (line, rest) AS ("
                        " SELECT '', notes || char(10) FROM runs WHERE id = ?1 UNION ALL"
                        " SELECT substr(rest, 1, instr(rest, char(10)) - 1),"
                        "  substr(rest, instr(rest, char(10)) + 1)"
                        " FROM lines WHERE instr(rest, char(10)))"
                        " SELECT line FROM lines WHERE line != ''",
                        "SELECT 1 FROM runs WHERE id = ?1 AND"
                        " instr(char(10) || notes || char(10), char(10) || ?2 || char(10))",
                        {"UPDATE runs SET notes = coalesce(notes || char(10), '') || ?2"
                         " WHERE id = ?1"}},
    [WF_ADDED_NAME] = {"SELECT name FROM runs WHERE id = ?1 AND name NOT NULL",
                       "SELECT 2 - (name = ?2) FROM runs WHERE id = ?1",
                       {"UPDATE runs SET name = ?2 WHERE id = ?1"}},
};

/* Runs a statement about the run and the row. Returns its first value, or 0. */
static int64_t ask(wf_sql *sql, int64_t id, const wf_sql *row)
{
    wf_sql_restart(sql, WF_VALUES(wf_sql_integer(id)));
    for (int i = 2; !sql->failed && i <= sqlite3_bind_parameter_count(sql->statement); i++)
        if (sqlite3_bind_value(sql->statement, i, sqlite3_column_value(row->statement, i - 2)) !=
            SQLITE_OK)
            sql->failed = !wf_sql_fail(sql->db, sql->err);
    const int64_t answer = wf_sql_next(sql) ? wf_sql_get_integer(sql, 0) : 0;
    sqlite3_reset(sql->statement);
    return answer;
}

/* Clears `all` unless `ours` has each such fact of `theirs`. */
static bool has_all(const fact *kind, wf_run_copy ours, wf_run_copy theirs, bool *all,
                    wf_error *err)
{
    wf_sql row = wf_sql_start(theirs.db, kind->list, WF_VALUES(wf_sql_integer(theirs.id)), err);
    wf_sql find = wf_sql_start(ours.db, kind->find, WF_NO_VALUES, err);
    while (*all && wf_sql_next(&row))
        *all = ask(&find, ours.id, &row) == SAME;
    const bool ok = wf_sql_finish(&find);
    return wf_sql_finish(&row) && ok;
}

bool wf_facts_continue(wf_run_copy ours, wf_run_copy theirs, bool *result, wf_error *err)
{
    *result = true;
    return has_all(&progress, ours, theirs, result, err) &&
           has_all(&changes, ours, theirs, result, err) &&
           /* NOLINTNEXTLINE(readability-suspicious-call-argument): the other way round */
           has_all(&past_changes, theirs, ours, result, err) &&
           has_all(&computed_points, ours, theirs, result, err);
}

bool wf_facts_include(wf_run_copy ours, wf_run_copy theirs, bool *result, wf_error *err)
{
    bool ok = wf_facts_continue(ours, theirs, result, err) &&
              has_all(&stretches, ours, theirs, result, err) &&
              has_all(&computed_media, ours, theirs, result, err);
    for (int i = 0; ok && i < WF_ADDITION_KINDS; i++)
        ok = has_all(&additions[i], ours, theirs, result, err);
    return ok;
}

static bool add(const fact *kind, wf_run_copy ours, const wf_sql *row, wf_copier *copier,
                wf_error *err)
{
    int64_t copy = 0;
    bool ok =
        !kind->table || wf_copier_copy(copier, kind->table, wf_sql_get_integer(row, 0), &copy, err);
    for (int i = 0; ok && i < WF_COUNT(kind->add) && kind->add[i]; i++) {
        wf_sql sql = wf_sql_start(ours.db, kind->add[i], WF_NO_VALUES, err);
        ask(&sql, ours.id, row);
        ok = wf_sql_finish(&sql);
    }
    return ok;
}

static bool merge(const fact *kind, wf_run_copy ours, wf_run_copy theirs, wf_copier *copier,
                  wf_merge_count *count, wf_error *err)
{
    wf_sql row = wf_sql_start(theirs.db, kind->list, WF_VALUES(wf_sql_integer(theirs.id)), err);
    wf_sql find = wf_sql_start(ours.db, kind->find, WF_NO_VALUES, err);
    bool ok = true;
    while (ok && wf_sql_next(&row)) {
        const int64_t found = ask(&find, ours.id, &row);
        count->merged += found == ABSENT;
        count->conflicts += found == DIFFERENT;
        ok = !find.failed && (found != ABSENT || add(kind, ours, &row, copier, err));
    }
    ok = wf_sql_finish(&find) && ok;
    return wf_sql_finish(&row) && ok;
}

bool wf_facts_include_data(wf_run_copy ours, wf_run_copy theirs, bool *result, wf_error *err)
{
    return wf_facts_include(ours, theirs, result, err) &&
           has_all(&recipe_tensors, ours, theirs, result, err);
}

bool wf_facts_merge(wf_run_copy ours, wf_run_copy theirs, wf_copier *copier,
                    wf_merge_count counts[WF_ADDITION_KINDS], wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < WF_ADDITION_KINDS; i++)
        ok = merge(&additions[i], ours, theirs, copier, &counts[i], err);
    return ok;
}
