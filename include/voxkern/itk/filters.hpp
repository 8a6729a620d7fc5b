/** @file
 *  The Gaussian and the gradient, as ITK filters. filter.h defines them. */
#ifndef VOXKERN_ITK_FILTERS_HPP
#define VOXKERN_ITK_FILTERS_HPP

#include "device_filter.hpp"

namespace vxk
{

/** vxk_gaussian(). As in ITK's filters, sigma is in the units of the spacing, and the border
 *  repeats the nearest pixel. */
template <class TInput, class TOutput = TInput>
class GaussianImageFilter : public DeviceImageFilter<TInput, TOutput>
{
  public:
    using Self = GaussianImageFilter;
    using Pointer = itk::SmartPointer<Self>;
    using SigmaArrayType = itk::FixedArray<double, TInput::ImageDimension>;
    itkNewMacro(Self);
    itkTypeMacro(GaussianImageFilter, DeviceImageFilter);

    /** Default: 1. */
    void SetSigma(double sigma)
    {
        SetSigmaArray(SigmaArrayType(sigma));
    }
    double GetSigma() const
    {
        return m_SigmaArray[0];
    }
    itkSetMacro(SigmaArray, SigmaArrayType);
    itkGetConstMacro(SigmaArray, SigmaArrayType);
    /** Off takes sigma in voxels. */
    itkSetMacro(UseImageSpacing, bool);
    itkBooleanMacro(UseImageSpacing);
    void SetTruncate(double sigmas)
    {
        this->SetOption(m_Options.truncate, sigmas);
    }
    void SetBorder(vxk_border border, double value = 0)
    {
        this->SetOption(m_Options.border, border);
        this->SetOption(m_Options.border_value, value);
    }

  protected:
    GaussianImageFilter()
    {
        m_Options.border = VXK_BORDER_NEAREST;
    }

    void GenerateOnDevice(vxk_context *ctx) override
    {
        std::copy(m_SigmaArray.begin(), m_SigmaArray.end(), m_Options.sigma);
        m_Options.units = m_UseImageSpacing ? VXK_UNITS_WORLD : VXK_UNITS_VOXELS;
        const auto input = this->LendInput();
        this->WriteAsFloat(
            ctx, [&](vxk_image *output) { check(vxk_gaussian(ctx, output, input, &m_Options)); });
    }

  private:
    SigmaArrayType m_SigmaArray{1.0};
    bool m_UseImageSpacing = true;
    vxk_gaussian_opts m_Options = defaults<vxk_gaussian_opts>();
};

/** vxk_gradient(). GetOutput(axis) is the derivative along that axis of the world. */
template <class TInput, class TOutput = GPUImage<float, TInput::ImageDimension>>
class GradientImageFilter : public DeviceImageFilter<TInput, TOutput>
{
    static_assert(std::is_same_v<typename TOutput::PixelType, float>,
                  "voxkern: unsupported pixel type; a gradient's components are float");

  public:
    using Self = GradientImageFilter;
    using Pointer = itk::SmartPointer<Self>;
    itkNewMacro(Self);
    itkTypeMacro(GradientImageFilter, DeviceImageFilter);

    /** Of the blur, in the units of the spacing. Default: none. */
    void SetSigma(double sigma)
    {
        this->SetOption(m_Options.sigma, sigma);
    }
    void SetBorder(vxk_border border, double value = 0)
    {
        this->SetOption(m_Options.border, border);
        this->SetOption(m_Options.border_value, value);
    }

  protected:
    GradientImageFilter()
    {
        m_Options.border = VXK_BORDER_NEAREST;
        this->SetNumberOfRequiredOutputs(TInput::ImageDimension);
        for (unsigned axis = 1; axis < TInput::ImageDimension; axis++)
            this->SetNthOutput(axis, TOutput::New());
    }

    void GenerateOnDevice(vxk_context *ctx) override
    {
        const auto input = this->LendInput();
        const auto x = this->GetOutput(0)->Lend(VXK_WRITE);
        const auto y = this->GetOutput(1)->Lend(VXK_WRITE);
        const auto differentiate = [&](vxk_image *z) {
            vxk_image *const components[3] = {x, y, z};
            check(vxk_gradient(ctx, components, input, &m_Options));
        };
        if constexpr (TInput::ImageDimension == 3)
            differentiate(this->GetOutput(2)->Lend(VXK_WRITE));
        else
            differentiate(nullptr);
    }

  private:
    vxk_gradient_opts m_Options = defaults<vxk_gradient_opts>();
};

} // namespace vxk

#endif
