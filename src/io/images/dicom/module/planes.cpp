// Where each frame lies, how it is scaled, and which echo and time it belongs to.
#include <algorithm>
#include <array>
#include <cmath>

#include <gdcmCSAHeader.h>
#include <gdcmPrivateTag.h>
#include <gdcmSequenceOfItems.h>

#include "attributes.hpp"

namespace
{
constexpr attribute IMAGE_TYPE{0x0008, 0x0008, "Image Type"},
    FRAME_TYPE{0x0008, 0x9007, "Frame Type"}, COMPONENT{0x0008, 0x9208, "Complex Image Component"},
    THICKNESS{0x0018, 0x0050, "Slice Thickness"},
    REPETITION_TIME{0x0018, 0x0080, "Repetition Time"}, ECHO_TIME{0x0018, 0x0081, "Echo Time"},
    ECHO_NUMBER{0x0018, 0x0086, "Echo Number"},
    SLICE_SPACING{0x0018, 0x0088, "Spacing Between Slices"},
    TRIGGER_TIME{0x0018, 0x1060, "Trigger Time"}, FRAME_TIME{0x0018, 0x1063, "Frame Time"},
    DETECTOR_SPACING{0x0018, 0x1164, "Imager Pixel Spacing"},
    EFFECTIVE_ECHO_TIME{0x0018, 0x9082, "Effective Echo Time"},
    ACQUISITION{0x0020, 0x0012, "Acquisition Number"}, POSITION{0x0020, 0x0032, "Image Position"},
    ORIENTATION{0x0020, 0x0037, "Image Orientation"},
    TIME_IDENTIFIER{0x0020, 0x0100, "Temporal Position Identifier"},
    STACK{0x0020, 0x9056, "Stack ID"}, TIME_INDEX{0x0020, 0x9128, "Temporal Position Index"},
    TRIGGER_DELAY{0x0020, 0x9153, "Nominal Cardiac Trigger Delay Time"},
    PIXEL_SPACING{0x0028, 0x0030, "Pixel Spacing"}, INTERCEPT{0x0028, 0x1052, "Rescale Intercept"},
    SLOPE{0x0028, 0x1053, "Rescale Slope"}, SLICE_VECTOR{0x0054, 0x0080, "Slice Vector"},
    PET_FRAME_TIME{0x0054, 0x1300, "Frame Reference Time"},
    PLANE_SPACING{0x3002, 0x0011, "Image Plane Pixel Spacing"},
    FRAME_OFFSETS{0x3004, 0x000c, "Grid Frame Offset Vector"},
    DOSE_SCALE{0x3004, 0x000e, "Dose Grid Scaling"};

// Sequences.
constexpr attribute MR_TIMING{0x0018, 0x9112, "MR Timing"}, MR_ECHO{0x0018, 0x9114, "MR Echo"},
    CARDIAC{0x0018, 0x9118, "Cardiac Synchronization"},
    MR_FRAME_TYPE{0x0018, 0x9226, "MR Image Frame Type"},
    FRAME_CONTENT{0x0020, 0x9111, "Frame Content"},
    PLANE_POSITION{0x0020, 0x9113, "Plane Position"},
    PLANE_ORIENTATION{0x0020, 0x9116, "Plane Orientation"},
    PIXEL_MEASURES{0x0028, 0x9110, "Pixel Measures"},
    RESCALING{0x0028, 0x9145, "Pixel Value Transformation"},
    DETECTORS{0x0054, 0x0022, "Detector Information"},
    SHARED_GROUPS{0x5200, 0x9229, "Shared Functional Groups"},
    FRAME_GROUPS{0x5200, 0x9230, "Per-Frame Functional Groups"};

using vector3 = std::array<double, 3>;

// An enhanced file keeps an attribute in a sequence of the frame's own, or in one that all frames
// share. An older file keeps it at the top.
class frame_view
{
  public:
    frame_view(const gdcm::DataSet &whole, const gdcm::DataSet &shared_groups,
               const gdcm::DataSet &own_groups)
        : top(whole), shared(shared_groups), own(own_groups)
    {
    }

