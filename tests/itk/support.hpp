// What the tests of the ITK adapter share.
#ifndef TESTS_ITK_SUPPORT_HPP
#define TESTS_ITK_SUPPORT_HPP

#include <itkImageRegionIterator.h>
#include <voxkern/itk.hpp>

#include <check.h>
#include <random>
#include <vector>

#undef fail // Check's old macro, which would rename std::ifstream::fail().

using Image = vxk::GPUImage<float, 3>;
using PlainImage = itk::Image<float, 3>;
using Pixels = std::vector<float>;

TCase *ImageTests();
TCase *FilterTests();

// Whole numbers below 100, on an oblique grid whose indices do not start at 0.
Image::Pointer Noise(unsigned seed = 1);

// The buffered pixels, read in the way that leaves the device's copy current.
Pixels PixelsOf(const Image *image);
Pixels PixelsOf(const PlainImage *image);

// Reads through a kernel, so that only the device's copy counts.
Pixels PixelsOnDevice(const Image *image);

Pixels Plus(Pixels pixels, float amount);
void AddOnDevice(Image *image, float amount);
vxk::KernelImageFilter<Image>::Pointer DeviceAdder(const Image *input, float amount);
void AssertClose(const Pixels &found, const Pixels &wanted, double tolerance = 0);

// Keeps the host's and the device's copies apart, so that even a CPU counts transfers.
void UseStrictContext();
void AssertTransfers(uint64_t uploads, uint64_t downloads);

template <class Work> void AssertThrows(vxk_status status, Work work)
{
    try {
        work();
    } catch (const vxk::ItkError &error) {
        ck_assert_msg(error.GetStatus() == status, "%s", error.what());
        return;
    }
    ck_abort_msg("nothing was thrown");
}

#endif
