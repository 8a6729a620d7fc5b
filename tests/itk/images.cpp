// GPUImage in ITK's own code. Pixels are small whole numbers, so results are exact.
#include "support.hpp"

#include <itkChangeInformationImageFilter.h>
#include <itkImageBufferRange.h>
#include <itkImageFileReader.h>
#include <itkImageFileWriter.h>
#include <itkMetaImageIO.h>
#include <itkNeighborhoodIterator.h>
#include <itkPermuteAxesImageFilter.h>
#include <itkUnaryGeneratorImageFilter.h>

#include <filesystem>
#include <thread>
#include <unistd.h>

static_assert(std::is_same_v<vxk::CudaImage<float, 3>, Image>);

static auto HostAdder(const Image *input, float amount)
{
    auto adder = itk::UnaryGeneratorImageFilter<Image, Image>::New();
    adder->SetFunctor([amount](const float &pixel) { return pixel + amount; });
    adder->SetNumberOfWorkUnits(7);
    adder->SetInput(input);
    return adder;
}

static auto Moved(const Image *input)
{
    auto change = itk::ChangeInformationImageFilter<Image>::New();
    change->SetInput(input);
    change->ChangeOriginOn();
    change->SetOutputOrigin(Image::PointType(5.0));
    return change;
}

START_TEST(chain_transfers_once_each_way)
{
    UseStrictContext();
    const Image::Pointer image = Noise();
    auto first = DeviceAdder(image, 1);
    auto change = Moved(first->GetOutput());
    auto second = DeviceAdder(change->GetOutput(), 2);
    second->Update();
    AssertTransfers(1, 0);
    AssertClose(PixelsOf(second->GetOutput()), Plus(PixelsOf(image), 3));
    ck_assert(second->GetOutput()->GetOrigin() == Image::PointType(5.0));
    AssertTransfers(1, 1);

    // Neither running again nor releasing the temporaries moves them, or the input.
    first->SetArguments({vxk_arg_f32(10)});
    first->ReleaseDataFlagOn();
    second->Update();
    first = nullptr;
    change = nullptr;
    AssertClose(PixelsOf(second->GetOutput()), Plus(PixelsOf(image), 12));
    AssertTransfers(1, 2);
}
END_TEST

START_TEST(host_filters_run_in_place_and_on_requested_regions)
{
    const Image::Pointer image = Noise();
    const Pixels before = PixelsOf(image);
    auto first = DeviceAdder(image, 1);
    auto host = HostAdder(first->GetOutput(), 2);
    host->InPlaceOn();
    auto last = DeviceAdder(host->GetOutput(), 4);
    last->Update();
    AssertClose(PixelsOf(last->GetOutput()), Plus(before, 7));
    ck_assert_msg(first->GetOutput()->GetPixelContainer()->Size() == 0, "it was not in place");

    const Image::RegionType part({{-1, 7, 3}}, {{5, 4, 3}});
    auto partial = HostAdder(last->GetOutput(), 8);
    partial->GetOutput()->SetRequestedRegion(part);
    partial->Update();
    const Image::Pointer piece = partial->GetOutput();
    piece->DisconnectPipeline();
    ck_assert(piece->GetBufferedRegion() == part);
    Pixels wanted;
    for (const auto &index : itk::ImageRegionIndexRange<3>(part))
        wanted.push_back(image->GetPixel(index) + 15);
    AssertClose(PixelsOnDevice(piece), wanted);
}
END_TEST

START_TEST(filter_on_plain_images_gets_current_pixels)
{
    const Image::Pointer image = Noise();
    auto device = DeviceAdder(image, 1);
    // It reads with itk::Image's own GetPixel(), and its default order changes nothing.
    auto plain = itk::PermuteAxesImageFilter<PlainImage>::New();
    plain->SetInput(device->GetOutput());
    for (const float amount : {1, 2}) {
        device->SetArguments({vxk_arg_f32(amount)});
        plain->Update();
        AssertClose(PixelsOf(plain->GetOutput()), Plus(PixelsOf(image), amount));
    }
}
END_TEST

