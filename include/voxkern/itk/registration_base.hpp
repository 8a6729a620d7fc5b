/** @file
 *  What the linear and the deformable registration filters share. */
#ifndef VOXKERN_ITK_REGISTRATION_BASE_HPP
#define VOXKERN_ITK_REGISTRATION_BASE_HPP

#include "device_filter.hpp"

namespace vxk
{
namespace detail
{

/** Calls `work` with the mask, which may be null, lent to the C API. */
template <class Mask, class Work> void WithMask(const Mask *mask, Work work)
{
    if (mask)
        work(LendWhole(mask));
    else
        work(nullptr);
}

/** `Base` is an itk::ProcessObject; `Options` and `Result` are the C call's structs. */
template <class Base, class TFixed, class TMoving, class Options, class Result>
class RegistrationBase : public Base, public RunsOnDevice
{
    static_assert(is_gpu_image<TFixed> && is_gpu_image<TMoving>,
                  "voxkern: unsupported image type; registration works on vxk::GPUImage");
    static constexpr unsigned N = TFixed::ImageDimension;
    static_assert(N == TMoving::ImageDimension,
                  "voxkern: unsupported dimension; both images must have the same");

  public:
    using MaskType = GPUImage<unsigned char, N>;

    itkSetInputMacro(FixedImage, TFixed);
    itkGetInputMacro(FixedImage, TFixed);
    itkSetInputMacro(MovingImage, TMoving);
    itkGetInputMacro(MovingImage, TMoving);
    itkSetInputMacro(FixedMask, MaskType);
    itkGetInputMacro(FixedMask, MaskType);
    itkSetInputMacro(MovingMask, MaskType);
    itkGetInputMacro(MovingMask, MaskType);

    /** Copies a linear transform, from which the registration begins. */
    void SetInitialTransform(const itk::Transform<double, N, N> *transform)
    {
        m_Start = transform ? FromItkTransform(*transform) : vxk_transform_identity();
        this->Modified();
    }

    /** The other options. The masks, the start and the progress callback are the filter's own. */
    Options &EditOptions()
    {
        this->Modified();
        return m_Options;
    }

    itkSetMacro(AcceptDoubtful, bool);
    itkBooleanMacro(AcceptDoubtful);

    /** The verdict and its evidence, also after the exception for a doubtful result. */
    const Result &GetResult() const
    {
        return m_Result;
    }

    void UpdateOutputData(itk::DataObject *output) override
    {
        const UpdateScope scope(this);
        Base::UpdateOutputData(output);
    }

  protected:
    RegistrationBase()
    {
        this->SetPrimaryInputName("FixedImage");
        this->AddRequiredInputName("FixedImage");
        this->AddRequiredInputName("MovingImage");
    }

    /** Lends the images to `search(fixed, moving, options, result)`, which returns the C call's
     *  status. Throws if that fails, or if the result is doubtful. */
    template <class Search> void RunSearch(Search search)
    {
        m_Result = defaults<Result>();
        WithMask(GetFixedMask(), [&](const vxk_image *fixedMask) {
            WithMask(GetMovingMask(), [&](const vxk_image *movingMask) {
                WithItkErrors([&] {
                    Progress progress(*this);
                    Options options = m_Options;
                    options.fixed_mask = fixedMask;
                    options.moving_mask = movingMask;
                    options.start = &m_Start;
                    options.progress = Progress::Report;
                    options.progress_user = &progress;
                    const auto fixed = LendWhole(GetFixedImage());
                    const auto moving = LendWhole(GetMovingImage());
                    progress.Check(search(fixed, moving, &options, &m_Result));
                });
            });
        });
        if (m_Result.doubts != 0 && !m_AcceptDoubtful)
            throw ItkError(VXK_ERR_DATA, "the registration is doubtful: GetResult() says why, and "
                                         "AcceptDoubtfulOn() takes it all the same");
    }

  private:
    Options m_Options = defaults<Options>();
    vxk_transform m_Start = vxk_transform_identity();
    bool m_AcceptDoubtful = false;
    Result m_Result = defaults<Result>();
};

} // namespace detail
} // namespace vxk

#endif
