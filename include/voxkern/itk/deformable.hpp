/** @file
 *  Deformable registration that gives ITK's displacement field. */
#ifndef VOXKERN_ITK_DEFORMABLE_HPP
#define VOXKERN_ITK_DEFORMABLE_HPP

#include "field.hpp"
#include "registration_base.hpp"

#include <itkImageSource.h>

namespace vxk
{

/** vxk_register_deformable(). The output lies on the fixed image's grid and holds the whole
 *  mapping, for itk::DisplacementFieldTransform. A doubtful result is an exception, unless
 *  AcceptDoubtfulOn() was called. */
template <class TFixed, class TMoving = TFixed, class TReal = double>
class DeformableRegistrationFilter
    : public detail::RegistrationBase<
          itk::ImageSource<
              itk::Image<itk::Vector<TReal, TFixed::ImageDimension>, TFixed::ImageDimension>>,
          TFixed, TMoving, vxk_deformable_opts, vxk_deformable_result>
{
    static constexpr unsigned N = TFixed::ImageDimension;

  public:
    using Self = DeformableRegistrationFilter;
    using Pointer = itk::SmartPointer<Self>;
    using DisplacementFieldType = itk::Image<itk::Vector<TReal, N>, N>;
    using Superclass = itk::ImageSource<DisplacementFieldType>;
    itkNewMacro(Self);
    itkTypeMacro(DeformableRegistrationFilter, ImageSource);

    void SetPreset(vxk_deformable_preset preset)
    {
        this->EditOptions().preset = preset;
    }
    void SetLinearStage(vxk_linear_stage stage)
    {
        this->EditOptions().linear = stage;
    }

    /** The same field, still on the device, for the C API. Null before the first update. */
    const Field &GetField() const
    {
        return m_Field;
    }

  protected:
    DeformableRegistrationFilter() = default;

    void EnlargeOutputRequestedRegion(itk::DataObject *output) override
    {
        output->SetRequestedRegionToLargestPossibleRegion();
    }

    void GenerateData() override
    {
        m_Field = Field();
        Field found;
        this->RunSearch([&](const vxk_image *fixed, const vxk_image *moving,
                            const vxk_deformable_opts *options, vxk_deformable_result *result) {
            vxk_status status = VXK_OK;
            found = Field::from([&](vxk_field **made) {
                status =
                    vxk_register_deformable(GetContext(), fixed, moving, options, made, result);
                return VXK_OK; // RunSearch() knows better how to report it.
            });
            return status;
        });
        m_Field = found;
        // Only the pixels, so that the output keeps the fixed image's first index.
        DisplacementFieldType *output = this->GetOutput();
        output->SetBufferedRegion(output->GetLargestPossibleRegion());
        output->SetPixelContainer(ToItkField<TReal, N>(m_Field)->GetPixelContainer());
    }

  private:
    Field m_Field;
};

} // namespace vxk

#endif