    // The data set with this attribute, if any has it. It lasts until the next call.
    const gdcm::DataSet &holder(attribute sequence, attribute wanted)
    {
        for (const gdcm::DataSet *groups : {&own, &shared})
            if (has(item = first_item(*groups, sequence), wanted))
                return item;
        return top;
    }

    std::vector<double> numbers(attribute sequence, attribute wanted, size_t least)
    {
        return numbers_of(holder(sequence, wanted), wanted, least);
    }

    double number(attribute sequence, attribute wanted, double absent = 0)
    {
        return number_of(holder(sequence, wanted), wanted, absent);
    }

    template <typename T> double binary(attribute sequence, attribute wanted, double absent)
    {
        const gdcm::DataSet &data = holder(sequence, wanted);
        const double value = has(data, wanted) ? binary_of<T>(data, wanted) : absent;
        return std::isfinite(value) ? value : absent;
    }

    std::string text(attribute sequence, attribute wanted)
    {
        return text_of(holder(sequence, wanted), wanted);
    }

    const gdcm::DataSet &top;

  private:
    const gdcm::DataSet &shared, &own;
    gdcm::DataSet item;
};

double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

vector3 normal_of(const vxki_dicom_plane &plane)
{
    const double *x = plane.axes[0], *y = plane.axes[1];
    return {x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]};
}

void move(vxki_dicom_plane &plane, const double *direction, double millimetres)
{
    for (int a = 0; a < 3; a++)
        plane.position[a] += direction[a] * millimetres;
}

void read_place(frame_view &frame, vxki_dicom_plane &plane)
{
    std::vector<double> position = frame.numbers(PLANE_POSITION, POSITION, 3);
    std::vector<double> cosines = frame.numbers(PLANE_ORIENTATION, ORIENTATION, 6);
    if (position.empty()) { // Nuclear medicine has its own place for them.
        const gdcm::DataSet detector = first_item(frame.top, DETECTORS);
        position = numbers_of(detector, POSITION, 3);
        cosines = numbers_of(detector, ORIENTATION, 6);
    }
    if (position.empty() || cosines.empty())
        return;
    const double *x = &cosines[0], *y = &cosines[3];
    const double worst_rounding = 0.02;
    require(std::fabs(dot(x, x) - 1) < worst_rounding &&
                std::fabs(dot(y, y) - 1) < worst_rounding && std::fabs(dot(x, y)) < worst_rounding,
            VXKI_DICOM_DAMAGED, "its Image Orientation is not two perpendicular unit vectors");
    for (size_t a = 0; a < 3; a++) {
        plane.position[a] = position[a];
        plane.axes[0][a] = x[a] / std::sqrt(dot(x, x));
        plane.axes[1][a] = y[a] / std::sqrt(dot(y, y));
    }
    plane.is_placed = 1;
}

void read_spacing(frame_view &frame, vxki_dicom_header &header, vxki_dicom_plane &plane)
{
    std::vector<double> spacing;
    for (const attribute source : {PIXEL_SPACING, DETECTOR_SPACING, PLANE_SPACING})
        if (spacing.empty())
            spacing = frame.numbers(PIXEL_MEASURES, source, 2);
    if (spacing.empty() || spacing[0] <= 0 || spacing[1] <= 0) {
        header.remarks |= VXKI_DICOM_NO_PIXEL_SIZE;
        spacing = {1, 1};
    }
    plane.spacing[0] = spacing[1]; // DICOM gives the step between rows first.
    plane.spacing[1] = spacing[0];
    plane.spacing[2] = std::fabs(frame.number(PIXEL_MEASURES, SLICE_SPACING));
    if (plane.spacing[2] == 0)
        plane.spacing[2] = std::fabs(frame.number(PIXEL_MEASURES, THICKNESS));
}

