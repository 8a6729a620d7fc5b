/** @file
 *  The caller's own kernel, as an ITK filter. */
#ifndef VOXKERN_ITK_KERNEL_HPP
#define VOXKERN_ITK_KERNEL_HPP

#include "device_filter.hpp"

#include <vector>

namespace vxk
{

/** Runs a kernel with one item for each voxel, as `voxkern run` does. Its parameters are a pointer
 *  for each input, one for the output, `int nx, int ny, int nz`, and then the arguments that were
 *  set. The inputs share one grid, and the output starts as zeros. */
template <class TInput, class TOutput = TInput>
class KernelImageFilter : public DeviceImageFilter<TInput, TOutput>
{
  public:
    using Self = KernelImageFilter;
    using Pointer = itk::SmartPointer<Self>;
    itkNewMacro(Self);
    itkTypeMacro(KernelImageFilter, DeviceImageFilter);

    /** The text of a kernel in any language of kernel.h. It is compiled at the first update. */
    void SetKernel(const std::string &text, const std::string &name)
    {
        m_Text = text;
        m_Name = name;
        m_KernelContext = Context();
        this->Modified();
    }

    /** Numbers, such as vxk_arg_f32(2). What vxk_arg_bytes() points to must outlast the updates. */
    void SetArguments(std::vector<vxk_arg> arguments)
    {
        m_Arguments = std::move(arguments);
        this->Modified();
    }

  protected:
    KernelImageFilter() = default;

    void GenerateOnDevice(vxk_context *ctx) override
    {
        if (m_Name.empty())
            throw Error(VXK_ERR_ARG, "the filter has no kernel; call SetKernel()");
        if (m_KernelContext != ctx) {
            m_Kernel =
                Kernel::from(vxk_kernel_create, ctx, m_Text.c_str(), m_Name.c_str(), nullptr);
            m_KernelContext = Context::retain(ctx);
        }
        LendInputsAndLaunch(ctx, {});
    }

  private:
    /* Each level of the recursion holds one input's loan. */
    void LendInputsAndLaunch(vxk_context *ctx, std::vector<vxk_arg> args)
    {
        const auto index = static_cast<unsigned>(args.size());
        if (index == this->GetNumberOfIndexedInputs())
            return Launch(ctx, std::move(args));
        const TInput *image = this->GetInput(index);
        if (!image || image->GetLargestPossibleRegion() != this->GetOutput()->GetBufferedRegion())
            throw Error(VXK_ERR_ARG, "input " + std::to_string(index) +
                                         " is missing, or has another region than input 0");
        const auto input = this->LendInput(index);
        args.push_back(vxk_arg_buffer(input, VXK_READ));
        LendInputsAndLaunch(ctx, std::move(args));
    }

    void Launch(vxk_context *ctx, std::vector<vxk_arg> args)
    {
        const auto output = this->GetOutput()->Lend(VXK_WRITE);
        const vxk_image_desc desc = vxk_image_describe(output);
        args.push_back(vxk_arg_buffer(output, VXK_READ_WRITE));
        for (const int64_t length : desc.size)
            args.push_back(vxk_arg_i32(static_cast<int32_t>(length)));
        args.insert(args.end(), m_Arguments.begin(), m_Arguments.end());
        check(vxk_fill(ctx, output, 0));
        check(vxk_kernel_launch(m_Kernel, desc.size, args.data(), args.size(), nullptr));
    }

    std::string m_Text, m_Name;
    std::vector<vxk_arg> m_Arguments;
    Kernel m_Kernel;
    Context m_KernelContext; // Null until `m_Kernel` is that of `m_Text`.
};

} // namespace vxk

#endif