START_TEST(files_are_written_and_read)
{
    const auto path =
        std::filesystem::temp_directory_path() / ("voxkern-" + std::to_string(getpid()) + ".mha");
    const Image::Pointer image = Noise();
    auto before = DeviceAdder(image, 1);
    auto writer = itk::ImageFileWriter<Image>::New();
    writer->SetImageIO(itk::MetaImageIO::New());
    writer->SetFileName(path);
    writer->SetInput(before->GetOutput());
    writer->SetNumberOfStreamDivisions(3);
    writer->Update();

    auto reader = itk::ImageFileReader<Image>::New();
    reader->SetImageIO(itk::MetaImageIO::New());
    reader->SetFileName(path);
    auto after = DeviceAdder(reader->GetOutput(), 2);
    after->Update();
    AssertClose(PixelsOf(after->GetOutput()), Plus(PixelsOf(image), 3));

    before->SetArguments({vxk_arg_f32(5)});
    writer->Update();
    reader->Modified();
    after->Update();
    AssertClose(PixelsOf(after->GetOutput()), Plus(PixelsOf(image), 7));
    std::filesystem::remove(path);
}
END_TEST

START_TEST(disconnected_outputs_keep_their_pixels)
{
    Image::Pointer image = Noise();
    const Pixels before = PixelsOf(image);
    auto adder = DeviceAdder(image, 1);
    std::vector<Image::Pointer> kept;
    for (int step = 0; step < 3; step++) {
        adder->Update();
        kept.push_back(adder->GetOutput());
        kept.back()->DisconnectPipeline();
        adder->SetInput(kept.back());
    }
    for (int step = 0; step < 3; step++)
        AssertClose(PixelsOf(kept[step]), Plus(before, step + 1));
}
END_TEST

START_TEST(kept_iterators_and_pointers_stay_current)
{
    const Image::Pointer image = Noise();
    const Image::RegionType region = image->GetBufferedRegion();
    {
        itk::ImageRegionIterator<Image> it(image, region);
        it.Set(1000);
        AddOnDevice(image, 1);
        ck_assert_float_eq(it.Get(), 1001);
        ck_assert_float_eq(PixelsOnDevice(image)[0], 1001);
        it.Value() = 2000;
        ck_assert_float_eq(PixelsOnDevice(image)[0], 2000);
    }
    {
        itk::NeighborhoodIterator<Image> it({{1, 1, 1}}, image, region);
        AddOnDevice(image, 1);
        ck_assert_float_eq(it.GetCenterPixel(), 2001);
    }
    AddOnDevice(image, 1);
    float &first = *itk::ImageBufferRange<Image>(*image).begin();
    ck_assert_float_eq(first, 2002);
    ck_assert_float_eq(PixelsOnDevice(image)[0], 2002);
    first = 3000;
    image->Modified();
    ck_assert_float_eq(PixelsOnDevice(image)[0], 3000);
}
END_TEST

START_TEST(threads_download_once)
{
    UseStrictContext();
    const Image::Pointer image = Noise();
    const Pixels wanted = Plus(PixelsOf(image), 1);
    AddOnDevice(image, 1);
    std::vector<Pixels> found(8);
    std::vector<std::thread> threads;
    for (Pixels &pixels : found)
        threads.emplace_back([&] { pixels = PixelsOf(image); });
    for (std::thread &thread : threads)
        thread.join();
    for (const Pixels &pixels : found)
        AssertClose(pixels, wanted);
    AssertTransfers(1, 1);
}
END_TEST

START_TEST(misuse_throws)
{
    auto image = Image::New();
    image->SetRegions(Image::SizeType{{4, 4, 4}});
    AssertThrows(VXK_ERR_ARG, [&] { image->Lend(VXK_READ); });
    image->AllocateOnDevice();
    AssertThrows(VXK_ERR_UNWRITTEN, [&] { DeviceAdder(image, 1)->Update(); });
    AssertThrows(VXK_ERR_UNSUPPORTED,
                 [&] { image->GetPixelContainer()->ContainerManageMemoryOff(); });
    const auto loan = image->Lend(VXK_WRITE);
    AssertThrows(VXK_ERR_BUSY, [&] { image->GetPixel({{0, 0, 0}}); });
}
END_TEST

START_TEST(failed_download_throws_and_loses_nothing)
{
    UseStrictContext();
    const Image::Pointer image = Noise();
    const Pixels wanted = Plus(PixelsOf(image), 1);
    AddOnDevice(image, 1);
    vxk::check(vxk_context_inject_failure(vxk::GetContext(), VXK_FAULT_COPY, 1));
    AssertThrows(VXK_ERR_DEVICE, [&] { PixelsOf(image); });
    AssertClose(PixelsOf(image), wanted);
}
END_TEST

