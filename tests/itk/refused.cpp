// Must fail to compile, with a message for each line.
#include <voxkern/itk.hpp>

static_assert(sizeof(vxk::GPUImage<long long, 3>) > 0);
static_assert(sizeof(vxk::CudaImage<float, 4>) > 0);
static_assert(sizeof(vxk::GaussianImageFilter<itk::Image<float, 3>>) > 0);
