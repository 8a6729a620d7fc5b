/** @file
 *  Tells an image which filter is asking for it.
 *
 *  A filter on plain itk::Image reads a GPUImage through accessors that are not virtual, so the
 *  pixels must be on the host before it starts. ITK does not name the filter that updates an
 *  input, so each update leaves its name here for those that it sets off. */
#ifndef VOXKERN_ITK_PIPELINE_HPP
#define VOXKERN_ITK_PIPELINE_HPP

#include <itkImageToImageFilter.h>

#include <algorithm>
#include <utility>

namespace vxk::detail
{

/* Marks voxkern's own filters. */
class RunsOnDevice
{
  protected:
    virtual ~RunsOnDevice() = default;
};

/* Names the filter that this thread is updating, or the image whose Update() was called. */
class UpdateScope
{
  public:
    explicit UpdateScope(itk::Object *updating) : m_Outer(std::exchange(Current(), updating))
    {
    }
    UpdateScope(const UpdateScope &) = delete;
    UpdateScope &operator=(const UpdateScope &) = delete;
    ~UpdateScope()
    {
        Current() = m_Outer;
    }

    /* Whether the one who asks for `image` is sure to use the accessors of its own class. */
    template <class TImage> static bool KnowsClassOf(const TImage *image)
    {
        if (Current() == image)
            return true;
        auto *filter = dynamic_cast<itk::ProcessObject *>(Current());
        if (!dynamic_cast<RunsOnDevice *>(filter) &&
            !dynamic_cast<itk::ImageToImageFilter<TImage, TImage> *>(filter))
            return false;
        const auto inputs = filter->GetInputs();
        return std::any_of(inputs.begin(), inputs.end(),
                           [&](const auto &input) { return input.GetPointer() == image; });
    }

  private:
    static itk::Object *&Current()
    {
        static thread_local itk::Object *current = nullptr;
        return current;
    }

    itk::Object *m_Outer;
};

} // namespace vxk::detail

#endif
