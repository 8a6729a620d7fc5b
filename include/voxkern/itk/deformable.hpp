/** @file
 *  Deformable registration that gives ITK's displacement field. */
#ifndef VOXKERN_ITK_DEFORMABLE_HPP
#define VOXKERN_ITK_DEFORMABLE_HPP

#include "field.hpp"
#include "registration.hpp"

#include <itkImageSource.h>

namespace vxk
{

/** vxk_register_deformable(). The output lies on the fixed image's grid and holds the whole
 *  mapping, for itk::DisplacementFieldTransform. A doubtful result is an exception, unless
 *  AcceptDoubtfulOn() was called. */
template <class TFixed, class TMoving = TFixed, class TReal = double>
class DeformableRegistrationFilter
    : public itk::ImageSource<
          itk::Image<itk::Vector<TReal, TFixed::ImageDimension>, TFixed::ImageDimension>>,
      public detail::RunsOnDevice
{
    static_assert(is_gpu_image<TFixed> && is_gpu_image<TMoving>,
                  "voxkern: unsupported image type; registration works on vxk::GPUImage");
    static constexpr unsigned N = TFixed::ImageDimension;
    static_assert(N == TMoving::ImageDimension,
                  "voxkern: unsupported dimension; both images must have the same");

  public:
    using Self = DeformableRegistrationFilter;
    using Pointer = itk::SmartPointer<Self>;
    using MaskType = GPUImage<unsigned char, N>;
    using DisplacementFieldType = itk::Image<itk::Vector<TReal, N>, N>;
    using Superclass = itk::ImageSource<DisplacementFieldType>;
    itkNewMacro(Self);
    itkTypeMacro(DeformableRegistrationFilter, ImageSource);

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

    void SetPreset(vxk_deformable_preset preset)
    {
        EditOptions().preset = preset;
    }
    void SetLinearStage(vxk_linear_stage stage)
    {
        EditOptions().linear = stage;
    }
    /** The other options. The masks, the start and the progress callback are the filter's own. */
    vxk_deformable_opts &EditOptions()
    {
        this->Modified();
        return m_Options;
    }

    itkSetMacro(AcceptDoubtful, bool);
    itkBooleanMacro(AcceptDoubtful);

    /** The same field, still on the device, for the C API. Null before the first update. */
    const Field &GetField() const
    {
        return m_Field;
    }
    /** The verdict and its evidence, also after the exception for a doubtful result. */
    const vxk_deformable_result &GetResult() const
    {
        return m_Result;
    }

    void UpdateOutputData(itk::DataObject *output) override
    {
        const detail::UpdateScope scope(this);
        Superclass::UpdateOutputData(output);
    }

  protected:
    DeformableRegistrationFilter()
    {
        this->SetPrimaryInputName("FixedImage"); // The output takes its grid.
        this->AddRequiredInputName("FixedImage");
        this->AddRequiredInputName("MovingImage");
    }

    void EnlargeOutputRequestedRegion(itk::DataObject *output) override
    {
        output->SetRequestedRegionToLargestPossibleRegion();
    }

    void GenerateData() override
    {
        m_Field = Field();
        m_Result = defaults<vxk_deformable_result>();
        Field found;
        detail::WithMask(GetFixedMask(), [&](const vxk_image *fixedMask) {
            detail::WithMask(GetMovingMask(), [&](const vxk_image *movingMask) {
                detail::WithItkErrors([&] { found = Search(fixedMask, movingMask); });
            });
        });
        if (m_Result.doubts != 0 && !m_AcceptDoubtful)
            throw ItkError(VXK_ERR_DATA, "the registration is doubtful: GetResult() says why, and "
                                         "AcceptDoubtfulOn() takes it all the same");
        m_Field = found;
        // Only the pixels, so that the output keeps the fixed image's first index.
        DisplacementFieldType *output = this->GetOutput();
        output->SetBufferedRegion(output->GetLargestPossibleRegion());
        output->SetPixelContainer(ToItkField<TReal, N>(m_Field)->GetPixelContainer());
    }

  private:
    Field Search(const vxk_image *fixedMask, const vxk_image *movingMask)
    {
        detail::Progress progress(*this);
        vxk_deformable_opts options = m_Options;
        options.fixed_mask = fixedMask;
        options.moving_mask = movingMask;
        options.start = &m_Start;
        options.progress = detail::Progress::Report;
        options.progress_user = &progress;
        const auto fixed = detail::LendWhole(GetFixedImage());
        const auto moving = detail::LendWhole(GetMovingImage());
        return Field::from([&](vxk_field **made) {
            progress.Check(
                vxk_register_deformable(GetContext(), fixed, moving, &options, made, &m_Result));
            return VXK_OK;
        });
    }

    vxk_deformable_opts m_Options = defaults<vxk_deformable_opts>();
    vxk_transform m_Start = vxk_transform_identity();
    bool m_AcceptDoubtful = false;
    vxk_deformable_result m_Result = defaults<vxk_deformable_result>();
    Field m_Field;
};

} // namespace vxk

#endif
