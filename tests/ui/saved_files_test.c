/* Files as people save them give what clean ones give, whichever part of weft reads them. */
#include <iconv.h>
#include <stdlib.h>

#include "src/data/cells.h"
#include "src/data/encoding.h"
#include "tests/data/corpora.h"
#include "tests/support/lua.h"

#define TABLE                                     \
    "town,day,dose,y,note\n"                      \
    "Orléans,2024-01-05,0.125,NA,€ one\n"      \
    "Köln,2024-01-31,2.5,-1.75,„Fuß“ two\n" \
    "Orléans,2024-02-01,1.234,3,three\n"

typedef struct {
    const char *name;
    const char *edits[3][2]; /* each replaces all of one string by another, in turn */
    const char *before;
    const char *encoding;
    bool needs_types; /* so it is not the same as text in cells */
} variant;

/* These apply to any text. */
static const variant encodings[] = {
    {"a byte order mark", .before = "\xef\xbb\xbf"},
    {"CRLF", {{"\n", "\r\n"}}},
    {"CR", {{"\n", "\r"}}},
    {"CRLF made twice", {{"\n", "\r\r\n"}}},
    {"Windows-1252", {{"\n", "\r\n"}}, .encoding = "WINDOWS-1252"},
    {"UTF-16LE", {{"\n", "\r\n"}}, "\xef\xbb\xbf", "UTF-16LE"},
    {"UTF-16BE", .before = "\xef\xbb\xbf", .encoding = "UTF-16BE"},
    {"UTF-32", .before = "\xef\xbb\xbf", .encoding = "UTF-32LE"},
    {"a: 100%d é.gz"},
};

static const variant layouts[] = {
    {"semicolons", {{",", ";"}, {".", ","}}},
    {"tabs", {{",", "\t"}}},
    {"tabs and decimal commas", {{",", "\t"}, {".", ","}}},
    {"Excel's Unicode text", {{",", "\t"}, {"\n", "\r\n"}}, "\xef\xbb\xbf", "UTF-16LE"},
    {"Excel's hint", {{",", ";"}}, "sep=;\n"},
    {"a title", .before = "Doses by town\n\n"},
    {"a title with a comma", {{",", ";"}, {".", ","}}, "Doses, by town\nin 2024\n\n"},
    {"a padded title", .before = "\"Doses, by town\",,,,\n,,,,\n"},
    {"a title with no gap", .before = "Doses by town\n", .needs_types = true},
    {"empty rows", {{"\n", "\n,,,,\n\n"}}, "\n"},
    {"spaces", {{",", " , "}, {"\n", " \n"}}},
    {"spaces that do not break", {{",", "\xc2\xa0,\xc2\xa0"}}},
    {"quotes", {{"Köln", "\"Köln\""}, {"2.5", "\" 2.5\""}}},
    {"an empty cell", {{"NA", ""}}, .needs_types = true},
    {"Excel's missing cell", {{"NA", "#N/A"}}, .needs_types = true},
    {"Stata's missing cell", {{"NA", "."}}, .needs_types = true},
    {"accents apart", {{"é", "e\xcc\x81"}}, .needs_types = true},
    {"an index",
     {{"Orléans,2024-01", "0,Orléans,2024-01"}, {"K", "1,K"}, {"\nO", "\n2,O"}},
     ",",
     .needs_types = true},
    {"day first",
     {{"2024-01-05", "05/01/2024"}, {"2024-01-31", "31/01/2024"}, {"2024-02-01", "01/02/2024"}},
     .needs_types = true},
    {"month first",
     {{"2024-01-05", "1/5/2024"}, {"2024-01-31", "1/31/2024"}, {"2024-02-01", "2/1/2024"}},
     .needs_types = true},
    {"names of months",
     {{"2024-01-05", "05-Jan-2024"}, {"2024-01-31", "\"January 31, 2024\""}},
     .needs_types = true},
    {"a minus sign", {{"-1.75", "−1.75"}}, .needs_types = true},
    {"dotted dates", {{"2024-01-05", "5.1.2024"}}, .needs_types = true},
};

