/** @file
 *  Images and filters for programs on ITK 5.2 or later. docs/itk.md is the guide. */
#ifndef VOXKERN_ITK_HPP
#define VOXKERN_ITK_HPP

#include "itk/conebeam.hpp"
#include "itk/container.hpp"
#include "itk/context.hpp"
#include "itk/deformable.hpp"
#include "itk/device_filter.hpp"
#include "itk/field.hpp"
#include "itk/filters.hpp"
#include "itk/geometry.hpp"
#include "itk/image.hpp"
#include "itk/kernel.hpp"
#include "itk/loan.hpp"
#include "itk/pipeline.hpp"
#include "itk/registration.hpp"
#include "itk/registration_base.hpp"
#include "itk/resample.hpp"

#endif
