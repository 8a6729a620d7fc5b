#include "support/tool.h"

START_TEST(names_the_device_and_each_check)
{
    const tool_run *run = assert_tool(0, "All passed", "selftest");
    ck_assert_ptr_nonnull(strstr(run->out, "\ndriver "));
    ck_assert_ptr_nonnull(strstr(run->out, "ok      resample  nearest"));
    assert_tool(0, "\"name\": \"FDK\"", "selftest", "--json");
    assert_tool(1, "no-such-card", "selftest", "--device", "no-such-card");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, names_the_device_and_each_check);
}
