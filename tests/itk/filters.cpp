// Each filter against ITK's own, or against a formula.
#include "support.hpp"

#include <itkResampleImageFilter.h>
#include <itkTranslationTransform.h>

using Vectors = itk::Image<itk::Vector<double, 3>, 3>;

template <class TImage> static auto PointOf(const TImage &image, typename TImage::IndexType index)
{
    typename TImage::PointType point;
    image.TransformIndexToPhysicalPoint(index, point);
    return point;
}

START_TEST(gaussian_matches_a_direct_sum)
{
    const Image::Pointer image = Noise();
    const Image::RegionType region = image->GetBufferedRegion();
    const double sigma = 2; // So the radii are 6, 4 and 3 voxels.
    auto blur = vxk::GaussianImageFilter<Image>::New();
    blur->SetInput(image);
    blur->SetSigma(sigma);
    blur->GetOutput()->SetRequestedRegion(Image::RegionType({{0, 6, 3}}, {{2, 2, 2}}));
    blur->Update();
    ck_assert(blur->GetOutput()->GetBufferedRegion() == region);

    const itk::ImageRegion<3> taps({{-6, -4, -3}}, {{13, 9, 7}});
    for (const Image::IndexType centre : {region.GetIndex(), Image::IndexType{{6, 11, 7}}}) {
        double sum = 0, weights = 0;
        for (const auto &tap : itk::ImageRegionIndexRange<3>(taps)) {
            Image::IndexType at;
            double weight = 1;
            for (unsigned axis = 0; axis < 3; axis++) {
                weight *=
                    std::exp(-0.5 * std::pow(tap[axis] * image->GetSpacing()[axis] / sigma, 2));
                at[axis] = std::clamp(centre[axis] + tap[axis], region.GetIndex(axis),
                                      region.GetUpperIndex()[axis]);
            }
            sum += weight * image->GetPixel(at);
            weights += weight;
        }
        // Float rounding of values below 100, over three passes.
        ck_assert_double_eq_tol(blur->GetOutput()->GetPixel(centre), sum / weights, 1e-4);
    }
}
END_TEST

START_TEST(gaussian_rounds_to_integers_in_2d)
{
    using Slice = vxk::CudaImage<short, 2>;
    auto image = Slice::New();
    image->SetRegions(Slice::SizeType{{15, 9}});
    image->SetSpacing(Slice::SpacingType(5.0));
    image->Allocate(true);
    image->SetPixel({{7, 4}}, -1000);
    auto blur = vxk::GaussianImageFilter<Slice>::New();
    blur->SetInput(image);
    blur->UseImageSpacingOff();
    blur->Update();
    ck_assert_int_eq(blur->GetOutput()->GetPixel({{8, 4}}), -97); // -1000 exp(-1/2) / 2.506^2
}
END_TEST

START_TEST(gradient_of_a_ramp_is_its_slope)
{
    const Image::Pointer image = Noise();
    const float slope[3] = {2, -3, 0.5};
    for (const auto &index : itk::ImageRegionIndexRange<3>(image->GetBufferedRegion())) {
        const auto point = PointOf(*image, index);
        image->SetPixel(index, slope[0] * point[0] + slope[1] * point[1] + slope[2] * point[2]);
    }
    auto gradient = vxk::GradientImageFilter<Image>::New();
    gradient->SetInput(image);
    gradient->Update();
    for (unsigned axis = 0; axis < 3; axis++) // Differences of floats of about 100.
        AssertClose(PixelsOf(gradient->GetOutput(axis)), Pixels(19 * 13 * 11, slope[axis]), 1e-4);
}
END_TEST

// An affine transform with a ripple.
class Ripple : public itk::AffineTransform<double, 3>
{
  public:
    using Self = Ripple;
    using Pointer = itk::SmartPointer<Self>;
    itkNewMacro(Self);
    bool IsLinear() const override
    {
        return false;
    }
    TransformCategoryEnum GetTransformCategory() const override
    {
        return TransformCategoryEnum::UnknownTransformCategory;
    }
    OutputPointType TransformPoint(const InputPointType &point) const override
    {
        OutputPointType moved = AffineTransform::TransformPoint(point);
        moved[0] += std::sin(point[2]);
        return moved;
    }
};

