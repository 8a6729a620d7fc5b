// In one program, ITK reads what voxkern wrote and the reverse, in every format that both have.
// The argument starts the names of the files.
#include <dlfcn.h>
#include <itkAffineTransform.h>
#include <itkImageFileReader.h>
#include <itkImageFileWriter.h>
#include <itkTransformFileReader.h>
#include <itkTransformFileWriter.h>
#include <voxkern/io.h>

#include <algorithm>
#include <numeric>

// The host's own functions, named like those that voxkern calls in its libraries, and like those
// that the libraries call in themselves.
#define NAMESAKE(name)                                                                             \
    extern "C" void name()                                                                         \
    {                                                                                              \
        std::cerr << "the host's " #name " was called\n";                                          \
        std::abort();                                                                              \
    }
NAMESAKE(nifti_dmat44_to_quatern)
NAMESAKE(nifti_dmat33_polar)
NAMESAKE(nrrdRead)
NAMESAKE(nrrdInit)
NAMESAKE(isal_deflate)
NAMESAKE(TIFFClose)
NAMESAKE(TIFFCleanup)

namespace
{

void require(bool holds, const std::string &otherwise)
{
    if (!holds)
        throw std::runtime_error(otherwise);
}

void check(vxk_status status)
{
    require(status == VXK_OK, vxk_last_error());
}

template <unsigned Dimension>
void exchange_image(const std::string &stem, const std::string &suffix)
{
    using Image = itk::Image<uint16_t, Dimension>;
    typename Image::SizeType size;
    for (unsigned axis = 0; axis < Dimension; axis++)
        size[axis] = 7 - axis;
    auto original = Image::New();
    original->SetRegions(size);
    original->Allocate();
    std::vector<uint16_t> expected(original->GetBufferedRegion().GetNumberOfPixels());
    std::iota(expected.begin(), expected.end(), 1000);
    std::copy(expected.begin(), expected.end(), original->GetBufferPointer());

    const std::string by_itk = stem + "_itk" + suffix, by_voxkern = stem + "_voxkern" + suffix;
    itk::WriteImage(original, by_itk);
    vxk_read_opts as_written = {};
    as_written.struct_size = sizeof as_written;
    as_written.type = VXK_U16;
    vxk_image *image;
    check(vxk_read_image(nullptr, by_itk.c_str(), &as_written, &image));
    std::vector<uint16_t> pixels(expected.size());
    check(vxk_image_get_pixels(image, pixels.data(), pixels.size() * sizeof pixels[0]));
    require(pixels == expected, "voxkern misreads " + by_itk);

    check(vxk_write_image(by_voxkern.c_str(), image, nullptr));
    vxk_image_release(image);
    const auto returned = itk::ReadImage<Image>(by_voxkern);
    require(returned->GetBufferedRegion().GetSize() == size &&
                std::equal(expected.begin(), expected.end(), returned->GetBufferPointer()),
            "ITK misreads " + by_voxkern);
}

void exchange_transform(const std::string &stem, const std::string &suffix)
{
    auto original = itk::AffineTransform<double, 3>::New();
    original->Shear(0, 1, 0.25);
    original->Translate(itk::Vector<double, 3>(1.5));

    const std::string by_itk = stem + "_itk" + suffix, by_voxkern = stem + "_voxkern" + suffix;
    auto writer = itk::TransformFileWriter::New();
    writer->SetInput(original);
    writer->SetFileName(by_itk);
    writer->Update();
    vxk_transform transform;
    check(vxk_read_transform(by_itk.c_str(), nullptr, &transform));
    require(transform.m[0][1] == 0.25 && transform.m[2][3] == 1.5, "voxkern misreads " + by_itk);

    check(vxk_write_transform(by_voxkern.c_str(), &transform, nullptr));
    auto reader = itk::TransformFileReader::New();
    reader->SetFileName(by_voxkern);
    reader->Update();
    require(reader->GetTransformList()->front()->GetParameters() == original->GetParameters(),
            "ITK misreads " + by_voxkern);
}

} // namespace

int main(int argc, char **argv)
try {
    require(argc == 2, "usage: beside_itk STEM");
    for (auto suffix :
         {".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd", ".mnc", ".tif", ".mrc"})
        exchange_image<3>(argv[1], suffix);
    exchange_image<2>(argv[1], ".png");
    for (auto suffix : {".tfm", ".mat", ".h5"})
        exchange_transform(argv[1], suffix);

    // Of libraries that voxkern has used by now, and that ITK does not link.
    for (std::string name : {"nifti_swap_as_nifti2", "nrrdNuke", "isal_inflate"})
        require(!dlsym(RTLD_DEFAULT, name.c_str()), name + " has joined the host's names");
} catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
