// `test_itk` tests the adapter on the backend that the environment picks. `test_itk opencl` and
// `test_itk cuda` test one backend's native buffers, and exit with 77 if it is absent.
#include "support.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <cstring>
#include <dlfcn.h>

Image::Pointer Noise(unsigned seed)
{
    auto image = Image::New();
    image->SetRegions(Image::RegionType({{-3, 5, 2}}, {{19, 13, 11}}));
    const double spacing[3] = {1, 1.5, 2}, origin[3] = {-7, 2, 11};
    image->SetSpacing(spacing);
    image->SetOrigin(origin);
    Image::DirectionType direction;
    direction(0, 0) = direction(1, 1) = 0.8;
    direction(0, 1) = -0.6;
    direction(1, 0) = 0.6;
    direction(2, 2) = 1;
    image->SetDirection(direction);
    image->Allocate();
    std::mt19937 random(seed);
    for (itk::ImageRegionIterator<Image> it(image, image->GetBufferedRegion()); !it.IsAtEnd(); ++it)
        it.Set(random() % 100);
    return image;
}

template <class TImage> static Pixels ReadEachPixel(const TImage *image)
{
    Pixels pixels;
    for (const auto &index : itk::ImageRegionIndexRange<3>(image->GetBufferedRegion()))
        pixels.push_back(image->GetPixel(index));
    return pixels;
}

Pixels PixelsOf(const Image *image)
{
    return ReadEachPixel(image);
}

Pixels PixelsOf(const PlainImage *image)
{
    return ReadEachPixel(image);
}

Pixels PixelsOnDevice(const Image *image)
{
    const vxk::Context ctx = vxk::GetContext();
    const auto loan = image->Lend();
    const auto copy = vxk::Image::from(vxk_image_create_like, ctx, loan, VXK_F32);
    vxk::check(vxk_scale(ctx, copy, loan, 1, 0));
    const vxk::Map<const float> map(copy);
    return {map.data(), map.data() + image->GetBufferedRegion().GetNumberOfPixels()};
}

Pixels Plus(Pixels pixels, float amount)
{
    for (float &pixel : pixels)
        pixel += amount;
    return pixels;
}

void AddOnDevice(Image *image, float amount)
{
    const auto loan = image->Lend(VXK_READ_WRITE);
    vxk::check(vxk_scale(vxk::GetContext(), loan, loan, 1, amount));
}

vxk::KernelImageFilter<Image>::Pointer DeviceAdder(const Image *input, float amount)
{
    auto adder = vxk::KernelImageFilter<Image>::New();
    adder->SetKernel(R"(
        VXK_KERNEL void add(VXK_GLOBAL const float *in, VXK_GLOBAL float *out, int nx, int ny,
                            int nz, float amount)
        {
            const long i = ((long)vxk_global_id(2) * ny + vxk_global_id(1)) * nx + vxk_global_id(0);
            out[i] = in[i] + amount;
        })",
                     "add");
    adder->SetArguments({vxk_arg_f32(amount)});
    adder->SetInput(input);
    return adder;
}

void AssertClose(const Pixels &found, const Pixels &wanted, double tolerance)
{
    ck_assert(!wanted.empty());
    ck_assert_uint_eq(found.size(), wanted.size());
    for (size_t i = 0; i < found.size(); i++)
        if (!(std::abs(found[i] - wanted[i]) <= tolerance))
            ck_abort_msg("pixel %zu is %g, not %g", i, found[i], wanted[i]);
}

void UseStrictContext()
{
    auto options = vxk::defaults<vxk_context_opts>();
    options.strict = 1;
    vxk::SetContext(vxk::Context::from(vxk_context_create, &options));
}

void AssertTransfers(uint64_t uploads, uint64_t downloads)
{
    auto counters = vxk::defaults<vxk_counters>();
    vxk::check(vxk_context_counters(vxk::GetContext(), &counters));
    ck_assert_uint_eq(counters.uploads, uploads);
    ck_assert_uint_eq(counters.downloads, downloads);
}

static void UseBackend(vxk_backend backend)
{
    auto options = vxk::defaults<vxk_context_opts>();
    options.backend = backend;
    vxk::SetContext(vxk::Context::from(vxk_context_create, &options));
}

START_TEST(opencl_buffer_is_read_and_written)
{
    UseBackend(VXK_BACKEND_OPENCL);
    vxk_opencl_handles handles;
    vxk::check(vxk_opencl_get_handles(vxk::GetContext(), &handles));
    const Image::Pointer image = Noise();
    Pixels wanted = PixelsOf(image), found(wanted.size());
    {
        const auto buffer = std::as_const(*image).AcquireOpenCL();
        ck_assert_int_eq(clEnqueueReadBuffer(handles.queue, buffer.get(), CL_TRUE, 0,
                                             4 * found.size(), found.data(), 0, nullptr, nullptr),
                         CL_SUCCESS);
    }
    AssertClose(found, wanted);
    {
        const auto buffer = image->AcquireOpenCL(VXK_READ_WRITE);
        const float value = -1;
        ck_assert_int_eq(clEnqueueFillBuffer(handles.queue, buffer.get(), &value, 4, 0, 400, 0,
                                             nullptr, nullptr),
                         CL_SUCCESS);
    }
    std::fill_n(wanted.begin(), 100, -1);
    AssertClose(PixelsOf(image), wanted);
    AssertThrows(VXK_ERR_ARG, [&] { image->AcquireCuda(VXK_READ); });
}
END_TEST