/* Without strstr, which under AddressSanitizer measures all the rest of the text at each call. */
static void replace_all(wf_text *text, const char *old, const char *with)
{
    wf_text out = {0};
    const int64_t length = (int64_t)strlen(old);
    for (int64_t at = 0; at < text->length;) {
        const char *here = text->bytes + at;
        const bool found = at + length <= text->length && memcmp(here, old, (size_t)length) == 0;
        wf_text_add_bytes(&out, found ? with : here, found ? (int64_t)strlen(with) : 1);
        at += found ? length : 1;
    }
    wf_text_clear(text);
    *text = out;
}

/* To a file that has the variant's name. */
static void save(const variant *v, const char *clean)
{
    wf_text text = {0};
    wf_text_add(&text, "%s", clean);
    for (int i = 0; i < WF_COUNT(v->edits) && v->edits[i][0]; i++)
        replace_all(&text, v->edits[i][0], v->edits[i][1]);
    wf_text whole = {0};
    wf_text_add(&whole, "%s%s", v->before ? v->before : "", text.bytes);
    size_t left = (size_t)whole.length;
    size_t room = 4 * left;
    char *const bytes = malloc(room);
    char *from = whole.bytes;
    char *to = bytes;
    iconv_t converter = iconv_open(v->encoding ? v->encoding : "UTF-8", "UTF-8");
    require(bytes && iconv(converter, &from, &left, &to, &room) == 0);
    iconv_close(converter);
    corpus_write_bytes(v->name, bytes, to - bytes);
    free(bytes);
    wf_text_clear(&whole);
    wf_text_clear(&text);
}

static void assert_same_cells(const char *path)
{
    wf_cells clean = {0};
    wf_cells got = {0};
    wf_error err = {0};
    assert_ok(wf_cells_read(&clean, "clean", &err) && wf_cells_read(&got, path, &err), err);
    if (got.bytes.length != clean.bytes.length || got.columns != clean.columns ||
        memcmp(got.bytes.bytes, clean.bytes.bytes, (size_t)got.bytes.length) != 0)
        test_fail("the cells of '%s' differ", path);
    wf_cells_clear(&clean);
    wf_cells_clear(&got);
}

static void assert_same_table(void **state, const variant *v, const char *clean)
{
    corpus_write("clean", clean);
    save(v, clean);
    assert_runs(state, wf_format("same([[%s]])", v->name).text);
    if (!v->needs_types)
        assert_same_cells(v->name);
}

static void a_table_is_the_same_however_it_was_saved(void **state)
{
    assert_runs(state, "local function whole(path)\n"
                       "  local t = data.table(path, {missing = 'keep'})\n"
                       "  return tostring(t) .. tostring(t:head(3))\n"
                       "end\n"
                       "function same(path)\n"
                       "  assert(whole(path) == whole('clean'), path .. ': ' .. whole(path))\n"
                       "end");
    for (int i = 0; i < WF_COUNT(layouts); i++)
        assert_same_table(state, &layouts[i], TABLE);
    for (int i = 0; i < WF_COUNT(encodings); i++)
        assert_same_table(state, &encodings[i], TABLE "Köln,2024-03-01,1,2,\"two\nlines\"\n");
}

static void assert_same_corpus(const variant *v, const char *content, const char *clean)
{
    save(v, clean);
    wf_dataset *got = corpus_open(v->name, content);
    wf_dataset *expected = corpus_hold(content, clean);
    if (got->digest != expected->digest)
        test_fail("the %s of '%s' differ", content, v->name);
    const bool guessed = v->encoding && wf_same(v->encoding, "WINDOWS-1252");
    assert_int_equal(strstr(wf_dataset_corpus(got)->warning.message, "1252") != NULL, guessed);
    wf_dataset_free(got);
    wf_dataset_free(expected);
}

static void so_are_corpora_scripts_and_json(void **state)
{
    for (const variant *v = encodings; v < encodings + WF_COUNT(encodings); v++) {
        assert_same_corpus(v, "text", "„Fuß“\n\nfünf €\nsix");
        save(v, "-- é\nreturn [[fünf\n€]]\n");
        assert_runs(state, wf_format("assert(dofile([[%s]]) == 'fünf\\n€')", v->name).text);
        save(v, "{\"a\":\n \"fünf €\"}\n");
        assert_runs(state, wf_format("assert(json.read([[%s]]).a == 'fünf €')", v->name).text);
        variant pairs = *v;
        pairs.name = "pairs.tsv";
        assert_same_corpus(&pairs, "pairs", "five\tfünf\nfoot\t„Fuß“\n");
    }
}

