/** @file
 *  The base of the filters, and of your own that run on the device. */
#ifndef VOXKERN_ITK_DEVICE_FILTER_HPP
#define VOXKERN_ITK_DEVICE_FILTER_HPP

#include "image.hpp"

namespace vxk
{

namespace detail
{

/* Streaming would otherwise pass a part of an image off as the whole. */
template <class TImage> auto LendWhole(const TImage *image)
{
    if (image->GetBufferedRegion() != image->GetLargestPossibleRegion())
        throw ItkError(VXK_ERR_ARG, "an input holds only part of its largest possible region, or "
                                    "has released its data; the filter needs all of it");
    return image->Lend();
}

/* Passes a filter's progress to ITK's observers, and their wish to abort back. */
class Progress
{
  public:
    explicit Progress(itk::ProcessObject &filter) : m_Filter(filter)
    {
    }

    static int Report(void *user, double fraction) noexcept
    {
        auto &self = *static_cast<Progress *>(user);
        try {
            self.m_Filter.UpdateProgress(static_cast<float>(fraction));
        } catch (...) { // It must not pass through C.
            self.m_Thrown = std::current_exception();
        }
        return self.m_Thrown || self.m_Filter.GetAbortGenerateData();
    }

    void Check(vxk_status status) const
    {
        if (m_Thrown)
            std::rethrow_exception(m_Thrown);
        if (status == VXK_ERR_CANCELLED)
            throw itk::ProcessAborted(__FILE__, __LINE__);
        check(status);
    }

  private:
    itk::ProcessObject &m_Filter;
    std::exception_ptr m_Thrown;
};

} // namespace detail

/** A filter that works on whole images, whatever region is requested. */
template <class TInput, class TOutput = TInput>
class DeviceImageFilter : public itk::ImageToImageFilter<TInput, TOutput>,
                          public detail::RunsOnDevice
{
    static_assert(is_gpu_image<TInput> && is_gpu_image<TOutput>,
                  "voxkern: unsupported image type; filters work on vxk::GPUImage");
    static_assert(TInput::ImageDimension == TOutput::ImageDimension,
                  "voxkern: unsupported dimension; the input and output must have the same");

  public:
    itkTypeMacro(DeviceImageFilter, ImageToImageFilter);

  protected:
    /** Queues the work on `ctx`. The outputs are allocated, and it may throw Error. */
    virtual void GenerateOnDevice(vxk_context *ctx) = 0;

    /** Lends input `index` for reading. */
    auto LendInput(unsigned index = 0) const
    {
        return detail::LendWhole(this->GetInput(index));
    }

    /** Calls `write` with a float image, which becomes output `index`, rounded and saturated. */
    template <class Write> void WriteAsFloat(vxk_context *ctx, Write write, unsigned index = 0)
    {
        const auto output = this->GetOutput(index)->Lend(VXK_WRITE);
        if constexpr (std::is_same_v<typename TOutput::PixelType, float>) {
            write(output.get());
        } else {
            const Image floats = Image::from(vxk_image_create_like, ctx, output, VXK_F32);
            write(floats.get());
            check(vxk_copy(ctx, output, floats));
        }
    }

    /** Sets an option, and marks the filter as modified if that changes it. */
    template <class Value> void SetOption(Value &option, const std::common_type_t<Value> &value)
    {
        if (option != value) {
            option = value;
            this->Modified();
        }
    }

    void GenerateInputRequestedRegion() override
    {
        itk::ProcessObject::GenerateInputRequestedRegion();
    }

    void EnlargeOutputRequestedRegion(itk::DataObject *output) override
    {
        output->SetRequestedRegionToLargestPossibleRegion();
    }

    void GenerateData() final
    {
        for (unsigned index = 0; index < this->GetNumberOfIndexedOutputs(); index++) {
            TOutput *output = this->GetOutput(index);
            output->SetBufferedRegion(output->GetLargestPossibleRegion());
            output->AllocateOnDevice();
        }
        detail::WithItkErrors([&] { GenerateOnDevice(GetContext()); });
    }
};

} // namespace vxk

#endif
