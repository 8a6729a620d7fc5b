/** @file
 *  Resampling, with the setters of itk::ResampleImageFilter. */
#ifndef VOXKERN_ITK_RESAMPLE_HPP
#define VOXKERN_ITK_RESAMPLE_HPP

#include "device_filter.hpp"
#include "field.hpp"

#include <itkDataObjectDecorator.h>
#include <itkIndexRange.h>

namespace vxk
{

/** vxk_resample(), through any transform of ITK. One that is not linear is first evaluated on the
 *  host, at each voxel of the output. */
template <class TInput, class TOutput = TInput>
class ResampleImageFilter : public DeviceImageFilter<TInput, TOutput>
{
    static constexpr unsigned N = TInput::ImageDimension;

  public:
    using Self = ResampleImageFilter;
    using Superclass = DeviceImageFilter<TInput, TOutput>;
    using Pointer = itk::SmartPointer<Self>;
    using TransformType = itk::Transform<double, N, N>;
    using TransformInputType = itk::DataObjectDecorator<TransformType>;
    using GridType = itk::ImageBase<N>;
    itkNewMacro(Self);
    itkTypeMacro(ResampleImageFilter, DeviceImageFilter);

    /** From output points to input points. Default: the identity. */
    void SetTransform(const TransformType *transform)
    {
        auto input = TransformInputType::New();
        input->Set(transform);
        SetTransformInput(input);
    }
    itkSetInputMacro(TransformInput, TransformInputType);
    itkGetInputMacro(TransformInput, TransformInputType);

    /** Moves each output point before the transform does, which must then be linear. The field
     *  stays on the device; call Modified() after changing it. */
    void SetDisplacementField(Field field)
    {
        m_Field = std::move(field);
        this->Modified();
    }

    /** Default: linear. */
    void SetInterpolation(vxk_interpolation order)
    {
        this->SetOption(m_Options.interpolation, order);
    }
    void SetDefaultPixelValue(double value)
    {
        this->SetOption(m_Options.fill, value);
    }

    /** @name The output's grid
     *  @{ */
    itkSetMacro(Size, typename GridType::SizeType);
    itkSetMacro(OutputStartIndex, typename GridType::IndexType);
    itkSetMacro(OutputOrigin, typename GridType::PointType);
    itkSetMacro(OutputSpacing, typename GridType::SpacingType);
    itkSetMacro(OutputDirection, typename GridType::DirectionType);
    void SetOutputParametersFromImage(const GridType *image)
    {
        SetSize(image->GetLargestPossibleRegion().GetSize());
        SetOutputStartIndex(image->GetLargestPossibleRegion().GetIndex());
        SetOutputOrigin(image->GetOrigin());
        SetOutputSpacing(image->GetSpacing());
        SetOutputDirection(image->GetDirection());
    }
    itkSetInputMacro(ReferenceImage, GridType);
    itkGetInputMacro(ReferenceImage, GridType);
    itkSetMacro(UseReferenceImage, bool);
    itkBooleanMacro(UseReferenceImage);
    /** @} */

  protected:
    ResampleImageFilter()
    {
        m_OutputDirection.SetIdentity();
    }

    void VerifyInputInformation() ITKv5_CONST override
    {
    } // The grids may differ.

    void GenerateOutputInformation() override
    {
        TOutput *output = this->GetOutput();
        if (m_UseReferenceImage && GetReferenceImage()) {
            output->CopyInformation(GetReferenceImage());
        } else {
            output->SetLargestPossibleRegion({m_OutputStartIndex, m_Size});
            output->SetOrigin(m_OutputOrigin);
            output->SetSpacing(m_OutputSpacing);
            output->SetDirection(m_OutputDirection);
        }
        if (output->GetLargestPossibleRegion().GetNumberOfPixels() == 0)
            throw ItkError(VXK_ERR_ARG, "the output has no size; call SetSize(), or "
                                        "SetReferenceImage() and UseReferenceImageOn()");
    }

    void GenerateOnDevice(vxk_context *ctx) override
    {
        const TransformType *transform = GetTransformInput() ? GetTransformInput()->Get() : nullptr;
        vxk_transform matrix = vxk_transform_identity();
        Field field = m_Field;
        if (transform && !transform->IsLinear() && !m_Field)
            field = Evaluate(*transform);
        else if (transform)
            matrix = FromItkTransform(*transform);

        const auto input = this->LendInput();
        const auto output = this->GetOutput()->Lend(VXK_WRITE);
        if (!field)
            return check(vxk_resample(ctx, output, input, &matrix, &m_Options));
        const vxk_image *const components[3] = {vxk_field_component(field, 0),
                                                vxk_field_component(field, 1),
                                                vxk_field_component(field, 2)};
        check(vxk_resample_field(ctx, output, input, components, &matrix, &m_Options));
    }

  private:
    Field Evaluate(const TransformType &transform)
    {
        auto vectors = itk::Image<itk::Vector<double, N>, N>::New();
        vectors->CopyInformation(this->GetOutput());
        vectors->SetRegions(this->GetOutput()->GetBufferedRegion());
        vectors->Allocate();
        this->GetMultiThreader()->template ParallelizeImageRegion<N>(
            vectors->GetBufferedRegion(),
            [&](const itk::ImageRegion<N> &region) {
                for (const auto &index : itk::ImageRegionIndexRange<N>(region)) {
                    itk::Point<double, N> point;
                    vectors->TransformIndexToPhysicalPoint(index, point);
                    vectors->SetPixel(index, transform.TransformPoint(point) - point);
                }
            },
            nullptr);
        return FromItkField(*vectors);
    }

    typename GridType::SizeType m_Size{};
    typename GridType::IndexType m_OutputStartIndex{};
    typename GridType::PointType m_OutputOrigin{0.0};
    typename GridType::SpacingType m_OutputSpacing{1.0};
    typename GridType::DirectionType m_OutputDirection;
    bool m_UseReferenceImage = false;
    Field m_Field;
    vxk_resample_opts m_Options = defaults<vxk_resample_opts>();
};

} // namespace vxk

#endif
