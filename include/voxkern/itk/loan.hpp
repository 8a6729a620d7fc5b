/** @file
 *  Lending a GPUImage's pixels to the C API, or to the caller's own OpenCL or CUDA code. */
#ifndef VOXKERN_ITK_LOAN_HPP
#define VOXKERN_ITK_LOAN_HPP

#include "container.hpp"

#include <exception>

namespace vxk
{

/** A GPUImage's buffered region as a `vxk_image`, until the end of the scope. Get one from
 *  GPUImage::Lend(), use it only on GetContext() and with the access declared, and keep no view. */
template <class T> class Loan
{
  public:
    Loan(GPUPixelContainer<T> &pixels, const vxk_image_desc &desc, vxk_access access)
        : m_Reference(&pixels), m_Pixels(pixels), m_Context(GetContext()), m_Access(access),
          m_Count(static_cast<size_t>(desc.size[0] * desc.size[1] * desc.size[2]))
    {
        if (m_Count == 0 || pixels.Size() < m_Count)
            throw ItkError(VXK_ERR_ARG, "the image has no pixels for its buffered region; call "
                                        "Allocate(), or Update() on its source");
        detail::WithItkErrors([&] {
            m_IsCopy = !OpenStorage(desc);
            if (m_IsCopy)
                OpenCopy(desc);
        });
    }
    Loan(const Loan &) = delete;
    Loan &operator=(const Loan &) = delete;

    /** Throws what End() does, unless an exception is on its way already. */
    ~Loan() noexcept(false)
    {
        try {
            End();
        } catch (const ItkError &) {
            if (std::uncaught_exceptions() == 0)
                throw;
        }
    }

    vxk_image *get() const noexcept
    {
        return m_Image;
    }
    operator vxk_image *() const noexcept
    {
        return m_Image;
    }

    /** Ends the loan early. It downloads only if something on the host could not ask for that. */
    void End()
    {
        const Image image = std::move(m_Image);
        if (!image)
            return;
        detail::WithItkErrors([&] {
            if (!m_IsCopy)
                CloseStorage();
            else if (Writes())
                check(vxk_image_get_pixels(image, m_Pixels.GetBufferPointer(), Bytes()));
        });
    }

  private:
    bool Writes() const
    {
        return m_Access & VXK_WRITE;
    }
    size_t Bytes() const
    {
        return m_Count * sizeof(T);
    }

    /* Fails for the caller's own array, for pixels seen in another shape, and for a host write
     * that cannot be declared while another loan is open. */
    bool OpenStorage(const vxk_image_desc &desc)
    {
        const std::lock_guard guard(m_Pixels.m_Lock);
        if (!m_Pixels.HasShape(desc) || (m_Pixels.m_HostMayBeNewer && m_Pixels.m_Readers > 0))
            return false;
        if (m_Pixels.m_HostMayBeNewer) {
            const Map<T> makesDevicesStale(m_Pixels.m_Storage);
            m_Pixels.m_HostMayBeNewer = false;
        }
        m_Image = Image::from(vxk_image_view, m_Pixels.m_Storage, &desc.geometry);
        if (Writes()) {
            m_Pixels.m_Writers++;
            m_Pixels.m_IsWritten = true;
            m_Pixels.m_HostAccess = 0;
            // itk::Image's own GetPixel() is not virtual. It had better fault than read old pixels.
            m_Pixels.SetHostPointer(nullptr);
        } else {
            m_Pixels.m_Readers++;
            m_Pixels.m_HostAccess &= VXK_READ;
        }
        return true;
    }

    void CloseStorage()
    {
        {
            const std::lock_guard guard(m_Pixels.m_Lock);
            if (Writes())
                m_Pixels.m_Writers--;
            else
                m_Pixels.m_Readers--;
            if (m_Pixels.m_Writers > 0)
                return;
        }
        // The host may write through a pointer that it kept, while queued work reads that memory.
        if (m_Pixels.m_HostAccess != 0)
            check(vxk_fence_wait(Fence::from(vxk_fence_create, m_Context)));
        if (m_Pixels.IsWatched())
            m_Pixels.HostPixels(VXK_READ_WRITE);
    }

    void OpenCopy(const vxk_image_desc &desc)
    {
        m_Image = Image::from(vxk_image_create, m_Context, &desc);
        if (m_Access & VXK_READ)
            check(vxk_image_set_pixels(m_Image, m_Pixels.HostPixels(VXK_READ), Bytes()));
    }

    const typename GPUPixelContainer<T>::Reference m_Reference;
    GPUPixelContainer<T> &m_Pixels;
    Context m_Context;
    vxk_access m_Access;
    size_t m_Count;
    Image m_Image;
    bool m_IsCopy = false;
};

/** A GPUImage's buffered region on the device, dense and with x fastest, until the end of the
 *  scope. Before then, put your work on the queue or stream of GetContext(). */
template <class T, class NativeAcquire> class NativeBuffer
{
  public:
    NativeBuffer(GPUPixelContainer<T> &pixels, const vxk_image_desc &desc, vxk_access access)
    try : m_Loan(pixels, desc, access), m_Buffer(GetContext(), m_Loan, access) {
    } catch (const Error &error) {
        throw ItkError(error);
    }

    /** The `cl_mem`, or CUDA's device pointer. */
    auto get() const noexcept
    {
        return m_Buffer->memory;
    }

  private:
    Loan<T> m_Loan;
    NativeAcquire m_Buffer;
};

} // namespace vxk

#endif
