/** @file
 *  Displacement fields, between ITK's images of vectors and voxkern's planes. Both hold LPS
 *  millimetres, so only the layout changes. Each conversion is a copy on the host. */
#ifndef VOXKERN_ITK_FIELD_HPP
#define VOXKERN_ITK_FIELD_HPP

#include "geometry.hpp"

#include <itkImage.h>

namespace vxk
{

/** Copies the buffered region of a field of float or double vectors. */
template <class T, unsigned N> Field FromItkField(const itk::Image<itk::Vector<T, N>, N> &vectors)
{
    static_assert(std::is_floating_point_v<T>,
                  "voxkern: unsupported pixel type; a field holds float or double");
    const auto count = vectors.GetBufferedRegion().GetNumberOfPixels();
    if (count == 0 || vectors.GetPixelContainer()->Size() < count)
        throw ItkError(VXK_ERR_ARG, "the field has no pixels; call Update() on its source");
    return detail::WithItkErrors([&] {
        const vxk_image_desc desc = DescribeBuffer(vectors, type_of<T>());
        Field field = Field::from(vxk_field_create, nullptr, &desc, int32_t{N});
        const itk::Vector<T, N> *pixels = vectors.GetBufferPointer();
        for (unsigned axis = 0; axis < N; axis++) {
            const Map<T> plane(vxk_field_component(field, static_cast<int32_t>(axis)), VXK_WRITE);
            for (size_t i = 0; i < count; i++)
                plane.data()[i] = pixels[i][axis];
        }
        return field;
    });
}

namespace detail
{

template <class Held, class T, unsigned N>
void Interleave(const vxk_field *field, itk::Vector<T, N> *pixels, size_t count)
{
    for (unsigned axis = 0; axis < N; axis++) {
        const Map<const Held> plane(vxk_field_component(field, static_cast<int32_t>(axis)));
        for (size_t i = 0; i < count; i++)
            pixels[i][axis] = static_cast<T>(plane.data()[i]);
    }
}

} // namespace detail

/** Copies a field of N components, of either precision. */
template <class T, unsigned N>
typename itk::Image<itk::Vector<T, N>, N>::Pointer ToItkField(const vxk_field *field)
{
    static_assert(std::is_floating_point_v<T>,
                  "voxkern: unsupported pixel type; a field holds float or double");
    if (vxk_field_dimension(field) != int32_t{N})
        throw ItkError(VXK_ERR_ARG, "the field has " + std::to_string(vxk_field_dimension(field)) +
                                        " components, not " + std::to_string(N));
    const vxk_image_desc desc = vxk_image_describe(vxk_field_component(field, 0));
    auto vectors = itk::Image<itk::Vector<T, N>, N>::New();
    SetGrid(*vectors, desc);
    vectors->Allocate();
    const size_t count = vectors->GetBufferedRegion().GetNumberOfPixels();
    detail::WithItkErrors([&] {
        if (desc.type == VXK_F32)
            detail::Interleave<float>(field, vectors->GetBufferPointer(), count);
        else
            detail::Interleave<double>(field, vectors->GetBufferPointer(), count);
    });
    return vectors;
}

} // namespace vxk

#endif