START_TEST(resample_matches_itk)
{
    const bool isLinear = _i == 0;
    const Image::Pointer image = Noise();
    auto transform = itk::AffineTransform<double, 3>::New();
    if (!isLinear)
        transform = Ripple::New().GetPointer();
    transform->SetCenter(PointOf(*image, {{6, 11, 7}}));
    transform->Rotate(0, 2, 0.21);
    transform->Translate(itk::Vector<double, 3>(0.73));
    auto grid = Image::New();
    grid->CopyInformation(image);
    grid->SetRegions(Image::RegionType({{-4, 3, 1}}, {{17, 14, 9}}));
    grid->SetSpacing(Image::SpacingType(1.37));

    auto source = DeviceAdder(image, 1);
    auto ours = vxk::ResampleImageFilter<Image>::New();
    auto theirs = itk::ResampleImageFilter<Image, Image>::New();
    const auto run = [&](auto &filter) {
        filter->SetInput(source->GetOutput());
        filter->SetTransform(transform);
        filter->SetOutputParametersFromImage(grid);
        filter->SetDefaultPixelValue(-5);
        filter->Update();
        ck_assert(filter->GetOutput()->GetBufferedRegion() == grid->GetBufferedRegion());
        return PixelsOf(filter->GetOutput());
    };
    // Float positions are good to 1e-6 voxel, and neighbours differ by up to 100.
    const Pixels before = run(ours);
    AssertClose(before, run(theirs), 1e-3);

    transform->Translate(itk::Vector<double, 3>(1.1));
    ours->Update();
    theirs->Update();
    ck_assert(PixelsOf(ours->GetOutput()) != before);
    AssertClose(PixelsOf(ours->GetOutput()), PixelsOf(theirs->GetOutput()), 1e-3);
}
END_TEST

START_TEST(fields_convert_both_ways)
{
    const Image::Pointer image = Noise();
    const Image::RegionType region = image->GetBufferedRegion();
    auto vectors = Vectors::New();
    vectors->CopyInformation(image);
    vectors->SetRegions(region);
    vectors->Allocate();
    const Image::IndexType target = {{4, 9, 6}}; // Where the field takes every voxel.
    for (const auto &index : itk::ImageRegionIndexRange<3>(region))
        vectors->SetPixel(index, PointOf(*image, target) - PointOf(*image, index));
    const vxk::Field field = vxk::FromItkField(*vectors);

    auto warp = vxk::ResampleImageFilter<Image>::New();
    warp->SetInput(image);
    warp->SetDisplacementField(field);
    warp->SetReferenceImage(image);
    warp->UseReferenceImageOn();
    warp->Update();
    const size_t count = region.GetNumberOfPixels();
    AssertClose(PixelsOf(warp->GetOutput()), Pixels(count, image->GetPixel(target)), 1e-3);

    const Vectors::Pointer back = vxk::ToItkField<double, 3>(field);
    ck_assert(std::equal(back->GetBufferPointer(), back->GetBufferPointer() + count,
                         vectors->GetBufferPointer()));
    const auto last = PointOf(*back, back->GetBufferedRegion().GetUpperIndex());
    ck_assert(last.EuclideanDistanceTo(PointOf(*image, region.GetUpperIndex())) < 1e-12);
    AssertThrows(VXK_ERR_ARG, [&] { vxk::ToItkField<double, 3>(nullptr); });
}
END_TEST

// The scene of RTK's SART test, with the sphere at `x`.
struct Scene {
    explicit Scene(double x = 0)
    {
        const vxk_scan_view first = {600, 1200, 0, 0, 0, {}, {}};
        scan = vxk::Scan::from(vxk_scan_create_orbit, &first, 180, 360, nullptr);
        const vxk_ellipsoid sphere = {1, {x, 0, 0}, {90, 90, 90}, {}};
        vxk::check(vxk_phantom_project(projections->Lend(VXK_WRITE), &sphere, 1, scan));
        vxk::check(vxk_phantom_draw(truth->Lend(VXK_WRITE), &sphere, 1));
    }

    static Image::Pointer Constant(long firstSlice, unsigned slices, double spacing, float value)
    {
        auto image = Image::New();
        image->SetRegions(Image::RegionType({{0, 0, firstSlice}}, {{64, 64, slices}}));
        image->SetSpacing(Image::SpacingType(spacing));
        image->SetOrigin(Image::PointType(1 - 32 * spacing));
        image->Allocate();
        image->FillBuffer(value);
        return image;
    }

