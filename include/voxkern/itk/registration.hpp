/** @file
 *  Linear registration that gives an ITK transform. */
#ifndef VOXKERN_ITK_REGISTRATION_HPP
#define VOXKERN_ITK_REGISTRATION_HPP

#include "registration_base.hpp"

#include <itkDataObjectDecorator.h>

namespace vxk
{

/** vxk_register(). A doubtful result is an exception, unless AcceptDoubtfulOn() was called. */
template <class TFixed, class TMoving = TFixed>
class ImageRegistrationMethod
    : public detail::RegistrationBase<itk::ProcessObject, TFixed, TMoving, vxk_register_opts,
                                      vxk_register_result>
{
    static constexpr unsigned N = TFixed::ImageDimension;

  public:
    using Self = ImageRegistrationMethod;
    using Pointer = itk::SmartPointer<Self>;
    using TransformType = itk::Transform<double, N, N>;
    using TransformOutputType = itk::DataObjectDecorator<TransformType>;
    itkNewMacro(Self);
    itkTypeMacro(ImageRegistrationMethod, ProcessObject);

    void SetModel(vxk_model model)
    {
        this->EditOptions().model = model;
    }
    void SetMetric(vxk_metric_kind metric)
    {
        this->EditOptions().metric = metric;
    }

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

  protected:
    ImageRegistrationMethod()
    {
        this->SetPrimaryOutput(TransformOutputType::New());
    }

    using itk::ProcessObject::MakeOutput;
    itk::DataObject::Pointer MakeOutput(itk::ProcessObject::DataObjectPointerArraySizeType) override
    {
        return TransformOutputType::New().GetPointer();
    }

    void GenerateOutputInformation() override
    {
    } // A transform takes none from an image.

    void GenerateData() override
    {
        m_Transform = nullptr;
        this->RunSearch([](const vxk_image *fixed, const vxk_image *moving,
                           const vxk_register_opts *options, vxk_register_result *result) {
            return vxk_register(GetContext(), fixed, moving, options, result);
        });
        m_Transform = ToItkTransform<N>(this->GetResult().transform);
        GetTransformOutput()->Set(m_Transform);
    }

  private:
    typename itk::AffineTransform<double, N>::Pointer m_Transform;
};

} // namespace vxk

#endif
