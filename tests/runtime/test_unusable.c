/* Choosing only what works, on machines that mock_drivers.h makes up. */
#include "common/runtime/devices.h"
#include "support/files.h"
#include "support/machine.h"

#if VXKI_WITH_OPENCL && VXKI_WITH_CUDA
#include "mock_drivers.h"

#include <sys/stat.h>

static const mock_cl_device CPU = {.name = "Processor", .type = CL_DEVICE_TYPE_CPU};

static void start_afresh(void)
{
    static const char *const variables[] = {"VXK_DEVICE", "VXK_WITHOUT", "VIRTUAL_ENV",
                                            "CONDA_PREFIX"};
    for (size_t i = 0; i < VXKI_COUNT(variables); i++)
        unsetenv(variables[i]);
    setenv("OCL_ICD_VENDORS", test_path("."), 1);
    test_take_warnings();
}

static void install(const char *name, const char *failure)
{
    mock_library *free_place = mock.libraries;
    while (free_place->name)
        free_place++;
    *free_place = (mock_library){.name = name, .failure = failure};
}

/* A CUDA driver with one card, and a CPU through OpenCL. */
static void install_card(int architecture, int cuda_version)
{
    install("libcuda.so.1", NULL);
    mock.cards[0] = architecture;
    mock.cuda_version = cuda_version;
    mock.platform = "Mock";
    mock.devices[0] = CPU;
}

static vxk_device_info described(int32_t index)
{
    vxk_device_info info = {.struct_size = sizeof info};
    assert_ok(vxk_device_describe(index, &info));
    return info;
}

static vxki_device chosen;

static vxk_status choose(vxk_backend backend, const char *selector)
{
    return vxki_device_choose(backend, selector, &chosen);
}

static void assert_says(const char *text, const char *words)
{
    ck_assert_msg(text && strstr(text, words), "'%s' lacks '%s'", text ? text : "nothing", words);
}

START_TEST(each_card_gets_the_newest_nvrtc_that_knows_it)
{
    install_card(70, 13000);
    mock.cards[1] = 86;
    install("libnvrtc.so.13", NULL);
    install("/usr/local/cuda/lib64/libnvrtc.so.12", NULL);
    assert_says(described(0).driver, "NVRTC 12.9, sm_70");
    assert_says(described(1).driver, "NVRTC 13.0, sm_86");
    assert_ok(choose(VXK_BACKEND_AUTO, ""));
    ck_assert_str_eq(chosen.info.name, "Card 70");
    assert_no_warning();
}
END_TEST

START_TEST(an_nvrtc_newer_than_the_driver_is_not_taken)
{
    install_card(90, 12080);
    install("libnvrtc.so.13", NULL);
    install("libnvrtc.so.12", NULL);
    assert_says(described(0).driver, "CUDA 12.8, NVRTC 12.9");
}
END_TEST

START_TEST(a_card_too_old_keeps_its_index_and_is_passed_over)
{
    install_card(70, 13000);
    install("libnvrtc.so.13", NULL);
    assert_says(described(0).problem, "NVRTC 13.0 cannot compile for sm_70; install NVRTC 12");
    assert_says(vxk_backend_problem(VXK_BACKEND_CUDA), "Card 70 cannot be used");
    ck_assert_ptr_null(vxk_backend_problem(VXK_BACKEND_AUTO));
    assert_ok(choose(VXK_BACKEND_AUTO, "1"));
    assert_no_warning();
    assert_ok(choose(VXK_BACKEND_AUTO, ""));
    ck_assert_str_eq(chosen.info.name, CPU.name);
    assert_warned("working on Processor, because Card 70 cannot be used");

    static const char *const selectors[] = {"0", "card", "gpu"};
    for (size_t i = 0; i < VXKI_COUNT(selectors); i++)
        assert_fails(choose(VXK_BACKEND_AUTO, selectors[i]), VXK_ERR_NO_DEVICE,
                     "Card 70 cannot be used through cuda: NVRTC 13.0");
    assert_fails(choose(VXK_BACKEND_CUDA, ""), VXK_ERR_NO_DEVICE, "cannot compile for sm_70");
}
END_TEST

