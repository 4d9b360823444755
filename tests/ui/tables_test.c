/* data.table, on files as people save them. */
#include <zlib.h>

#include "tests/support/lua.h"
#include "tests/support/program.h"

#define RADON                                                          \
    "county,floor,y,sold\nCOOK,1,0.5,yes\n\"ST LOUIS, MN\",0,1.5,no\n" \
    "AITKIN,0,-1,no\nCOOK,1,2,yes\n"

static void read_radon(void **state)
{
    scratch_write("radon.csv", RADON);
    assert_runs(state, "t = data.table('radon.csv')\n"
                       "a = tensor({10, 20, 30}, 'county'):label{county = t.county:levels()}");
}

static void columns_are_tensors_over_the_rows(void **state)
{
    scratch_write("t.csv", "school,y,sigma,note\nB,28,15,\nA,-3,1.5e1,late\n");
    assert_runs(state, "t = data.table('t.csv', {rows = 'school'})\n"
                       "count = 0 for _ in pairs(t) do count = count + 1 end");
    assert_gives(state, "{t.y, t.sigma, t.y:dims(), #t, count}",
                 "[[28.0,-3.0],[15.0,15.0],[\"school\"],2,3]");
    assert_shows(state, "t",
                 "table over [school=2]\n  \"school\" has 2 levels: B, A\n  \"y\" from -3 to 28\n"
                 "  \"sigma\" from 15 to 15\n"
                 "  \"note\" is left out: row 1 (line 2) of the column \"note\" is missing");
    assert_shows(state, "t:head(1)", "   school   y  sigma\n1  B       28     15");
    assert_shows(state, "t.y", "tensor [school=2] float64\n  B  28\n  A  -3");
    assert_refuses(state, "return t.sigm", "did you mean 'sigma'?");
    assert_refuses(state, "return t.note", "row 1 (line 2) of the column \"note\" is missing");
}

static void a_column_that_is_left_out_is_named_at_once(void **state)
{
    (void)state;
    scratch_write("gaps.csv", "group,y\na,1\n,2\n");
    assert_contains(weft_ok("-e", "t = data.table('gaps.csv')").err,
                    "\"group\" is left out: row 2");
}

static void the_ways_of_saving_a_file_give_one_table(void **state)
{
    static const char *const files[] = {
        "a,b\n1,2\n3,4",
        "\xef\xbb\xbf\"a\",\"b\"\r\n\"1\",\" 2 \"\r\n3,4\r\n",
        "a,b\r1,2\r3,4\r",
        "\n a , b \n\n 1 , +2.0 \n,\n3,4e0\n\n",
        "a,b,\n1,2,\n3,4,\n",
        "a,b\n1,2,\n3,4,\n",
        "a\tb\n1\t2.0\n3\t4\n",
        "a;b\n1,0;2\n3;0,4e1\n",
        "sep=;\na;b\n1.0;2\n3;4\n",
        "a,b\nTRUE,2\n3,4\n",
        "\"a\"\t\"b\"\n\"1\"\t1\t2\n\"2\"\t3\t4\n",
        "{\"N\": 2, \"a\": [1, 3], \"b\": [2.0, 4]}",
        "\"\",a,note,b\n0,1,\"one, \"\"two\"\"\nthree\",2\n1,3,,4\n",
    };
    for (int i = 0; i < WF_COUNT(files); i++) {
        scratch_write("t.csv", files[i]);
        assert_runs(state, "t = data.table('t.csv')");
        assert_gives(state, "{t.a, t.b, t.a:dims()}", "[[1.0,3.0],[2.0,4.0],[\"row\"]]");
    }
}