// Random accesses to images that come to share pixels, against plain itk::Images that get the
// same calls, with the device's work done on the host.
START_TEST(random_accesses_match_plain_images)
{
    constexpr int count = 3;
    std::mt19937 random(_i);
    const Image::RegionType region({{2, -1, 4}}, {{5, 3, 2}}), reshaped({{0, 0, 0}}, {{3, 2, 5}});
    const size_t voxels = region.GetNumberOfPixels();
    Image::Pointer images[count];
    PlainImage::Pointer models[count];
    PlainImage::Pointer outsider = PlainImage::New(), outsiderModel = PlainImage::New();
    const auto renew = [&](auto &image, float value) {
        image->Initialize();
        image->SetRegions(region);
        image->Allocate();
        image->FillBuffer(value);
    };
    for (int i = 0; i < count; i++) {
        renew(images[i] = Image::New(), i);
        renew(models[i] = PlainImage::New(), i);
    }
    renew(outsider, 0);
    renew(outsiderModel, 0);

    for (int step = 0; step < 1500; step++) {
        const size_t i = random() % count, j = random() % count, offset = random() % voxels;
        const float value = random() % 100;
        const Image::Pointer image = images[i];
        const PlainImage::Pointer model = models[i];
        const auto index = image->ComputeIndex(offset);
        const auto onBoth = [&](auto call) {
            call(image, images[j], outsider);
            call(model, models[j], outsiderModel);
        };
        switch (random() % 18) {
        case 0:
            onBoth([&](auto it, auto, auto) { renew(it, value); });
            break;
        case 1:
            onBoth([&](auto it, auto, auto) { it->FillBuffer(value); });
            break;
        case 2:
            onBoth([&](auto it, auto, auto) { it->SetPixel(index, value); });
            break;
        case 3:
            onBoth([&](auto it, auto, auto) { (*it->GetPixelContainer())[offset] += value; });
            break;
        case 4:
            onBoth([&](auto it, auto other, auto) { it->Graft(other.GetPointer()); });
            break;
        case 5:
            onBoth([&](auto it, auto other, auto) {
                it->SetPixelContainer(other->GetPixelContainer());
                it->SetRegions(value < 30 ? reshaped : region);
            });
            break;
        case 6:
            onBoth([&](auto it, auto, auto plain) { plain->Graft(it.GetPointer()); });
            break;
        case 7:
            onBoth([&](auto it, auto, auto plain) { it->Graft(plain.GetPointer()); });
            break;
        case 8:
            onBoth([&](auto, auto, auto plain) { plain->GetBufferPointer()[offset] = value; });
            break;
        case 9:
            onBoth([&](auto, auto, auto plain) { renew(plain, value); });
            break;
        case 10:
            onBoth([&](auto it, auto, auto) {
                float *array = new float[voxels];
                std::fill_n(array, voxels, value);
                it->GetPixelContainer()->SetImportPointer(array, voxels, true);
            });
            break;
        case 11:
            vxk::check(vxk_fill(vxk::GetContext(), image->Lend(VXK_WRITE), value));
            model->FillBuffer(value);
            break;
        case 12:
        case 13:
            AddOnDevice(image, value);
            for (size_t k = 0; k < voxels; k++)
                model->GetBufferPointer()[k] += value;
            break;
        case 14:
            AssertClose(PixelsOf(outsider), PixelsOf(outsiderModel));
            break;
        case 15:
            AssertClose(PixelsOf(image), PixelsOf(model));
            break;
        default:
            AssertClose(PixelsOnDevice(image), PixelsOf(model));
        }
    }
}
END_TEST

TCase *ImageTests()
{
    TCase *tests = tcase_create("images");
    tcase_add_test(tests, chain_transfers_once_each_way);
    tcase_add_test(tests, host_filters_run_in_place_and_on_requested_regions);
    tcase_add_test(tests, filter_on_plain_images_gets_current_pixels);
    tcase_add_test(tests, files_are_written_and_read);
    tcase_add_test(tests, disconnected_outputs_keep_their_pixels);
    tcase_add_test(tests, kept_iterators_and_pointers_stay_current);
    tcase_add_test(tests, threads_download_once);
    tcase_add_test(tests, misuse_throws);
    tcase_add_test(tests, failed_download_throws_and_loses_nothing);
    tcase_add_loop_test(tests, random_accesses_match_plain_images, 0, 3);
    return tests;
}
