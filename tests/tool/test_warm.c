#include "support/tool.h"

START_TEST(a_second_run_finds_all_in_the_cache)
{
    setenv("VXK_CACHE_DIR", test_path("cache"), 1);
    assert_tool(0, "and 0 already cached", "warm", "--jobs", "blur", "--types", "f32");
    const tool_run *run = assert_tool(0, "cached", "warm", "--jobs", "blur", "--types", "f32");
    ck_assert_int_eq(run->out[0], '0');
}
END_TEST

START_TEST(the_jobs_are_listed_and_mistakes_named)
{
    assert_tool(0, "register\ndeformable\n", "warm", "--list");
    assert_tool(1, "no job 'blurr'", "warm", "--jobs", "blurr");
    assert_tool(2, "--types", "warm", "--types", "u8,u9");
    assert_tool(2, "from 64 to", "warm", "--movie", "10,128,4,1");
    assert_tool(2, "pixel of 0", "warm", "--movie", "128,128,4,0");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_second_run_finds_all_in_the_cache);
    tcase_add_test(tc, the_jobs_are_listed_and_mistakes_named);
}