    template <class Filter> Pixels Run(Filter filter, const Image *start, const Image *input) const
    {
        filter->SetGeometry(scan);
        filter->SetInput(0, start);
        filter->SetInput(1, input);
        filter->Update();
        return PixelsOf(filter->GetOutput());
    }

    void AssertWithinLimitsOfRtk(const Pixels &found) const
    {
        const Pixels wanted = PixelsOf(truth);
        double error = 0, squaredError = 0;
        for (size_t i = 0; i < wanted.size(); i++) {
            error += std::abs(found[i] - wanted[i]) / wanted.size();
            squaredError += std::pow(found[i] - wanted[i], 2) / wanted.size();
        }
        ck_assert_double_lt(error, 0.032);
        ck_assert_double_gt(20 * std::log10(2) - 10 * std::log10(squaredError), 28.6);
    }

    vxk::Scan scan;
    Image::Pointer projections = Constant(0, 180, 8, 0), truth = Constant(0, 64, 4, 0);
};

START_TEST(projectors_add_the_views_of_their_slices)
{
    const Scene scene(30);
    const Image::Pointer twoViews = Scene::Constant(45, 2, 8, 7);
    const Pixels projected =
        scene.Run(vxk::ForwardProjectionImageFilter<Image>::New(), twoViews, scene.truth);
    double error = 0;
    for (size_t i = 0; i < projected.size(); i++)
        error += std::abs(projected[i] - 7 - scene.projections->GetBufferPointer()[45 * 4096 + i]);
    ck_assert_double_lt(error / projected.size(), 1); // A quarter of a voxel of the drawn sphere.

    const Image::Pointer ones = Scene::Constant(0, 64, 4, 1);
    auto back = vxk::BackProjectionImageFilter<Image>::New();
    scene.Run(back, ones, twoViews);
    ck_assert_float_eq_tol(back->GetOutput()->GetPixel({{30, 31, 32}}), 1 + 2 * 7, 1e-4);

    back->MatchedOn();
    back->AccumulateOff();
    const Pixels adjoint = scene.Run(back, ones, twoViews), truth = PixelsOf(scene.truth);
    const double inVolume = std::inner_product(truth.begin(), truth.end(), adjoint.begin(), 0.0);
    const Pixels integrals = Plus(projected, -7);
    const double inStack = 7 * std::accumulate(integrals.begin(), integrals.end(), 0.0);
    ck_assert_double_eq_tol(inVolume / inStack, 1, 1e-4);
}
END_TEST

START_TEST(fdk_adds_to_its_first_input)
{
    const Scene scene;
    auto fdk = vxk::FDKConeBeamReconstructionFilter<Image>::New();
    scene.AssertWithinLimitsOfRtk(
        Plus(scene.Run(fdk, Scene::Constant(0, 64, 4, 3), scene.projections), -3));
}
END_TEST

START_TEST(sart_passes_the_test_of_rtk_and_can_be_aborted)
{
    const Scene scene;
    auto sart = vxk::SARTConeBeamReconstructionFilter<Image>::New();
    sart->SetNumberOfIterations(1);
    sart->SetLambda(0.5);
    scene.AssertWithinLimitsOfRtk(scene.Run(sart, Scene::Constant(0, 64, 4, 0), scene.projections));

    sart->SetLambda(1e-6); // So it stays where it starts.
    AssertClose(scene.Run(sart, scene.truth, scene.projections), PixelsOf(scene.truth), 1e-3);

    sart->AddObserver(itk::ProgressEvent(), [&](const auto &) { sart->AbortGenerateDataOn(); });
    sart->Modified();
    try {
        sart->Update();
        ck_abort_msg("it was not aborted");
    } catch (const itk::ProcessAborted &) {
    }
    sart->SetGatingWeights({1, 0});
    AssertThrows(VXK_ERR_ARG, [&] { sart->Update(); });
}
END_TEST

START_TEST(transforms_keep_their_points_in_2d)
{
    const vxk_transform matrix = {{{1, 2, 0, 3}, {4, 5, 0, 6}, {0, 0, 1, 0}}};
    const auto transform = vxk::ToItkTransform<2>(matrix);
    const auto mapped = transform->TransformPoint(itk::Point<double, 2>({10, 100}));
    ck_assert(mapped[0] == 213 && mapped[1] == 546);
    const vxk_transform back = vxk::FromItkTransform(*transform);
    ck_assert_mem_eq(&back, &matrix, sizeof matrix);
}
END_TEST

