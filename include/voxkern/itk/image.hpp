/** @file
 *  GPUImage and CudaImage: two names for one itk::Image whose pixels can be on a device. */
#ifndef VOXKERN_ITK_IMAGE_HPP
#define VOXKERN_ITK_IMAGE_HPP

#include "geometry.hpp"
#include "loan.hpp"
#include "pipeline.hpp"

#include <itkImage.h>

namespace vxk
{

/** An itk::Image whose pixels move between the host and the device when they are needed. */
template <class T, unsigned N = 2> class GPUImage : public itk::Image<T, N>
{
    static_assert(is_pixel_type<T>, "voxkern: unsupported pixel type; use an integer of 8, 16 or "
                                    "32 bits, float or double, and FromItkField() for vectors");
    static_assert(N == 2 || N == 3, "voxkern: unsupported dimension; images are 2-D or 3-D");

  public:
    ITK_DISALLOW_COPY_AND_MOVE(GPUImage);
    using Self = GPUImage;
    using Superclass = itk::Image<T, N>;
    using Pointer = itk::SmartPointer<Self>;
    using ConstPointer = itk::SmartPointer<const Self>;
    using IndexType = typename Superclass::IndexType;
    using PixelContainer = GPUPixelContainer<T>;
    using PixelContainerPointer = typename PixelContainer::Pointer;
    using PixelContainerConstPointer = typename PixelContainer::ConstPointer;
    using AccessorFunctorType = itk::DefaultPixelAccessorFunctor<Self>;
    using NeighborhoodAccessorFunctorType = itk::NeighborhoodAccessorFunctor<Self>;
    itkNewMacro(Self);
    itkTypeMacro(GPUImage, Image);

    /** Each of ITK's iterators holds its image by one of these, which is how the pixels know
     *  that an iterator is alive. */
    class ConstWeakPointer : public itk::WeakPointer<const Self>
    {
      public:
        ConstWeakPointer(const Self *image = nullptr) : itk::WeakPointer<const Self>(image)
        {
            if (image)
                m_Token = image->IteratorToken();
        }

      private:
        std::shared_ptr<const char> m_Token;
    };

    /** @name As in itk::Image
     *  @{ */
    void Allocate(bool initialize = false) override
    {
        const bool isNew = AllocateOnDevice();
        if (initialize)
            FillBuffer(T());
        else if (isNew)
            Pixels().HostPixels(VXK_WRITE);
    }

    void Initialize() override
    {
        itk::ImageBase<N>::Initialize();
        Attach(PixelContainer::New());
    }

    void FillBuffer(const T &value)
    {
        const T copy = value; // It may be one of the pixels.
        const auto count = this->GetBufferedRegion().GetNumberOfPixels();
        const bool fillsAll = count == Pixels().Size();
        std::fill_n(Pixels().HostPixels(fillsAll ? VXK_WRITE : VXK_READ_WRITE), count, copy);
    }

    const T &GetPixel(const IndexType &index) const
    {
        return Pixels().HostPixels(VXK_READ)[this->FastComputeOffset(index)];
    }
    T &GetPixel(const IndexType &index)
    {
        return Pixels()[this->FastComputeOffset(index)];
    }
    void SetPixel(const IndexType &index, const T &value)
    {
        GetPixel(index) = value;
    }
    const T &operator[](const IndexType &index) const
    {
        return GetPixel(index);
    }
    T &operator[](const IndexType &index)
    {
        return GetPixel(index);
    }

    T *GetBufferPointer() override
    {
        return Pixels().GetBufferPointer();
    }
    /** Counts as a write, because ITK's mutable iterators cast its result. */
    const T *GetBufferPointer() const override
    {
        return Pixels().GetBufferPointer();
    }

    PixelContainer *GetPixelContainer()
    {
        return &Pixels();
    }
    const PixelContainer *GetPixelContainer() const
    {
        return &Pixels();
    }

    /** Takes a plain itk::Image's container too, and then shares its array. */
    void SetPixelContainer(typename Superclass::PixelContainer *container)
    {
        if (container == &Pixels() || container == Pixels().Shared())
            return;
        const Flag passesPixelsOn(m_IsInPipeline);
        Attach(container);
        this->Modified();
    }

    using Superclass::Graft;
    void Graft(const Superclass *image) override
    {
        if (!image)
            return;
        const Flag passesPixelsOn(m_IsInPipeline);
        itk::ImageBase<N>::Graft(static_cast<const itk::ImageBase<N> *>(image));
        SetPixelContainer(const_cast<Superclass *>(image)->GetPixelContainer());
    }

    NeighborhoodAccessorFunctorType GetNeighborhoodAccessor() const
    {
        return {};
    }

    /** Also declares writes through a pointer or reference from before the device's last use. */
    void Modified() const override
    {
        if (m_IsAttaching) // Releasing data must not make the pipeline run again.
            return;
        Superclass::Modified();
        auto *self = const_cast<Self *>(this);
        auto *container = self->Superclass::GetPixelContainer();
        if (container != Pixels().Shared()) // By itk::Image's SetPixelContainer(), not virtual.
            self->Attach(container);
        if (!m_IsInPipeline)
            Pixels().NoteHostWrite();
    }

    void Update() override
    {
        const detail::UpdateScope scope(this);
        Superclass::Update();
    }

    void UpdateOutputData() override
    {
        const bool mayStayOnDevice = detail::UpdateScope::KnowsClassOf(this);
        {
            const detail::UpdateScope scope(this->GetSource());
            const Flag passesPixelsOn(m_IsInPipeline);
            Superclass::UpdateOutputData();
        }
        if (!mayStayOnDevice)
            UpdateHost();
    }

    friend bool operator==(const Self &a, const Self &b)
    {
        a.UpdateHost();
        b.UpdateHost();
        return static_cast<const Superclass &>(a) == static_cast<const Superclass &>(b);
    }
    friend bool operator!=(const Self &a, const Self &b)
    {
        return !(a == b);
    }
    /** @} */

    /** Allocate() for pixels that a device will write: it takes no memory on the host.
     *  @return Whether the storage is new. */
    bool AllocateOnDevice()
    {
        this->ComputeOffsetTable();
        return Pixels().Allocate(Describe(), this->GetBufferedRegion().GetNumberOfPixels());
    }

    /** Downloads now, for code outside a pipeline that knows this only as an itk::Image. */
    void UpdateHost() const
    {
        Pixels().HostPixels(VXK_READ);
    }

    /** @name The pixels, for the C API or your own kernels. A const image is lent for reading.
     *  @{ */
    Loan<T> Lend(vxk_access access)
    {
        return {Pixels(), Describe(), access};
    }
    Loan<T> Lend() const
    {
        return {Pixels(), Describe(), VXK_READ};
    }
    NativeBuffer<T, OpenCLAcquire> AcquireOpenCL(vxk_access access)
    {
        return {Pixels(), Describe(), access};
    }
    NativeBuffer<T, OpenCLAcquire> AcquireOpenCL() const
    {
        return {Pixels(), Describe(), VXK_READ};
    }
    NativeBuffer<T, CudaAcquire> AcquireCuda(vxk_access access)
    {
        return {Pixels(), Describe(), access};
    }
    NativeBuffer<T, CudaAcquire> AcquireCuda() const
    {
        return {Pixels(), Describe(), VXK_READ};
    }
    /** @} */

  protected:
    GPUImage()
    {
        Attach(PixelContainer::New());
    }
    ~GPUImage() override = default;

  private:
    /* Sets a bool until the end of the scope. */
    class Flag
    {
      public:
        explicit Flag(bool &flag) : m_Flag(flag), m_Before(std::exchange(flag, true))
        {
        }
        ~Flag()
        {
            m_Flag = m_Before;
        }

      private:
        bool &m_Flag;
        bool m_Before;
    };

    PixelContainer &Pixels() const
    {
        return *m_Pixels->get();
    }
    std::shared_ptr<const char> IteratorToken() const
    {
        return Pixels().m_IteratorToken;
    }
    vxk_image_desc Describe() const
    {
        return DescribeBuffer(*this, type_of<T>());
    }

    void Attach(typename Superclass::PixelContainer *container)
    {
        auto *ours = dynamic_cast<PixelContainer *>(container);
        PixelContainerPointer standIn;
        if (!ours) {
            standIn = PixelContainer::New();
            if (container)
                standIn->Share(container);
            ours = standIn;
        }
        const int references = 2; // This one, and itk::Image's.
        auto reference = std::make_unique<typename PixelContainer::Reference>(ours, references);
        const Flag attaching(m_IsAttaching);
        Superclass::SetPixelContainer(ours->Shared());
        m_Pixels = std::move(reference);
    }

    std::unique_ptr<typename PixelContainer::Reference> m_Pixels;
    bool m_IsAttaching = false;
    bool m_IsInPipeline = false; // Modified() is then ITK's own, and means no write.
};

/** The same class, for programs that come from RTK. */
template <class T, unsigned N = 2> using CudaImage = GPUImage<T, N>;

/** Whether TImage is a GPUImage. */
template <class TImage> inline constexpr bool is_gpu_image = false;
template <class T, unsigned N> inline constexpr bool is_gpu_image<GPUImage<T, N>> = true;

} // namespace vxk

#endif
