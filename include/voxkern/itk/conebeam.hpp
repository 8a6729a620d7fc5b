/** @file
 *  The projectors, FDK and SART, with their inputs in RTK's order. Input 0 gives the output's grid
 *  and the values to start from; input 1 is what is projected or reconstructed. As in RTK, the
 *  slice of a stack with z index k holds view k of the scan, also in an extracted part. */
#ifndef VOXKERN_ITK_CONEBEAM_HPP
#define VOXKERN_ITK_CONEBEAM_HPP

#include "device_filter.hpp"

#include <numeric>
#include <vector>

namespace vxk
{

/** What the filters of this file share. */
template <class TImage> class ConeBeamImageFilter : public DeviceImageFilter<TImage>
{
    static_assert(TImage::ImageDimension == 3,
                  "voxkern: unsupported dimension; volumes and stacks of projections are 3-D");
    static_assert(std::is_same_v<typename TImage::PixelType, float>,
                  "voxkern: unsupported pixel type; volumes and projections are float");

  public:
    itkTypeMacro(ConeBeamImageFilter, DeviceImageFilter);

    /** Copies the scan. */
    void SetGeometry(const vxk_scan *scan)
    {
        auto options = defaults<vxk_scan_opts>();
        options.detector_radius = vxk_scan_detector_radius(scan);
        m_Scan = detail::WithItkErrors([&] {
            return Scan::from(vxk_scan_create, vxk_scan_views(scan), vxk_scan_count(scan),
                              &options);
        });
        m_HasChecked = false;
        this->Modified();
    }

    /** Off takes only the grid of input 0, which then needs no pixels. */
    itkSetMacro(Accumulate, bool);
    itkGetConstMacro(Accumulate, bool);
    itkBooleanMacro(Accumulate);

  protected:
    ConeBeamImageFilter()
    {
        this->SetNumberOfRequiredInputs(2);
    }

    void VerifyInputInformation() ITKv5_CONST override
    {
    } // The grids differ.

    const vxk_scan *GetScan() const
    {
        if (!m_Scan)
            throw Error(VXK_ERR_ARG, "the filter has no scan; call SetGeometry()");
        return m_Scan;
    }

    /** Runs a projector. `stack` is whichever of input 1 and the output holds projections. */
    void Project(vxk_context *ctx, decltype(vxk_back_project) *projector, const TImage *stack)
    {
        const auto &region = stack->GetLargestPossibleRegion();
        std::vector<int64_t> views(region.GetSize(2));
        std::iota(views.begin(), views.end(), region.GetIndex(2));
        auto options = defaults<vxk_project_opts>();
        options.views = views.data();
        options.accumulate = m_Accumulate;
        options.check_input = !std::exchange(m_HasChecked, true); // It waits, so only once.

        const auto input = this->LendInput(1);
        const auto output = this->GetOutput()->Lend(VXK_WRITE);
        if (m_Accumulate)
            check(vxk_copy(ctx, output, this->LendInput(0)));
        check(projector(ctx, output, input, GetScan(), &options));
    }

    /** Lends input 1, which must hold every view. */
    auto LendAllViews() const
    {
        if (this->GetInput(1)->GetLargestPossibleRegion().GetIndex(2) != 0)
            throw Error(VXK_ERR_ARG, "a reconstruction needs every view of the scan, so the "
                                     "projections must start at z index 0");
        return this->LendInput(1);
    }

  private:
    Scan m_Scan;
    bool m_Accumulate = true;
    bool m_HasChecked = false;
};

/** Input 0, a stack, plus vxk_forward_project() of input 1, a volume. */
template <class TImage> class ForwardProjectionImageFilter : public ConeBeamImageFilter<TImage>
{
  public:
    using Self = ForwardProjectionImageFilter;
    using Pointer = itk::SmartPointer<Self>;
    itkNewMacro(Self);
    itkTypeMacro(ForwardProjectionImageFilter, ConeBeamImageFilter);

  protected:
    void GenerateOnDevice(vxk_context *ctx) override
    {
        this->Project(ctx, vxk_forward_project, this->GetOutput());
    }
};

/** Input 0, a volume, plus vxk_back_project() of input 1, a stack. */
template <class TImage> class BackProjectionImageFilter : public ConeBeamImageFilter<TImage>
{
  public:
    using Self = BackProjectionImageFilter;
    using Pointer = itk::SmartPointer<Self>;
    itkNewMacro(Self);
    itkTypeMacro(BackProjectionImageFilter, ConeBeamImageFilter);

    /** On uses vxk_forward_project_adjoint(), which is RTK's Joseph back projection. */
    itkSetMacro(Matched, bool);
    itkBooleanMacro(Matched);

  protected:
    void GenerateOnDevice(vxk_context *ctx) override
    {
        this->Project(ctx, m_Matched ? vxk_forward_project_adjoint : vxk_back_project,
                      this->GetInput(1));
    }

  private:
    bool m_Matched = false;
};

/** Input 0, a volume, plus vxk_fdk() of input 1. */
template <class TImage> class FDKConeBeamReconstructionFilter : public ConeBeamImageFilter<TImage>
{
  public:
    using Self = FDKConeBeamReconstructionFilter;
    using Pointer = itk::SmartPointer<Self>;
    itkNewMacro(Self);
    itkTypeMacro(FDKConeBeamReconstructionFilter, ConeBeamImageFilter);

    void SetWindow(vxk_ramp_window window)
    {
        this->SetOption(m_Options.window, window);
    }
    void SetCutoff(double ofNyquist)
    {
        this->SetOption(m_Options.cutoff, ofNyquist);
    }
    void SetRedundancy(vxk_redundancy weights)
    {
        this->SetOption(m_Options.redundancy, weights);
    }

  protected:
    void GenerateOnDevice(vxk_context *ctx) override
    {
        detail::Progress progress(*this);
        vxk_fdk_opts options = m_Options;
        options.progress = detail::Progress::Report;
        options.progress_user = &progress;

        const auto projections = this->LendAllViews();
        const auto output = this->GetOutput()->Lend(VXK_WRITE);
        progress.Check(vxk_fdk(ctx, output, projections, this->GetScan(), &options));
        if (this->GetAccumulate())
            check(vxk_add(ctx, output, output, this->LendInput(0)));
    }

  private:
    vxk_fdk_opts m_Options = defaults<vxk_fdk_opts>();
};

/** vxk_sart() of input 1, starting from input 0. */
template <class TImage> class SARTConeBeamReconstructionFilter : public ConeBeamImageFilter<TImage>
{
  public:
    using Self = SARTConeBeamReconstructionFilter;
    using Pointer = itk::SmartPointer<Self>;
    itkNewMacro(Self);
    itkTypeMacro(SARTConeBeamReconstructionFilter, ConeBeamImageFilter);

    void SetNumberOfIterations(int32_t count)
    {
        this->SetOption(m_Options.iterations, count);
    }
    void SetLambda(double lambda)
    {
        this->SetOption(m_Options.relaxation, lambda);
    }
    void SetNumberOfProjectionsPerSubset(int64_t count)
    {
        this->SetOption(m_Options.subset_size, count);
    }
    void SetEnforcePositivity(bool on)
    {
        this->SetOption(m_Options.positive, on);
    }
    void SetMatched(bool on)
    {
        this->SetOption(m_Options.matched, on);
    }
    void SetSeed(uint64_t seed)
    {
        this->SetOption(m_Options.seed, seed);
    }
    /** One for each view, or none. */
    void SetGatingWeights(const std::vector<double> &weights)
    {
        this->SetOption(m_Weights, weights);
    }

  protected:
    void GenerateOnDevice(vxk_context *ctx) override
    {
        const auto views = static_cast<size_t>(vxk_scan_count(this->GetScan()));
        if (!m_Weights.empty() && m_Weights.size() != views)
            throw Error(VXK_ERR_ARG, "there are " + std::to_string(m_Weights.size()) +
                                         " gating weights for " + std::to_string(views) + " views");
        detail::Progress progress(*this);
        vxk_sart_opts options = m_Options;
        options.view_weights = m_Weights.empty() ? nullptr : m_Weights.data();
        options.progress = [](void *user, const vxk_sart_state *state) {
            return detail::Progress::Report(user, state->fraction);
        };
        options.progress_user = &progress;

        const auto projections = this->LendAllViews();
        const auto output = this->GetOutput()->Lend(VXK_WRITE);
        if (this->GetAccumulate()) {
            check(vxk_copy(ctx, output, this->LendInput(0)));
            options.start = output;
        }
        progress.Check(vxk_sart(ctx, output, projections, this->GetScan(), &options));
    }

  private:
    vxk_sart_opts m_Options = defaults<vxk_sart_opts>();
    std::vector<double> m_Weights;
};

} // namespace vxk

#endif
