// Registers ultrasound to an MR volume whose header is off by a known shift, and resamples the MR.
#include <voxkern/itk.hpp>

#include <cstdio>

using Image = vxk::GPUImage<float, 3>;

// Your own images would come from itk::ImageFileReader<Image>.
Image::Pointer CopyOf(const vxk_image *phantom)
{
    auto image = Image::New();
    vxk::SetGrid(*image, vxk_image_describe(phantom));
    image->AllocateOnDevice();
    vxk::check(vxk_copy(vxk::GetContext(), image->Lend(VXK_WRITE), phantom));
    return image;
}

int main()
try {
    vxk_image *ultrasound, *mr;
    vxk::check(vxk_registration_phantom(48, 1, &ultrasound, &mr));
    const Image::Pointer fixed = CopyOf(vxk::Image(ultrasound)), moving = CopyOf(vxk::Image(mr));
    const double millimetres[3] = {6, -4, 3};
    const itk::Vector<double, 3> shift(millimetres);
    moving->SetOrigin(moving->GetOrigin() + shift);

    auto registration = vxk::ImageRegistrationMethod<Image>::New();
    registration->SetFixedImage(fixed);
    registration->SetMovingImage(moving);

    auto resample = vxk::ResampleImageFilter<Image>::New();
    resample->SetInput(moving);
    resample->SetTransformInput(registration->GetTransformOutput());
    resample->SetOutputParametersFromImage(fixed);
    resample->Update(); // Throws if the registration is doubtful.

    Image::PointType centre;
    fixed->TransformIndexToPhysicalPoint({{24, 24, 24}}, centre);
    const auto found = registration->GetTransform()->TransformPoint(centre) - centre;
    std::printf("shift at the centre: %.2f, %.2f, %.2f mm\n", found[0], found[1], found[2]);
    return (found - shift).GetNorm() < fixed->GetSpacing()[0] ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