/* Lines of many lengths put a block's end inside characters and between CR and LF. */
static void nothing_is_lost_between_blocks(void **state)
{
    (void)state;
    wf_text clean = {0};
    for (int i = 0; i < 400000; i++)
        wf_text_add(&clean, "%s", i < 300000 && i % 7 < 4 ? "\n" : i % 3 ? "€" : "ü");
    for (int i = 0; i < WF_COUNT(encodings); i++) {
        save(&encodings[i], clean.bytes);
        wf_text got = {0};
        wf_error err = {0};
        assert_ok(wf_text_file_read(encodings[i].name, &got, &err), err);
        if (!wf_same(wf_text_string(&got), clean.bytes))
            test_fail("'%s' differs", encodings[i].name);
        wf_text_clear(&got);
    }
    wf_text_clear(&clean);
}

static void what_is_in_doubt_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"PK\x03\x04..xl/workbook.xml", "it is a workbook, such as .xlsx"},
        {"\xd0\xcf\x11\xe0\xa1", "such as .xls"},
        {"a,b\n1,\x81\n", "line 2 is neither UTF-8 nor Windows-1252"},
        {"\xff\xfe\x61", "starts as UTF-16LE, but is damaged or cut short"},
        {"a,b\n01/02/2024,1\n", "may have the day or the month first"},
        {"a,b\n13/02/2024,1\n02/13/2024,2\n", "\"13/02/2024\" has the day first"},
        {"a,b\n1,1\nunknown,2\n3,3\n", "(line 3) of the column \"a\" is not a number"},
        {"a;b\n1.234,5;1\n", "is not a number: \"1.234,5\""},
        {"Title\n\na,b\n1,2\n1,2\n1,2\n1,2\n1,2\n3\n", "(line 9) has 1 cell"},
        {"a\n1,5\n2,5\n", "(line 2) has 2 cells"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        corpus_write("t.csv", cases[i][0]);
        assert_refuses(state, "return data.table('t.csv').a", cases[i][1]);
    }
    corpus_write("t.csv", "text;y\nfine;1.234\n");
    assert_contains(corpus_refusal("t.csv", "labelled").message, "may separate thousands");
}

static void options_settle_the_doubts(void **state)
{
    corpus_write("t.csv", "made,today\n\na,b\n01/02/2024,08\n");
    assert_runs(state, "t = data.table('t.csv', {skip = 2, dates = 'mdy', numeric = {'b'}})");
    assert_gives(state, "{t.a:levels()[1], t.b}", "[\"2024-01-02\",[8.0]]");
}

static void codes_keep_their_digits_and_each_guess_is_told(void **state)
{
    corpus_write("t.csv", "Title\nzip,id,,x\n90210,1,a,0.5\n02134,9007199254740993,\xe9,07\n");
    assert_runs(state, "t = data.table('t.csv')");
    assert_gives(state, "{t.zip:levels()[1], t.zip, t.id:levels()[2], t.x}",
                 "[\"02134\",[1.0,0.0],\"9007199254740993\",[0.5,7.0]]");
    const char *told = weft_ok("-e", "t = data.table('t.csv')").err;
    assert_contains(told, "the columns are named on line 2");
    assert_contains(told, "\"zip\" is read as labels, since line 4 has \"02134\"");
    assert_contains(told, "column 3 has no name");
    assert_contains(told, "line 4 is not UTF-8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(a_table_is_the_same_however_it_was_saved),
        lua_test(so_are_corpora_scripts_and_json),
        cmocka_unit_test(nothing_is_lost_between_blocks),
        lua_test(what_is_in_doubt_is_refused_with_its_cause),
        lua_test(options_settle_the_doubts),
        lua_test(codes_keep_their_digits_and_each_guess_is_told),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