static void a_fault_is_reported_by_row_and_column(void **state)
{
    static const char *const cases[][2] = {
        {"", "'t.csv': it is empty"},
        {"a,b\n", "only a header"},
        {"1,2\n3,4\n", "line 1 has only numbers"},
        {"a,a\n1,2\n", "two columns have the name \"a\""},
        {"a,b\n1,2\n3\n", "row 2 (line 3) has 1 cell, but the header has 2"},
        {"a,b\n1,2\n3,4,5\n", "row 2 (line 3) has 3 cells"},
        {"a,b\r\n1,2\r\n\r\n3,\r\n", "row 2 (line 4) of the column \"b\" is missing"},
        {"a,b\n1,NA\n3,4\n", "row 1 (line 2) of the column \"b\" is missing"},
        {"a\n1\n\"\"\n", "row 2 (line 3) of the column \"a\" is missing"},
        {"a\n1\n\n3\n", "line 3 is blank"},
        {"a,b\n1,2\n\"1,234\",4\n",
         "row 2 (line 3) of the column \"a\" is not a number: \"1,234\""},
        {"a\n$5\n$6\n", "is not a number: \"$5\""},
        {"Report,2024\na,b\n1,2\n", "remove any title"},
        {"a;b\n1,5;2.5\n", "may separate thousands"},
        {"a\tb\n1,234\t2\n", "the mark in \"1,234\" on line 2"},
        {"{\"X\": [[1, 2], [null, 4]]}", "the field \"X\" at row = 2, X_2 = 1 is missing"},
        {"{\"X\": [[1, 2], [3]]}", "arrays of unequal lengths"},
        {"{\"a\": [1,\n", "line 2"},
        {"a,b\n1,\"2\n", "quotation mark"},
        {"name,a\nx,1\nTotal,1\n", "(line 3) is a total"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        scratch_write("t.csv", cases[i][0]);
        assert_refuses(state, "data.table('t.csv')", cases[i][1]);
    }
    assert_refuses(state, "io.open('t.csv', 'w'):write('a\\0,\\0'):close() data.table('t.csv')",
                   "UTF-16");
    assert_refuses(state, "data.table('absent.csv')", "'absent.csv': No such file");
    assert_refuses(state, "data.table('.')", "directory");
}

static void only_the_listed_columns_must_be_whole(void **state)
{
    scratch_write("t.csv", "height,weight\n1,\n3,4\n");
    assert_gives(state, "data.table('t.csv', {columns = {'height'}}).height", "[1.0,3.0]");
    assert_refuses(state, "data.table('t.csv', {columns = {'heigth'}})", "did you mean 'height'?");
    assert_refuses(state, "data.table('t.csv', {columns = 'height'})", "a list of names");
}

static void numbers_are_rounded_as_lua_rounds_them(void **state)
{
    assert_runs(
        state, "math.randomseed(1) local cells = {}\n"
               "for i = 1, 20000 do\n"
               "  cells[i] = ('%.' .. i % 17 .. 'f'):format((math.random() - 0.5) * 10 ^ (i % 7))\n"
               "end\n"
               "io.open('t.csv', 'w'):write('x\\r\\n', table.concat(cells, '\\r\\n')):close()\n"
               "local read = data.table('t.csv').x:totable()\n"
               "assert(#read == #cells)\n"
               "for i, cell in ipairs(cells) do assert(read[i] == tonumber(cell) + 0.0, cell) end");
}

static void gzip_is_read_unless_it_is_cut_short(void **state)
{
    gzFile file = gzopen("t.csv.gz", "wb");
    require(file);
    gzputs(file, RADON);
    gzclose(file);
    assert_gives(state, "data.table('t.csv.gz').y", "[0.5,1.5,-1.0,2.0]");
    assert_refuses(state,
                   "local f = io.open('t.csv.gz') local bytes = f:read('a') f:close()\n"
                   "io.open('cut.gz', 'w'):write(bytes:sub(1, -12)):close() data.table('cut.gz')",
                   "cut short");
}

static void json_gives_numbers_and_tensors_of_any_rank(void **state)
{
    scratch_write("t.json", "{\"N\": 3, \"s\": 0.5, \"u\": [NaN, \"-Inf\"], \"v\": [1, 2],"
                            "\"X\": [[1, 2], [3, 4], [5, 6]], \"g\": [\"No\", \"I\", \"No\"]}");
    assert_runs(state, "t = data.table('t.json')");
    assert_gives(
        state, "{t.N, t.s, t.u, t.u:dims(), t.X:dims(), t.g:levels(), t:slice(2, 2).X}",
        "[3,0.5,[\"nan\",\"-inf\"],[\"u_1\"],[\"row\",\"X_2\"],[\"I\",\"No\"],[[3.0,4.0]]]");
    assert_runs(state, "t = data.table('t.json', {rows = 'n', dims = {X = {'n', 'k'}, v = 'k'}})");
    assert_gives(state, "dot(t.X, t.v, 'k')", "[5.0,11.0,17.0]");
    assert_refuses(state, "data.table('t.json', {dims = {X = 'n'}})", "has 2 dimensions");
    assert_refuses(state, "data.table('t.json', {dims = {v = 'k', g = 'k'}})", "\"v\" and \"g\"");
}

static void missing_cells_are_dropped_or_kept_on_request(void **state)
{
    scratch_write("t.csv", "g,x\na,1\n,2\nb,NA\nb,-9\n");
    assert_runs(state, "t = data.table('t.csv', {missing = 'drop'})");
    assert_gives(state, "{t.g, t.x}", "[[0.0,1.0],[1.0,-9.0]]");
    assert_gives(state, "data.table('t.csv', {missing = 'keep', na = {'NA', '-9'}}).x",
                 "[1.0,2.0,\"nan\",\"nan\"]");
    scratch_write("t.csv", "x\n1\n\n3\n\n");
    assert_gives(state, "data.table('t.csv', {missing = 'keep'}).x", "[1.0,\"nan\",3.0]");
    assert_refuses(state, "data.table('t.csv', {missing = 'dorp'})", "did you mean 'drop'?");
}

static void levels_are_sorted_unless_they_are_given(void **state)
{
    scratch_write("t.csv", "dose,year,city\nlow,10,Orle\xcc\x81"
                           "ans\nhigh,9,Orl\xe9"
                           "ans\n");
    assert_runs(state, "t = data.table('t.csv', {categorical = {'year'}})");
    assert_gives(state, "{t.dose, t.year:levels(), #t.city:levels()}",
                 "[[1.0,0.0],[\"9\",\"10\"],1]");
    assert_gives(state, "data.table('t.csv', {levels = {dose = {'low', 'high'}}}).dose",
                 "[0.0,1.0]");
    assert_gives(state, "data.table('t.csv').year:categorical('year'):is('10')", "[1.0,0.0]");
    assert_refuses(state, "data.table('t.csv', {levels = {dose = {'low'}}})", "no label \"high\"");
}

static void tables_give_matrices_and_subsets(void **state)
{
    read_radon(state);
    assert_runs(state, "X = t:filter(t.y:lt(1)):matrix{'y', 'county'}");
    assert_gives(
        state, "{X, X:labels('feature')}",
        "[[[0.5,1.0,0.0],[-1.0,0.0,0.0]],[\"y\",\"county=COOK\",\"county=ST LOUIS, MN\"]]");
    assert_refuses(state, "t:filter(t.y)", "is 0.5 in row 1");
    assert_refuses(state, "t:slice(2, 5)", "not a range");
}

static void an_index_is_matched_by_label_and_never_by_position(void **state)
{
    read_radon(state);
    assert_gives(state, "a:at{county = t.county}", "[20.0,30.0,10.0,20.0]");
    assert_gives(state, "a:at{county = t.county:slice{row = {2, 3}}}", "[30.0,10.0]");
    assert_runs(state, "b = a:at{county = {'ST LOUIS, MN', 'AITKIN', 'COOK'}}");
    assert_gives(state, "{b, b:at{county = t.county}, b:at{county = 'COOK'}:item()}",
                 "[[30.0,10.0,20.0],[20.0,30.0,10.0,20.0],20.0]");
    assert_refuses(state, "return a + b", "is \"AITKIN\" in one tensor");
    assert_gives(state, "a + b:at{county = a:labels('county')}", "[20.0,40.0,60.0]");
    assert_gives(state, "(b:label{county = false} + a):labels('county')[2]", "\"COOK\"");
    assert_refuses(state, "a:slice{county = {'COOK', 3}}:at{county = t.county}",
                   "element 3 of the index: 'county' has no label \"AITKIN\"");
    assert_refuses(state, "tensor({1, 2, 3, 4}, 'county'):at{county = t.county}", "has 3 levels");
    assert_refuses(state, "a:at{county = 'COKO'}", "did you mean \"COOK\"?");
    assert_refuses(state, "return 2 * t.county", "'county' is categorical");
}

static void labels_cannot_steer_a_terminal(void **state)
{
    assert_shows(state, "tensor({1, 2}, 'i'):label{i = {'\\27[2J', 'a]\"'}}",
                 "tensor [i=2] float64\n  \"\\x1b[2J\"  1\n  \"a]\\\"\"     2");
    assert_refuses(state, "tensor({1, 2}, 'i'):label{i = {'a', 'a'}}", "occurs twice");
}

static void labels_reach_the_store_the_summary_and_the_exports(void **state)
{
    read_radon(state);
    assert_runs(state,
                "m = joint.coroutine(function()\n"
                "  local alpha = sample('alpha', dist.normal(0, 1):over(t.county:levels()))\n"
                "  derived('b.c', a + tensor({{1, 2}, {3, 4}, {5, 6}}, 'county', 'k'))\n"
                "  sample('sold', dist.bernoulli_logit(alpha:at{county = t.county}))\n"
                "end):given{sold = t.sold}\n"
                "run = infer(m, {chains = 2, warmup = 100, draws = 200, mesh = 'data:2',\n"
                "                layout = 'county:data'})\n"
                "s = run:summary('alpha')\n"
                "assert(s['alpha[COOK]'].mean > 0.3 and s['alpha[\"ST LOUIS, MN\"]'].mean < 0)\n"
                "assert(not s['b.c[COOK,1]'] and run:summary()['b.c[COOK,1]'].mean == 23)\n"
                "run:export('d.csv')");
    assert_gives(state, "run:draws().alpha:labels('county')[1]", "\"AITKIN\"");
    assert_contains(scratch_read("d_2.csv"), ",alpha.3,b_c.1.1,b_c.2.1,b_c.3.1,b_c.1.2,");
    assert_contains(scratch_read("d_2.csv"), ",11,23,35,12,24,36\n");
    assert_gives(state, "json.read('d_dims.json').coords.county[3]", "\"ST LOUIS, MN\"");
    assert_refuses(state, "run:summary('alhpa')", "did you mean 'alpha'?");
    assert_refuses(state, "dist.normal(0, 25 - a):sample()", "scale[\"ST LOUIS, MN\"] is -5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(columns_are_tensors_over_the_rows),
        lua_test(a_column_that_is_left_out_is_named_at_once),
        lua_test(the_ways_of_saving_a_file_give_one_table),
        lua_test(a_fault_is_reported_by_row_and_column),
        lua_test(only_the_listed_columns_must_be_whole),
        lua_test(numbers_are_rounded_as_lua_rounds_them),
        lua_test(gzip_is_read_unless_it_is_cut_short),
        lua_test(json_gives_numbers_and_tensors_of_any_rank),
        lua_test(missing_cells_are_dropped_or_kept_on_request),
        lua_test(levels_are_sorted_unless_they_are_given),
        lua_test(tables_give_matrices_and_subsets),
        lua_test(an_index_is_matched_by_label_and_never_by_position),
        lua_test(labels_cannot_steer_a_terminal),
        lua_test(labels_reach_the_store_the_summary_and_the_exports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