// examples/itk/register.cpp checks a registration that succeeds.
START_TEST(doubtful_registration_throws)
{
    const Image::Pointer fixed = Noise(1), moving = Noise(2);
    auto registration = vxk::ImageRegistrationMethod<Image>::New();
    registration->SetFixedImage(fixed);
    registration->SetMovingImage(moving);
    AssertThrows(VXK_ERR_DATA, [&] { registration->Update(); });
    ck_assert(registration->GetResult().doubts != 0 && !registration->GetTransform());
    registration->AcceptDoubtfulOn();
    registration->Update();
    ck_assert(registration->GetTransform());
}
END_TEST

START_TEST(deformable_field_lies_on_the_fixed_grid)
{
    using Plane = vxk::GPUImage<float, 2>;
    const auto waves = [](double shift, double pace) {
        auto image = Plane::New();
        image->SetRegions(Plane::RegionType({{-7, 4}}, {{70, 60}}));
        image->SetSpacing(1.5);
        image->Allocate();
        for (itk::ImageRegionIterator<Plane> it(image, image->GetBufferedRegion()); !it.IsAtEnd();
             ++it) {
            const double x = pace * (it.GetIndex()[0] + shift), y = pace * it.GetIndex()[1];
            it.Set(static_cast<float>(std::sin(x + 2 * std::sin(0.4 * y)) +
                                      std::sin(0.9 * y + 2 * std::sin(0.3 * x))));
        }
        return image;
    };
    const Plane::Pointer fixed = waves(2, 0.5), moving = waves(0, 0.5), other = waves(0, 2.3);
    auto filter = vxk::DeformableRegistrationFilter<Plane>::New();
    filter->SetFixedImage(fixed);
    filter->SetMovingImage(moving);
    filter->SetLinearStage(VXK_LINEAR_NONE);
    filter->Update();
    const auto *field = filter->GetOutput();
    ck_assert(field->GetBufferedRegion() == fixed->GetBufferedRegion());
    ck_assert(field->GetSpacing() == fixed->GetSpacing() && filter->GetField());
    const auto shift = field->GetPixel({{28, 34}});
    ck_assert_double_lt(std::hypot(shift[0] - 3, shift[1]), 0.3);

    // A start that leaves no overlap, and an empty mask of either image, each reach the C call.
    const auto start = itk::TranslationTransform<double, 2>::New();
    start->Translate(itk::Vector<double, 2>(1000.0));
    filter->SetInitialTransform(start);
    AssertThrows(VXK_ERR_DATA, [&] { filter->Update(); });
    filter->SetInitialTransform(nullptr);
    const auto empty = vxk::GPUImage<unsigned char, 2>::New();
    empty->CopyInformation(fixed);
    empty->SetRegions(fixed->GetBufferedRegion());
    empty->Allocate(true);
    filter->SetFixedMask(empty);
    AssertThrows(VXK_ERR_DATA, [&] { filter->Update(); });
    filter->SetFixedMask(nullptr);
    filter->SetMovingMask(empty);
    AssertThrows(VXK_ERR_DATA, [&] { filter->Update(); });
    filter->SetMovingMask(nullptr);
    filter->Update();

    filter->SetMovingImage(other);
    AssertThrows(VXK_ERR_DATA, [&] { filter->Update(); });
    ck_assert(filter->GetResult().doubts == VXK_DOUBT_CHANCE && !filter->GetField());
}
END_TEST

TCase *FilterTests()
{
    TCase *tests = tcase_create("filters");
    tcase_add_test(tests, gaussian_matches_a_direct_sum);
    tcase_add_test(tests, gaussian_rounds_to_integers_in_2d);
    tcase_add_test(tests, gradient_of_a_ramp_is_its_slope);
    tcase_add_loop_test(tests, resample_matches_itk, 0, 2);
    tcase_add_test(tests, fields_convert_both_ways);
    tcase_add_test(tests, projectors_add_the_views_of_their_slices);
    tcase_add_test(tests, fdk_adds_to_its_first_input);
    tcase_add_test(tests, sart_passes_the_test_of_rtk_and_can_be_aborted);
    tcase_add_test(tests, transforms_keep_their_points_in_2d);
    tcase_add_test(tests, doubtful_registration_throws);
    tcase_add_test(tests, deformable_field_lies_on_the_fixed_grid);
    return tests;
}
