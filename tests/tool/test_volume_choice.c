#include "support/files.h"
#include "support/tool.h"

#include <voxkern/io.h>

START_TEST(each_filter_takes_the_chosen_channel)
{
    static const char header[] = "NDims = 2\nDimSize = 4 4\nElementNumberOfChannels = 2\n"
                                 "ElementType = MET_UCHAR\nElementDataFile = LOCAL\n";
    uint8_t pixels[32];
    for (int i = 0; i < 32; i++)
        pixels[i] = i % 2 ? 80 : 16;
    const char *in = test_save_parts("in.mha", header, sizeof header - 1, pixels, sizeof pixels);
    const char *out = test_path("out.mha"), *level = test_path("out_0.mha");
    char like[4200];
    snprintf(like, sizeof like, "--like=%s", in);
    const char *const commands[][2] = {
        {"blur", "--sigma=1"},    {"lowpass", "--kind=5"},
        {"pyramid", "--depth=1"}, {"affine", "--matrix=1,0,0,0,1,0,0,0,1"},
        {"resample", like},       {"convert", "--type=f32"}};
    for (size_t c = 0; c < sizeof commands / sizeof *commands; c++) {
        const char *name = commands[c][0], *flag = commands[c][1];
        vxk_image *result;
        assert_tool(2, "count from 0", name, in, out, flag, "--frame", "-1");
        assert_tool(0, "", name, in, out, flag, "--channel", "1");
        assert_ok(vxk_read_image(NULL, strcmp(name, "pyramid") ? out : level, NULL, &result));
        double *values = test_values(result);
        ck_assert_double_eq_tol(values[0], 80, 1e-4);
        free(values);
        vxk_image_release(result);
        remove(out);
    }
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, each_filter_takes_the_chosen_channel);
}