template <class... Arguments> static void CallCuda(const char *name, Arguments... arguments)
{
    static void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    ck_assert_ptr_nonnull(driver);
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
    ck_assert_msg(function, "the driver lacks %s", name);
    const int result = function(arguments...);
    ck_assert_msg(result == 0, "%s gave %d", name, result);
}

START_TEST(cuda_buffer_is_read_and_written)
{
    UseBackend(VXK_BACKEND_CUDA);
    vxk_cuda_handles handles;
    vxk::check(vxk_cuda_get_handles(vxk::GetContext(), &handles));
    CallCuda("cuCtxSetCurrent", handles.context);
    const Image::Pointer image = Noise();
    Pixels wanted = PixelsOf(image), found(wanted.size());
    {
        const auto buffer = std::as_const(*image).AcquireCuda();
        CallCuda("cuMemcpyDtoHAsync_v2", found.data(), buffer.get(), 4 * found.size(),
                 handles.stream);
        CallCuda("cuStreamSynchronize", handles.stream);
    }
    AssertClose(found, wanted);
    {
        const auto buffer = image->AcquireCuda(VXK_READ_WRITE);
        const unsigned bitsOfMinusOne = 0xbf800000;
        CallCuda("cuMemsetD32Async", buffer.get(), bitsOfMinusOne, size_t{100}, handles.stream);
    }
    std::fill_n(wanted.begin(), 100, -1);
    AssertClose(PixelsOf(image), wanted);
    AssertThrows(VXK_ERR_ARG, [&] { image->AcquireOpenCL(VXK_READ); });
}
END_TEST

START_TEST(handles_own_and_maps_check_their_type)
{
    static_assert(VXK_VERSION_AT_LEAST(0, 1, 0));
    static_assert(!VXK_VERSION_AT_LEAST(VXK_VERSION_MAJOR, VXK_VERSION_MINOR + 1, 0));
    ck_assert_str_eq(vxk_version(), VXK_VERSION_STRING);

    const auto ctx = vxk::Context::from(vxk_context_create, nullptr);
    const vxk_image_desc desc = {vxk::type_of<float>(), 0, {3, 2, 1}, {}};
    float pixels[6] = {0, 1, 2, 3, 4, 5};
    int releases = 0;
    const vxk_release_fn count = [](void *user) { ++*static_cast<int *>(user); };
    auto image = vxk::Image::from(vxk_image_wrap, &desc, pixels, VXK_READ_WRITE, count, &releases);
    const auto statusOf = [](auto work) {
        try {
            work();
        } catch (const vxk::Error &error) {
            return error.status();
        }
        return VXK_OK;
    };
    {
        const vxk::Image copy = image;
        const vxk::Map<float> map(copy);
        map(2, 1) = 50;
        ck_assert_int_eq(statusOf([&] { vxk::Map<const float>{image}; }), VXK_ERR_BUSY);
    }
    ck_assert_int_eq(statusOf([&] { vxk::Map<int>{image}; }), VXK_ERR_ARG);
    ck_assert_int_eq(releases, 0);

    vxk::check(vxk_scale(ctx, image, image, 2, 0));
    const vxk::Fence fence = vxk::release_async(image);
    vxk::check(vxk_fence_wait(fence));
    ck_assert(vxk::is_reached(fence) && !image);
    ck_assert_int_eq(releases, 1);
    ck_assert_float_eq(pixels[5], 100);
}
END_TEST

int main(int argc, char **argv)
{
    Suite *suite = suite_create("itk");
    std::vector<TCase *> cases = {tcase_create("handles")};
    if (argc > 1) {
        const bool isCuda = !std::strcmp(argv[1], "cuda");
        const char *problem = vxk_backend_problem(isCuda ? VXK_BACKEND_CUDA : VXK_BACKEND_OPENCL);
        if (problem) {
            std::printf("skipped: %s\n", problem);
            return 77;
        }
        tcase_add_test(cases[0], isCuda ? cuda_buffer_is_read_and_written
                                        : opencl_buffer_is_read_and_written);
    } else {
        tcase_add_test(cases[0], handles_own_and_maps_check_their_type);
        cases.insert(cases.end(), {ImageTests(), FilterTests()});
    }
    for (TCase *tests : cases) {
        tcase_set_timeout(tests, 600);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    if (argc > 1) // The drivers are loaded by now, and would not survive a fork.
        srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    return srunner_ntests_failed(runner) > 0 || srunner_ntests_run(runner) == 0;
}
