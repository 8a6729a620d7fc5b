/** @file
 *  Grids and linear transforms, between ITK's types and voxkern's. Both work in LPS millimetres. */
#ifndef VOXKERN_ITK_GEOMETRY_HPP
#define VOXKERN_ITK_GEOMETRY_HPP

#include "context.hpp"

#include <itkAffineTransform.h>
#include <itkImageBase.h>

namespace vxk
{

/** The buffered region of `image`. Its first voxel becomes index 0, and keeps its place. */
template <unsigned N> vxk_image_desc DescribeBuffer(const itk::ImageBase<N> &image, vxk_type type)
{
    static_assert(N == 2 || N == 3, "voxkern: unsupported dimension; images are 2-D or 3-D");
    const itk::ImageRegion<N> &region = image.GetBufferedRegion();
    itk::Point<double, N> first;
    image.TransformIndexToPhysicalPoint(region.GetIndex(), first);

    vxk_image_desc desc{};
    desc.type = type;
    desc.size[2] = 1;
    desc.geometry.direction[2][2] = 1;
    for (unsigned row = 0; row < N; row++) {
        desc.size[row] = static_cast<int64_t>(region.GetSize(row));
        desc.geometry.origin[row] = first[row];
        desc.geometry.spacing[row] = image.GetSpacing()[row];
        for (unsigned column = 0; column < N; column++)
            desc.geometry.direction[row][column] = image.GetDirection()(row, column);
    }
    return desc;
}

/** Gives `image` the regions and the geometry of `desc`, without allocating it. */
template <unsigned N> void SetGrid(itk::ImageBase<N> &image, const vxk_image_desc &desc)
{
    static_assert(N == 2 || N == 3, "voxkern: unsupported dimension; images are 2-D or 3-D");
    if (N == 2 && desc.size[2] > 1)
        throw ItkError(VXK_ERR_ARG, "a grid of " + std::to_string(desc.size[2]) +
                                        " slices does not fit a 2-D image");
    itk::Size<N> size;
    typename itk::ImageBase<N>::DirectionType direction;
    for (unsigned row = 0; row < N; row++) {
        size[row] = static_cast<itk::SizeValueType>(desc.size[row]);
        for (unsigned column = 0; column < N; column++)
            direction(row, column) = desc.geometry.direction[row][column];
    }
    image.SetRegions(size);
    image.SetOrigin(desc.geometry.origin);
    image.SetSpacing(desc.geometry.spacing);
    image.SetDirection(direction);
}

/** The matrix of any linear transform of ITK, composites included. Others throw. */
template <unsigned N> vxk_transform FromItkTransform(const itk::Transform<double, N, N> &transform)
{
    static_assert(N == 2 || N == 3, "voxkern: unsupported dimension; transforms are 2-D or 3-D");
    if (!transform.IsLinear())
        throw ItkError(VXK_ERR_ARG,
                       std::string("this ") + transform.GetNameOfClass() + " is not linear");
    vxk_transform matrix = vxk_transform_identity();
    const auto offset = transform.TransformPoint(itk::Point<double, N>(0.0));
    for (unsigned column = 0; column < N; column++) {
        itk::Vector<double, N> axis(0.0);
        axis[column] = 1;
        const auto mapped = transform.TransformVector(axis);
        for (unsigned row = 0; row < N; row++)
            matrix.m[row][column] = mapped[row];
        matrix.m[column][3] = offset[column];
    }
    return matrix;
}

/** ITK's form of `matrix`. In 2-D, z is dropped. */
template <unsigned N>
typename itk::AffineTransform<double, N>::Pointer ToItkTransform(const vxk_transform &matrix)
{
    static_assert(N == 2 || N == 3, "voxkern: unsupported dimension; transforms are 2-D or 3-D");
    itk::Matrix<double, N, N> linear;
    itk::Vector<double, N> offset;
    for (unsigned row = 0; row < N; row++) {
        for (unsigned column = 0; column < N; column++)
            linear(row, column) = matrix.m[row][column];
        offset[row] = matrix.m[row][3];
    }
    auto transform = itk::AffineTransform<double, N>::New();
    transform->SetMatrix(linear);
    transform->SetOffset(offset);
    return transform;
}

} // namespace vxk

#endif
