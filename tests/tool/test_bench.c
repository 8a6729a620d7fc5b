/* How `voxkern bench` chooses its groups. */
#include "support/tool.h"

START_TEST(a_group_answers_to_its_name_and_its_subject)
{
    assert_tool(0, "copy 24^3", "bench", _i ? "filter" : "gauss*", "--quick", "--only", "copy*");
    assert_tool(2, " gaussian ", "bench", "blur");
    assert_tool(2, " registration spline ", "bench", "res*");
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, a_group_answers_to_its_name_and_its_subject, 0, 2);
}
