// RTK's SART test, built from single filters as RTK builds it. The volume passes through
// itk::ChangeInformationImageFilter before each forward projection, which made itk::CudaImage read
// uninitialised device memory.
#include <itkChangeInformationImageFilter.h>
#include <itkExtractImageFilter.h>
#include <voxkern/itk.hpp>

#include <cstdio>
#include <random>

using Image = vxk::CudaImage<float, 3>;
constexpr unsigned side = 64, views = 180;

const char *const kernels = R"(
VXK_FN long voxel(int nx, int ny)
{
    return ((long)vxk_global_id(2) * ny + vxk_global_id(1)) * nx + vxk_global_id(0);
}

VXK_KERNEL void correct(VXK_GLOBAL const float *measured, VXK_GLOBAL const float *projected,
                        VXK_GLOBAL const float *ray_length, VXK_GLOBAL float *out,
                        int nx, int ny, int nz, float lambda)
{
    const long i = voxel(nx, ny);
    if (ray_length[i] > 1e-5f)
        out[i] = lambda * (measured[i] - projected[i]) / ray_length[i];
}

VXK_KERNEL void update(VXK_GLOBAL const float *volume, VXK_GLOBAL const float *change,
                       VXK_GLOBAL const float *weight, VXK_GLOBAL float *out, int nx, int ny, int nz)
{
    const long i = voxel(nx, ny);
    out[i] = weight[i] > 1e-5f ? volume[i] + change[i] / weight[i] : volume[i];
})";

Image::Pointer Constant(unsigned slices, double spacing, double origin, float value)
{
    auto image = Image::New();
    image->SetRegions(Image::SizeType{{side, side, slices}});
    image->SetSpacing(Image::SpacingType(spacing));
    image->SetOrigin(Image::PointType(origin));
    image->Allocate();
    image->FillBuffer(value);
    return image;
}

Image::Pointer Volume(float value)
{
    return Constant(side, 4, -127, value);
}

Image::Pointer Stack(float value)
{
    return Constant(views, 8, -255, value);
}

template <class Projector>
typename Projector::Pointer Project(const vxk_scan *scan, const Image *grid, const Image *input)
{
    auto projector = Projector::New();
    projector->SetGeometry(scan);
    projector->AccumulateOff();
    projector->SetInput(0, grid);
    projector->SetInput(1, input);
    return projector;
}

Image::Pointer Reconstruct(const Image *projections, const vxk_scan *scan)
{
    using Forward = vxk::ForwardProjectionImageFilter<Image>;
    using Back = vxk::BackProjectionImageFilter<Image>;
    const Image::Pointer onesVolume = Volume(1), onesStack = Stack(1);

    auto measured = itk::ExtractImageFilter<Image, Image>::New();
    measured->SetInput(projections);
    auto ones = itk::ExtractImageFilter<Image, Image>::New();
    ones->SetInput(onesStack);
    auto change = itk::ChangeInformationImageFilter<Image>::New();
    auto projected = Project<Forward>(scan, measured->GetOutput(), change->GetOutput());
    auto rayLength = Project<Forward>(scan, measured->GetOutput(), onesVolume);

    auto correct = vxk::KernelImageFilter<Image>::New();
    correct->SetKernel(kernels, "correct");
    correct->SetArguments({vxk_arg_f32(0.5f)});
    correct->SetInput(0, measured->GetOutput());
    correct->SetInput(1, projected->GetOutput());
    correct->SetInput(2, rayLength->GetOutput());
    auto back = Project<Back>(scan, onesVolume, correct->GetOutput());
    auto weight = Project<Back>(scan, onesVolume, ones->GetOutput());

    auto update = vxk::KernelImageFilter<Image>::New();
    update->SetKernel(kernels, "update");
    update->SetInput(1, back->GetOutput());
    update->SetInput(2, weight->GetOutput());

    std::vector<itk::IndexValueType> order(views);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(1));
    Image::Pointer volume = Volume(0);
    for (const itk::IndexValueType view : order) {
        const Image::RegionType slice({{0, 0, view}}, {{side, side, 1}});
        measured->SetExtractionRegion(slice);
        ones->SetExtractionRegion(slice);
        change->SetInput(volume);
        update->SetInput(0, volume);
        update->Update();
        volume = update->GetOutput();
        volume->DisconnectPipeline();
    }
    return volume;
}

int main()
try {
    vxk_scan_view first{};
    first.sid = 600;
    first.sdd = 1200;
    const auto scan = vxk::Scan::from(vxk_scan_create_orbit, &first, views, 360, nullptr);
    const vxk_ellipsoid sphere = {1, {0, 0, 0}, {90, 90, 90}, {0, 0, 0}};
    const Image::Pointer projections = Stack(0), truth = Volume(0);
    vxk::check(vxk_phantom_project(projections->Lend(VXK_WRITE), &sphere, 1, scan));
    vxk::check(vxk_phantom_draw(truth->Lend(VXK_WRITE), &sphere, 1));

    const Image::Pointer volume = Reconstruct(projections, scan);

    const float *found = volume->GetBufferPointer(), *wanted = truth->GetBufferPointer();
    const size_t voxels = side * side * side;
    double error = 0, squaredError = 0;
    for (size_t i = 0; i < voxels; i++) {
        const double difference = found[i] - wanted[i];
        error += std::abs(difference) / voxels;
        squaredError += difference * difference / voxels;
    }
    const double psnr = 20 * std::log10(2.0) - 10 * std::log10(squaredError);
    auto counters = vxk::defaults<vxk_counters>();
    vxk::check(vxk_context_counters(vxk::GetContext(), &counters));
    std::printf("error per voxel %.4f, PSNR %.2f dB, downloads %d\n", error, psnr,
                static_cast<int>(counters.downloads));
    const bool meetsLimitsOfRtk = error < 0.032 && psnr > 28.6;
    return meetsLimitsOfRtk && counters.downloads <= 1 ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
