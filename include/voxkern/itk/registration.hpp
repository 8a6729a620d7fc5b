/** @file
 *  Linear registration that gives an ITK transform. */
#ifndef VOXKERN_ITK_REGISTRATION_HPP
#define VOXKERN_ITK_REGISTRATION_HPP

#include "device_filter.hpp"

#include <itkDataObjectDecorator.h>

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

} // namespace detail

/** vxk_register(). A doubtful result is an exception, unless AcceptDoubtfulOn() was called. */
template <class TFixed, class TMoving = TFixed>
class ImageRegistrationMethod : public itk::ProcessObject, public detail::RunsOnDevice
{
    static_assert(is_gpu_image<TFixed> && is_gpu_image<TMoving>,
                  "voxkern: unsupported image type; registration works on vxk::GPUImage");
    static constexpr unsigned N = TFixed::ImageDimension;
    static_assert(N == TMoving::ImageDimension,
                  "voxkern: unsupported dimension; both images must have the same");

  public:
    using Self = ImageRegistrationMethod;
    using Pointer = itk::SmartPointer<Self>;
    using MaskType = GPUImage<unsigned char, N>;
    using TransformType = itk::Transform<double, N, N>;
    using TransformOutputType = itk::DataObjectDecorator<TransformType>;
    itkNewMacro(Self);
    itkTypeMacro(ImageRegistrationMethod, ProcessObject);

    itkSetInputMacro(FixedImage, TFixed);
    itkGetInputMacro(FixedImage, TFixed);
    itkSetInputMacro(MovingImage, TMoving);
    itkGetInputMacro(MovingImage, TMoving);
    itkSetInputMacro(FixedMask, MaskType);
    itkGetInputMacro(FixedMask, MaskType);
    itkSetInputMacro(MovingMask, MaskType);
    itkGetInputMacro(MovingMask, MaskType);

    /** Copies a linear transform, from which the search begins. */
    void SetInitialTransform(const TransformType *transform)
    {
        m_Start = transform ? FromItkTransform(*transform) : vxk_transform_identity();
        this->Modified();
    }

    void SetModel(vxk_model model)
    {
        EditOptions().model = model;
    }
    void SetMetric(vxk_metric_kind metric)
    {
        EditOptions().metric = metric;
    }
    /** The other options. The masks, the start and the progress callback are the filter's own. */
    vxk_register_opts &EditOptions()
    {
        this->Modified();
        return m_Options;
    }

    itkSetMacro(AcceptDoubtful, bool);
    itkBooleanMacro(AcceptDoubtful);

    /** From fixed points to moving points. Null before the first update. */
    const itk::AffineTransform<double, N> *GetTransform() const
    {
        return m_Transform;
    }
    /** The same, for ResampleImageFilter::SetTransformInput(), ours or ITK's. */
    TransformOutputType *GetTransformOutput()
    {
        return static_cast<TransformOutputType *>(this->GetPrimaryOutput());
    }
    /** The verdict and its evidence, also after the exception for a doubtful result. */
    const vxk_register_result &GetResult() const
    {
        return m_Result;
    }

    void UpdateOutputData(itk::DataObject *output) override
    {
        const detail::UpdateScope scope(this);
        itk::ProcessObject::UpdateOutputData(output);
    }

  protected:
    ImageRegistrationMethod()
    {
        this->SetPrimaryInputName("FixedImage");
        this->AddRequiredInputName("FixedImage");
        this->AddRequiredInputName("MovingImage");
        this->SetPrimaryOutput(TransformOutputType::New());
    }

    using itk::ProcessObject::MakeOutput;
    itk::DataObject::Pointer MakeOutput(DataObjectPointerArraySizeType) override
    {
        return TransformOutputType::New().GetPointer();
    }

    void GenerateOutputInformation() override
    {
    } // A transform takes none from an image.

    void GenerateData() override
    {
        m_Transform = nullptr;
        m_Result = defaults<vxk_register_result>();
        detail::WithMask(GetFixedMask(), [&](const vxk_image *fixedMask) {
            detail::WithMask(GetMovingMask(), [&](const vxk_image *movingMask) {
                detail::WithItkErrors([&] { Search(fixedMask, movingMask); });
            });
        });
        if (m_Result.doubts != 0 && !m_AcceptDoubtful)
            throw ItkError(VXK_ERR_DATA, "the registration is doubtful: GetResult() says why, and "
                                         "AcceptDoubtfulOn() takes it all the same");
        m_Transform = ToItkTransform<N>(m_Result.transform);
        GetTransformOutput()->Set(m_Transform);
    }

  private:
    void Search(const vxk_image *fixedMask, const vxk_image *movingMask)
    {
        detail::Progress progress(*this);
        vxk_register_opts options = m_Options;
        options.fixed_mask = fixedMask;
        options.moving_mask = movingMask;
        options.start = &m_Start;
        options.progress = detail::Progress::Report;
        options.progress_user = &progress;
        const auto fixed = detail::LendWhole(GetFixedImage());
        const auto moving = detail::LendWhole(GetMovingImage());
        progress.Check(vxk_register(GetContext(), fixed, moving, &options, &m_Result));
    }

    vxk_register_opts m_Options = defaults<vxk_register_opts>();
    vxk_transform m_Start = vxk_transform_identity();
    bool m_AcceptDoubtful = false;
    vxk_register_result m_Result = defaults<vxk_register_result>();
    typename itk::AffineTransform<double, N>::Pointer m_Transform;
};

} // namespace vxk

#endif
