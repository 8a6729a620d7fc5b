/** @file
 *  ITK's pixel container over voxkern's storage. Images that share pixels share the container, so
 *  it holds all the state, and an image holds none.
 *
 *  ITK never says when it has finished with a pointer, so no map can stay open for one. The
 *  container maps and unmaps, keeps the address, which lasts as long as the storage, and reports
 *  what the host may have written before the device's next use. */
#ifndef VOXKERN_ITK_CONTAINER_HPP
#define VOXKERN_ITK_CONTAINER_HPP

#include "context.hpp"

#include <itkImportImageContainer.h>

#include <algorithm>
#include <atomic>
#include <memory>

namespace vxk
{

template <class T, unsigned N> class GPUImage;
template <class T> class Loan;

/** The pixels of a GPUImage. Its accessors bring the host up to date. */
template <class T> class GPUPixelContainer : public itk::ImportImageContainer<itk::SizeValueType, T>
{
  public:
    ITK_DISALLOW_COPY_AND_MOVE(GPUPixelContainer);
    using Self = GPUPixelContainer;
    using Superclass = itk::ImportImageContainer<itk::SizeValueType, T>;
    using Pointer = itk::SmartPointer<Self>;
    using ConstPointer = itk::SmartPointer<const Self>;
    itkFactorylessNewMacro(Self);
    itkTypeMacro(GPUPixelContainer, ImportImageContainer);

    T *GetBufferPointer()
    {
        return HostPixels(VXK_READ_WRITE);
    }
    T *GetImportPointer()
    {
        return HostPixels(VXK_READ_WRITE);
    }
    T &operator[](itk::SizeValueType i)
    {
        return HostPixels(VXK_READ_WRITE)[i];
    }
    const T &operator[](itk::SizeValueType i) const
    {
        return const_cast<Self *>(this)->HostPixels(VXK_READ)[i];
    }

    itk::SizeValueType Size() const
    {
        return m_Plain ? m_Plain->Size() : Superclass::Size();
    }

    void SetImportPointer(T *pixels, itk::SizeValueType size, bool manages = false)
    {
        ChangeMemory([&](Superclass &shared) { shared.SetImportPointer(pixels, size, manages); });
    }

    void Reserve(itk::SizeValueType size, bool initialize = false)
    {
        HostPixels(VXK_READ_WRITE);
        ChangeMemory([&](Superclass &shared) { shared.Reserve(size, initialize); });
    }

    void Initialize()
    {
        if (m_Plain)
            return ChangeMemory([](Superclass &shared) { shared.Initialize(); });
        DeallocateManagedMemory();
        this->Modified();
    }

    void SetContainerManageMemory(bool manages) override
    {
        if (m_Plain)
            m_Plain->SetContainerManageMemory(manages);
        else if (!m_Storage)
            Superclass::SetContainerManageMemory(manages);
        else if (!manages)
            throw ItkError(VXK_ERR_UNSUPPORTED, "a GPUImage cannot give its memory away, since "
                                                "delete[] cannot free it; copy the pixels");
    }

    /** A plain itk::Image that takes the container will go round its accessors. */
    void Register() const override
    {
        Superclass::Register();
        if (!HasPlainOwner())
            return;
        try {
            const_cast<Self *>(this)->HostPixels(VXK_READ_WRITE);
        } catch (const ItkError &error) { // ITK's smart pointers allow no exception.
            vxk_log(VXK_LOG_WARNINGS, "a shared image has no pixels: %s", error.GetDescription());
        }
    }

  protected:
    GPUPixelContainer() = default;
    ~GPUPixelContainer() override
    {
        DeallocateManagedMemory();
    }

    /* ITK calls this whenever it puts other memory in place. Nothing is downloaded. */
    void DeallocateManagedMemory() override
    {
        Superclass::DeallocateManagedMemory();
        m_Storage = Image();
        m_Plain = nullptr;
        m_HostAccess = 0;
        m_HostMayBeNewer = false;
    }

  private:
    template <class, unsigned> friend class GPUImage;
    friend class Loan<T>;

    /* A reference from something that always uses the accessors. Its holder may answer for
     * `count` references in all. */
    class Reference
    {
      public:
        explicit Reference(Self *container, int count = 1) : m_Container(container), m_Count(count)
        {
            m_Container->m_KnownReferences += m_Count;
            m_Container->Superclass::Register();
        }
        Reference(const Reference &) = delete;
        Reference &operator=(const Reference &) = delete;
        ~Reference()
        {
            m_Container->m_KnownReferences -= m_Count;
            m_Container->UnRegister();
        }
        Self *get() const
        {
            return m_Container;
        }

      private:
        Self *m_Container;
        int m_Count;
    };

    void SetHostPointer(T *pixels)
    {
        Superclass::SetImportPointer(pixels);
    }

    /* The pixels on the host. Any of ITK's threads may call it, and for every pixel. */
    T *HostPixels(vxk_access access)
    {
        if (!m_Storage)
            return m_Plain ? m_Plain->GetBufferPointer() : Superclass::GetBufferPointer();
        const int needed = access == VXK_READ ? VXK_READ : VXK_READ_WRITE;
        if ((m_HostAccess.load(std::memory_order_acquire) & needed) != needed) {
            const std::lock_guard guard(m_Lock);
            if ((m_HostAccess & needed) != needed)
                detail::WithItkErrors([&] { OpenOnHost(access); });
        }
        return Superclass::GetBufferPointer();
    }

    void OpenOnHost(vxk_access access)
    {
        if (m_Writers > 0)
            throw Error(VXK_ERR_BUSY, "the image is lent to the device for writing; end that "
                                      "before using its pixels on the host");
        if (!m_IsWritten)
            access = VXK_WRITE;
        // A const iterator asks to write too, and must not disturb another thread's filter.
        vxk_mapping mapping;
        check(vxk_image_map(m_Storage, m_Readers > 0 ? VXK_READ : access, &mapping));
        T *const pixels = static_cast<T *>(mapping.pixels);
        vxk_image_unmap(&mapping);
        if (Superclass::GetBufferPointer() != pixels) // Other threads may be reading it.
            SetHostPointer(pixels);
        m_IsWritten = true;
        m_HostMayBeNewer = m_HostMayBeNewer || access != VXK_READ;
        m_HostAccess = access == VXK_READ ? VXK_READ : VXK_READ_WRITE;
    }

    /* For a write through a pointer that was kept. */
    void NoteHostWrite()
    {
        const std::lock_guard guard(m_Lock);
        if (m_HostAccess != 0)
            m_HostMayBeNewer = true;
    }

    bool HasShape(const vxk_image_desc &desc) const
    {
        const vxk_image_desc held = vxk_image_describe(m_Storage);
        return m_Storage && std::equal(held.size, held.size + 3, desc.size);
    }

    /* As in ITK, pixels that fit are kept, and so is a caller's array. Says whether it made new
     * storage, which takes no memory until its first use. */
    bool Allocate(const vxk_image_desc &desc, itk::SizeValueType count)
    {
        if (HasShape(desc))
            return false;
        const bool fitsArray = !m_Storage && GetBufferPointer() && count <= this->Capacity();
        if (m_Plain || fitsArray) {
            Reserve(count);
            return false;
        }
        Initialize();
        if (count == 0)
            return false;
        Superclass::SetContainerManageMemory(false);
        m_Storage = detail::WithItkErrors(
            [&] { return Image::from(vxk_image_create, GetContext(), &desc); });
        m_IsWritten = false;
        this->SetSize(count);
        this->SetCapacity(count);
        if (IsWatched())
            HostPixels(VXK_WRITE);
        return true;
    }

    /* Stands for the container of a plain itk::Image. */
    void Share(typename Superclass::Pointer plain)
    {
        Superclass::SetImportPointer(plain->GetBufferPointer(), plain->Size(), false);
        m_Plain = plain;
    }

    /* The container that all images of these pixels hold. */
    Superclass *Shared()
    {
        return m_Plain ? m_Plain.GetPointer() : this;
    }

    template <class Change> void ChangeMemory(Change change)
    {
        change(*Shared());
        if (m_Plain)
            Share(m_Plain);
    }

    bool HasPlainOwner() const
    {
        return this->GetReferenceCount() > m_KnownReferences;
    }

    /* Whether something can reach the host's pixels at any time, without asking. */
    bool IsWatched() const
    {
        return m_IteratorToken.use_count() > 1 || HasPlainOwner();
    }

    Image m_Storage; // Null if the pixels are in the caller's array, or in `m_Plain`.
    typename Superclass::Pointer m_Plain;
    const std::shared_ptr<const char> m_IteratorToken = std::make_shared<char>();
    std::atomic<int> m_KnownReferences{0};

    std::mutex m_Lock;                // Guards changes to what follows.
    std::atomic<int> m_HostAccess{0}; // What needs no further map. 0 if the host is stale.
    bool m_HostMayBeNewer = false;    // Than the storage knows.
    bool m_IsWritten = false;
    int m_Readers = 0; // This and the next count open loans.
    int m_Writers = 0;
};

} // namespace vxk

#endif