START_TEST(the_same_card_through_opencl_is_taken_quietly)
{
    install_card(30, 13000);
    install("libnvrtc.so.12", NULL);
    mock.devices[1] = (mock_cl_device){.name = "Card 30", .type = CL_DEVICE_TYPE_GPU};
    assert_says(described(0).problem, "use OpenCL");
    assert_ok(choose(VXK_BACKEND_AUTO, "Card 30"));
    ck_assert_int_eq(chosen.info.backend, VXK_BACKEND_OPENCL);
    assert_no_warning();
}
END_TEST

START_TEST(devices_with_no_compiler_move_no_index)
{
    install_card(90, 13000);
    mock.devices[1] =
        (mock_cl_device){.name = "FPGA", .type = CL_DEVICE_TYPE_GPU, .lacks_compiler = true};
    ck_assert_int_eq(vxk_device_count(), 3);
    assert_says(described(0).name, CPU.name);
    assert_says(described(1).problem, "no NVRTC for a CUDA 13 driver is installed");
    assert_says(described(2).problem, "no compiler");
    assert_ok(choose(VXK_BACKEND_AUTO, "0"));
    ck_assert_str_eq(chosen.info.name, CPU.name);
    assert_fails(choose(VXK_BACKEND_AUTO, "1"), VXK_ERR_NO_DEVICE,
                 "\n  1: cuda, Card 90 (unusable)");
}
END_TEST

