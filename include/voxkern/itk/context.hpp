/** @file
 *  The context that ITK's images and filters share, and failures as ITK's exceptions. */
#ifndef VOXKERN_ITK_CONTEXT_HPP
#define VOXKERN_ITK_CONTEXT_HPP

#include "../voxkern.hpp"

#include <itkMacro.h>

#include <mutex>

namespace vxk
{

/** What the images and filters throw, so that a program's handlers for ITK catch it. */
class ItkError : public itk::ExceptionObject
{
  public:
    explicit ItkError(const Error &error)
        : itk::ExceptionObject("voxkern", 0, error.what()), m_Status(error.status())
    {
    }
    ItkError(vxk_status status, const std::string &message) : ItkError(Error(status, message))
    {
    }
    const char *GetNameOfClass() const override
    {
        return "vxk::ItkError";
    }
    vxk_status GetStatus() const noexcept
    {
        return m_Status;
    }

  private:
    vxk_status m_Status;
};

namespace detail
{

template <class Work> decltype(auto) WithItkErrors(Work work)
{
    try {
        return work();
    } catch (const Error &error) {
        throw ItkError(error);
    }
}

struct SharedContext {
    std::mutex lock;
    Context context;
};

/* Never destroyed: at exit, the driver may have gone first. */
inline SharedContext &GetSharedContext()
{
    static auto *shared = new SharedContext;
    return *shared;
}

} // namespace detail

/** The context of all images and filters. Unless one was set, the first call opens the device
 *  that VXK_BACKEND and VXK_DEVICE choose. */
inline Context GetContext()
{
    detail::SharedContext &shared = detail::GetSharedContext();
    const std::lock_guard guard(shared.lock);
    if (!shared.context)
        detail::WithItkErrors([&] { shared.context = Context::from(vxk_context_create, nullptr); });
    return shared.context;
}

/** Runs later work on `context`, which may be on your own queue or stream. Images that exist
 *  stay valid. */
inline void SetContext(Context context)
{
    detail::SharedContext &shared = detail::GetSharedContext();
    const std::lock_guard guard(shared.lock);
    shared.context = std::move(context);
}

} // namespace vxk

#endif
