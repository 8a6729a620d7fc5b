/** @file
 *  A thin C++17 layer: owning handles, scoped accesses and exceptions.
 *
 *  A handle converts to its C pointer, so the operations are those of the C API:
 *
 *      vxk::check(vxk_gaussian(ctx, blurred, image, &opts)); */
#ifndef VOXKERN_VOXKERN_HPP
#define VOXKERN_VOXKERN_HPP

#if __cplusplus < 201703L
#error "voxkern's C++ headers need C++17 or later"
#endif

#include "cuda.h"
#include "opencl.h"
#include "voxkern.h"

#include <voxkern/version.h>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace vxk
{

/** A failed call. what() is its message. */
class Error : public std::runtime_error
{
  public:
    Error(vxk_status status, const std::string &message)
        : std::runtime_error(message), m_Status(status)
    {
    }
    vxk_status status() const noexcept
    {
        return m_Status;
    }

  private:
    vxk_status m_Status;
};

/** Throws Error unless `status` is VXK_OK. */
inline void check(vxk_status status)
{
    if (status != VXK_OK)
        throw Error(status, vxk_last_error());
}

/** An options or result struct with its `struct_size` set, and the defaults in all else. */
template <class Struct> Struct defaults()
{
    Struct value{};
    value.struct_size = sizeof value;
    return value;
}

/** Whether images can hold pixels of type T. */
template <class T>
inline constexpr bool is_pixel_type = std::is_same_v<T, float> || std::is_same_v<T, double> ||
                                      (std::is_integral_v<T> && !std::is_same_v<T, bool> &&
                                       sizeof(T) <= 4);

/** The vxk_type of T. */
template <class T> constexpr vxk_type type_of()
{
    static_assert(is_pixel_type<T>, "voxkern: unsupported pixel type; use an integer of 8, 16 or "
                                    "32 bits, float or double");
    if (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? VXK_F32 : VXK_F64;
    if (sizeof(T) == 1)
        return std::is_signed_v<T> ? VXK_I8 : VXK_U8;
    if (sizeof(T) == 2)
        return std::is_signed_v<T> ? VXK_I16 : VXK_U16;
    return std::is_signed_v<T> ? VXK_I32 : VXK_U32;
}

/** Owns one reference to a C object. It can be copied if the object can be retained, and the copy
 *  is then the same object. */
template <class Object, auto Release, auto Retain = nullptr> class Handle
{
  public:
    Handle() = default;
    /** Takes over the caller's reference. */
    explicit Handle(Object *object) noexcept : m_Object(object)
    {
    }
    Handle(const Handle &other) noexcept : Handle(retain(other.m_Object))
    {
    }
    Handle(Handle &&other) noexcept : m_Object(other.release())
    {
    }
    Handle &operator=(Handle other) noexcept
    {
        std::swap(m_Object, other.m_Object);
        return *this;
    }
    ~Handle()
    {
        Release(m_Object);
    }

    /** A further reference to an object that stays the caller's too. */
    static Handle retain(Object *object) noexcept
    {
        static_assert(!std::is_null_pointer_v<decltype(Retain)>,
                      "voxkern: this kind of object can be moved, but not copied");
        return Handle(object ? Retain(object) : nullptr);
    }

    /** Calls a C function whose last parameter receives a new object, and owns that:
     *  `Image::from(vxk_image_crop, image, start, size)`. */
    template <class Function, class... Arguments>
    static Handle from(Function function, Arguments &&...arguments)
    {
        Object *object = nullptr;
        check(function(std::forward<Arguments>(arguments)..., &object));
        return Handle(object);
    }

    Object *get() const noexcept
    {
        return m_Object;
    }
    operator Object *() const noexcept
    {
        return m_Object;
    }
    /** Gives the reference to the caller. */
    Object *release() noexcept
    {
        return std::exchange(m_Object, nullptr);
    }

  private:
    Object *m_Object = nullptr;
};

using Context = Handle<vxk_context, vxk_context_release, vxk_context_retain>;
using Image = Handle<vxk_image, vxk_image_release, vxk_image_retain>;
using Field = Handle<vxk_field, vxk_field_release, vxk_field_retain>;
using Kernel = Handle<vxk_kernel, vxk_kernel_release>;
using Scan = Handle<vxk_scan, vxk_scan_release>;
using Prepared = Handle<vxk_prepared, vxk_prepared_release>;
using Fence = Handle<vxk_fence, vxk_fence_release>;

/** Whether the fence's work has ended. Throws if it failed. */
inline bool is_reached(vxk_fence *fence)
{
    int32_t reached = 0;
    check(vxk_fence_poll(fence, &reached));
    return reached != 0;
}

/** vxk_image_release_async(). It empties `image`, unless it throws. */
[[nodiscard]] inline Fence release_async(Image &image)
{
    Fence fence = Fence::from(vxk_image_release_async, image);
    image.release();
    return fence;
}

/** An image's pixels on the host, until the end of the scope. `Map<const T>` reads, and `Map<T>`
 *  reads and writes unless it is given VXK_WRITE. T must be the image's type. */
template <class T> class Map
{
  public:
    explicit Map(const vxk_image *image,
                 vxk_access access = std::is_const_v<T> ? VXK_READ : VXK_READ_WRITE)
    {
        constexpr vxk_type wanted = type_of<std::remove_const_t<T>>();
        const auto held = static_cast<vxk_type>(vxk_image_describe(image).type);
        if (image && held != wanted)
            throw Error(VXK_ERR_ARG, std::string("the image holds ") + vxk_type_name(held) +
                                         " pixels, and cannot be mapped as " +
                                         vxk_type_name(wanted));
        if (std::is_const_v<T> != (access == VXK_READ))
            throw Error(VXK_ERR_ARG, "map const pixels to read, and mutable pixels to write");
        check(vxk_image_map(image, access, &m_Mapping));
    }
    Map(const Map &) = delete;
    Map &operator=(const Map &) = delete;
    ~Map()
    {
        vxk_image_unmap(&m_Mapping);
    }

    /** The first pixel. The rest follow densely, except in a crop. */
    T *data() const noexcept
    {
        return static_cast<T *>(m_Mapping.pixels);
    }
    int64_t row_stride() const noexcept
    {
        return m_Mapping.row_stride;
    }
    int64_t slice_stride() const noexcept
    {
        return m_Mapping.slice_stride;
    }
    T &operator()(int64_t x, int64_t y, int64_t z = 0) const noexcept
    {
        return data()[x + y * row_stride() + z * slice_stride()];
    }

  private:
    vxk_mapping m_Mapping{};
};

/** An image's pixels on the device, until the end of the scope. Queue your work before then. */
template <class Buffer, auto Open, auto Close> class Acquire
{
  public:
    Acquire(vxk_context *ctx, const vxk_image *image, vxk_access access)
    {
        check(Open(ctx, image, access, &m_Buffer));
    }
    Acquire(const Acquire &) = delete;
    Acquire &operator=(const Acquire &) = delete;
    ~Acquire()
    {
        Close(&m_Buffer);
    }

    const Buffer *operator->() const noexcept
    {
        return &m_Buffer;
    }

  private:
    Buffer m_Buffer{};
};

using OpenCLAcquire = Acquire<vxk_opencl_buffer, vxk_opencl_acquire, vxk_opencl_release>;
using CudaAcquire = Acquire<vxk_cuda_buffer, vxk_cuda_acquire, vxk_cuda_release>;

} // namespace vxk

#endif