int component_of(frame_view &frame, const std::string &image_type)
{
    static const std::string NAMES[][2] = {
        {"M", "MAGNITUDE"}, {"P", "PHASE"}, {"R", "REAL"}, {"I", "IMAGINARY"}};
    const std::string words = frame.text(MR_FRAME_TYPE, COMPONENT) + "\\" + image_type;
    const auto general_electric =
        binary_values<int16_t>(private_bytes(frame.top, {0x0043, 0x2f, "GEMS_PARM_01"}));
    if (!general_electric.empty())
        return general_electric[0];
    for (const std::string &word : split(words, "\\ "))
        for (int component = 0; component < 4; component++)
            if (word == NAMES[component][0] || word == NAMES[component][1])
                return component;
    return 0;
}

void read_dimensions(frame_view &frame, vxki_dicom_plane &plane)
{
    const gdcm::DataSet &top = frame.top;
    std::string image_type = frame.text(MR_FRAME_TYPE, FRAME_TYPE);
    if (image_type.empty())
        image_type = text_of(top, IMAGE_TYPE);
    image_type.copy(plane.image_type, sizeof plane.image_type - 1);
    plane.component = component_of(frame, image_type);
    plane.stack = hash_of(frame.text(FRAME_CONTENT, STACK));
    plane.echo_time = frame.binary<double>(MR_ECHO, EFFECTIVE_ECHO_TIME, number_of(top, ECHO_TIME));
    plane.echo_number = number_of(top, ECHO_NUMBER);
    plane.time_index =
        frame.binary<uint32_t>(FRAME_CONTENT, TIME_INDEX, number_of(top, TIME_IDENTIFIER));
    plane.acquisition = number_of(top, ACQUISITION);
    plane.trigger_time = frame.binary<double>(
        CARDIAC, TRIGGER_DELAY, number_of(top, TRIGGER_TIME, number_of(top, PET_FRAME_TIME)));
}

vxki_dicom_plane read_plane(frame_view &frame, vxki_dicom_header &header)
{
    vxki_dicom_plane plane{};
    read_place(frame, plane);
    read_spacing(frame, header, plane);
    read_dimensions(frame, plane);
    plane.slope = number_of(frame.top, DOSE_SCALE, frame.number(RESCALING, SLOPE, 1));
    plane.intercept = frame.number(RESCALING, INTERCEPT);
    if (plane.slope == 0 && plane.intercept == 0) // So some writers say that there is no scaling.
        plane.slope = 1;
    header.repetition_seconds = frame.number(MR_TIMING, REPETITION_TIME) / 1000;
    return plane;
}

// An older file of several frames places only the first. Without steps to the others, none has a
// place.
void spread_frames(const gdcm::DataSet &data, std::vector<vxki_dicom_plane> &planes)
{
    const std::vector<double> offsets = numbers_of(data, FRAME_OFFSETS, planes.size());
    const auto slices = binary_values<uint16_t>(bytes_of(data, SLICE_VECTOR));
    const double step = has(data, FRAME_TIME) ? 0 : number_of(data, SLICE_SPACING);
    for (size_t i = 0; i < planes.size(); i++) {
        const double slice = i < slices.size() ? slices[i] - 1 : static_cast<double>(i);
        move(planes[i], normal_of(planes[i]).data(),
             offsets.empty() ? slice * step : offsets[i] - offsets[0]);
        planes[i].is_placed = planes[i].is_placed && (!offsets.empty() || step != 0);
    }
}

std::vector<double> csa_numbers(gdcm::CSAHeader &csa, const char *name)
{
    std::vector<double> numbers;
    const gdcm::ByteValue *value =
        csa.FindCSAElementByName(name) && !csa.GetCSAElementByName(name).IsEmpty()
            ? csa.GetCSAElementByName(name).GetByteValue()
            : nullptr;
    if (value && value->GetPointer())
        for (const std::string &word : split({value->GetPointer(), value->GetLength()}, "\\"))
            numbers.push_back(std::strtod(word.c_str(), nullptr));
    return numbers;
}

