/* data.table, on files as people save them. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

static void columns_are_tensors_over_the_rows(void **state)
{
    scratch_write("t.csv", "school,y,sigma\nA,28,15\nB,-3,1.5e1\n");
    assert_runs(state, "t = data.table('t.csv', {rows = 'school'})\n"
                       "count = 0 for _ in pairs(t) do count = count + 1 end");
    assert_gives(state, "{t.y, t.sigma, t.y:dims(), #t, count}",
                 "[[28.0,-3.0],[15.0,15.0],[\"school\"],2,2]");
    assert_shows(state, "t",
                 "table over [school=2]\n  \"y\" from -3 to 28\n  \"sigma\" from 15 to 15\n"
                 "  \"school\" has no numbers, and is left out");
    assert_refuses(state, "return t.sigm", "did you mean 'sigma'?");
    assert_refuses(state, "return t.school",
                   "row 1 (line 2) of the column \"school\" is not a number");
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
        {"a,b\nx,y\n", "no column has numbers"},
        {"Report,\na,b\n1,2\n", "remove any title"},
        {"a;b\n1,5;2\n", "semicolons"},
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(columns_are_tensors_over_the_rows),
        lua_test(the_ways_of_saving_a_file_give_one_table),
        lua_test(a_fault_is_reported_by_row_and_column),
        lua_test(only_the_listed_columns_must_be_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