START_TEST(an_nvrtc_from_pip_is_found_with_its_builtins)
{
    install_card(70, 13000);
    mock.cards[1] = 90;
    install("/packages/nvidia/cu13/lib/libnvrtc.so.13", NULL);
    install("/packages/nvidia/cu13/lib/libnvrtc-builtins.so.13.0", NULL);
    assert_ok(vxk_add_package_folder("/elsewhere"));
    assert_ok(vxk_add_package_folder("/packages"));
    assert_fails(vxk_add_package_folder(NULL), VXK_ERR_ARG, "NULL");

    static const char *const folders[] = {"env", "env/lib", "env/lib/python3.12",
                                          "env/lib/python3.12/site-packages"};
    for (size_t i = 0; i < VXKI_COUNT(folders); i++)
        ck_assert_int_eq(mkdir(test_path(folders[i]), 0700), 0);
    setenv(_i ? "VIRTUAL_ENV" : "CONDA_PREFIX", test_path("env"), 1);
    install(test_path("env/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
            NULL);

    assert_says(described(0).driver, "NVRTC 12.9");
    assert_says(described(1).driver, "NVRTC 13.0");
    ck_assert_int_eq(mock.builtins_loaded, 1);
}
END_TEST

static const char MISSING_DEPENDENCY[] =
    "libneeded.so.3: cannot open shared object file: No such file or directory";

START_TEST(a_broken_nvrtc_is_told_from_an_absent_one)
{
    install_card(90, 13000);
    install("libnvrtc.so.13", MISSING_DEPENDENCY);
    assert_says(described(1).problem, "NVRTC 13 is installed but cannot be loaded: libneeded.so.3");
}
END_TEST

START_TEST(absent_drivers_are_called_absent)
{
    assert_says(vxk_backend_problem(VXK_BACKEND_CUDA), "is not installed");
    assert_says(vxk_backend_problem(VXK_BACKEND_OPENCL), "no OpenCL driver is installed");
}
END_TEST

START_TEST(drivers_that_fail_to_load_are_not_called_absent)
{
    install("libcuda.so.1", MISSING_DEPENDENCY);
    install("libbroken.so", MISSING_DEPENDENCY);
    install("libidle.so", NULL);
    test_write_text("broken.icd", "libbroken.so\n");
    test_write_text("idle.icd", "libidle.so\r\n");
    test_write_text("gone.icd", "libgone.so");
    assert_says(vxk_backend_problem(VXK_BACKEND_CUDA), "cannot be loaded: libneeded.so.3");
    const char *problem = vxk_backend_problem(VXK_BACKEND_OPENCL);
    assert_says(problem, "libbroken.so is installed but cannot be loaded: libneeded.so.3");
    assert_says(problem, "libidle.so is installed but did not start");
    assert_says(problem, "gone.icd names the driver libgone.so, which is not installed");
}
END_TEST

START_TEST(an_empty_platform_gets_its_own_advice)
{
    static const struct {
        const char *platform, *advice;
    } cases[] = {{"rusticl", "RUSTICL_ENABLE"},
                 {"Clover", "'Clover' offers no device"},
                 {"Portable Computing Language", "POCL_CACHE_DIR"}};
    mock.platform = cases[_i].platform;
    const char *problem = vxk_backend_problem(VXK_BACKEND_OPENCL);
    for (int i = 0; i < (int)VXKI_COUNT(cases); i++)
        ck_assert_msg(!strstr(problem, cases[i].advice) == (i != _i), "%s", problem);
}
END_TEST

START_TEST(opencl_before_1_2_is_unusable)
{
    mock.platform = "Mock";
    mock.devices[0] = (mock_cl_device){
        .name = "Old", .type = CL_DEVICE_TYPE_GPU, .version = "OpenCL 1.1 Mesa 22.3.6"};
    mock.devices[1] =
        (mock_cl_device){.name = "Older C", .type = CL_DEVICE_TYPE_GPU, .language = "OpenCL C 1.0"};
    mock.devices[2] = CPU;
    mock.devices[2].version = "OpenCL 1.2 ";
    assert_says(described(0).problem, "it has OpenCL 1.1, and voxkern needs 1.2");
    assert_says(described(1).problem, "it has OpenCL C 1.0");
    assert_ok(choose(VXK_BACKEND_OPENCL, ""));
    ck_assert_str_eq(chosen.info.name, CPU.name);
    assert_fails(choose(VXK_BACKEND_AUTO, "old"), VXK_ERR_NO_DEVICE, "Old cannot be used");
}
END_TEST

START_TEST(a_uuid_needs_its_extension)
{
    mock.platform = "Mock";
    mock.devices[0] = mock.devices[1] = CPU;
    mock.devices[0].extensions = "cl_khr_icd cl_khr_device_uuid_next";
    mock.devices[1].extensions = "cl_khr_icd cl_khr_device_uuid";
    const vxk_device_info lacking = described(0), having = described(1);
    ck_assert_str_eq(lacking.uuid, "");
    ck_assert_str_eq(having.uuid, "30313233343536373839616263646500");
}
END_TEST
#endif

void add_tests(TCase *tc)
{
    (void)tc;
    if (!test_can(VXKI_WITH_OPENCL && VXKI_WITH_CUDA && test_is_forked(),
                  "mock drivers, which need both backends and a process for each test"))
        return;
#if VXKI_WITH_OPENCL && VXKI_WITH_CUDA
    tcase_add_checked_fixture(tc, start_afresh, NULL);
    tcase_add_test(tc, each_card_gets_the_newest_nvrtc_that_knows_it);
    tcase_add_test(tc, an_nvrtc_newer_than_the_driver_is_not_taken);
    tcase_add_test(tc, a_card_too_old_keeps_its_index_and_is_passed_over);
    tcase_add_test(tc, the_same_card_through_opencl_is_taken_quietly);
    tcase_add_test(tc, devices_with_no_compiler_move_no_index);
    tcase_add_loop_test(tc, an_nvrtc_from_pip_is_found_with_its_builtins, 0, 2);
    tcase_add_test(tc, a_broken_nvrtc_is_told_from_an_absent_one);
    tcase_add_test(tc, absent_drivers_are_called_absent);
    tcase_add_test(tc, drivers_that_fail_to_load_are_not_called_absent);
    tcase_add_loop_test(tc, an_empty_platform_gets_its_own_advice, 0, 3);
    tcase_add_test(tc, opencl_before_1_2_is_unusable);
    tcase_add_test(tc, a_uuid_needs_its_extension);
#endif
}