// Siemens lays a volume's slices out in a square, and gives the position that the whole square
// would have if it were centred on the first slice.
std::vector<vxki_dicom_plane> split_mosaic(const gdcm::DataSet &data, vxki_dicom_header &header,
                                           vxki_dicom_plane first)
{
    gdcm::CSAHeader csa;
    const gdcm::PrivateTag &csa_tag = gdcm::CSAHeader::GetCSAImageHeaderInfoTag();
    if (!private_bytes(data, csa_tag).empty())
        csa.LoadFromDataElement(data.GetDataElement(csa_tag));
    std::vector<double> count = csa_numbers(csa, "NumberOfImagesInMosaic");
    for (const uint16_t plain_count :
         binary_values<uint16_t>(private_bytes(data, {0x0019, 0x0a, "SIEMENS MR HEADER"})))
        count.push_back(plain_count);
    require(!count.empty() && count[0] >= 1 && count[0] <= UINT16_MAX, VXKI_DICOM_UNSUPPORTED,
            "it is a mosaic without the Siemens header that counts its slices");
    const int slices = static_cast<int>(count[0]);
    const int across = static_cast<int>(std::ceil(std::sqrt(slices)));
    const vxki_dicom_pixels &pixels = header.pixels;
    require(pixels.columns % across == 0 && pixels.rows % across == 0 && first.spacing[2] > 0,
            VXKI_DICOM_DAMAGED, "its mosaic does not divide into its slices, or has no spacing");
    header.width = static_cast<uint16_t>(pixels.columns / across);
    header.height = static_cast<uint16_t>(pixels.rows / across);
    move(first, first.axes[0], first.spacing[0] * (pixels.columns - header.width) / 2);
    move(first, first.axes[1], first.spacing[1] * (pixels.rows - header.height) / 2);

    const vector3 normal = normal_of(first);
    const std::vector<double> onwards = csa_numbers(csa, "SliceNormalVector");
    const double agreement = onwards.size() >= 3 ? dot(onwards.data(), normal.data()) : 0;
    if (!(std::fabs(agreement) > 0.9))
        header.remarks |= VXKI_DICOM_NO_MOSAIC_NORMAL;
    std::vector<vxki_dicom_plane> tiles(static_cast<size_t>(slices), first);
    for (int i = 0; i < slices; i++) {
        vxki_dicom_plane &tile = tiles[static_cast<size_t>(i)];
        tile.left = static_cast<uint16_t>(i % across * header.width);
        tile.top = static_cast<uint16_t>(i / across * header.height);
        move(tile, normal.data(), (agreement < 0 ? -i : i) * first.spacing[2]);
    }
    return tiles;
}

bool is_mosaic(const gdcm::DataSet &data)
{
    const std::vector<std::string> words = split(text_of(data, IMAGE_TYPE), "\\ ");
    return std::find(words.begin(), words.end(), "MOSAIC") != words.end();
}
} // namespace

std::vector<vxki_dicom_plane> describe_planes(const gdcm::DataSet &data, vxki_dicom_header &header)
{
    const size_t frames = static_cast<size_t>(header.pixels.frames);
    const gdcm::DataSet shared = first_item(data, SHARED_GROUPS), no_groups;
    const auto groups = items_of(data, FRAME_GROUPS);
    std::vector<vxki_dicom_plane> planes;
    if (groups) {
        require(groups->GetNumberOfItems() == frames, VXKI_DICOM_DAMAGED,
                "it has " + std::to_string(frames) + " frames, and describes " +
                    std::to_string(groups->GetNumberOfItems()));
        for (size_t i = 0; i < frames; i++) {
            frame_view frame(data, shared, groups->GetItem(i + 1).GetNestedDataSet());
            planes.push_back(read_plane(frame, header));
        }
    } else {
        frame_view frame(data, shared, no_groups);
        planes.assign(frames, read_plane(frame, header));
        if (frames > 1)
            spread_frames(data, planes);
        else if (is_mosaic(data))
            return split_mosaic(data, header, planes[0]);
    }
    for (size_t i = 0; i < frames; i++)
        planes[i].frame = static_cast<int32_t>(i);
    return planes;
}
