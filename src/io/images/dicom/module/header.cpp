// What a file says of its series, and of how its pixels are stored.
#include <algorithm>
#include <cctype>
#include <fstream>

#include <gdcmReader.h>
#include <gdcmUIDs.h>

#include "attributes.hpp"

namespace
{
constexpr attribute SOP_CLASS{0x0008, 0x0016, "SOP Class UID"},
    SOP_INSTANCE{0x0008, 0x0018, "SOP Instance UID"}, MODALITY{0x0008, 0x0060, "Modality"},
    SERIES_DESCRIPTION{0x0008, 0x103e, "Series Description"},
    PATIENT_NAME{0x0010, 0x0010, "Patient's Name"}, PATIENT_ID{0x0010, 0x0020, "Patient ID"},
    BIRTH_DATE{0x0010, 0x0030, "Patient's Birth Date"},
    SERIES_UID{0x0020, 0x000e, "Series Instance UID"},
    SERIES_NUMBER{0x0020, 0x0011, "Series Number"},
    INSTANCE_NUMBER{0x0020, 0x0013, "Instance Number"},
    SAMPLES{0x0028, 0x0002, "Samples per Pixel"},
    PHOTOMETRIC{0x0028, 0x0004, "Photometric Interpretation"},
    PLANAR{0x0028, 0x0006, "Planar Configuration"}, FRAMES{0x0028, 0x0008, "Number of Frames"},
    ROWS{0x0028, 0x0010, "Rows"}, COLUMNS{0x0028, 0x0011, "Columns"},
    BITS_ALLOCATED{0x0028, 0x0100, "Bits Allocated"}, BITS_STORED{0x0028, 0x0101, "Bits Stored"},
    HIGH_BIT{0x0028, 0x0102, "High Bit"}, SIGNED{0x0028, 0x0103, "Pixel Representation"},
    PADDING{0x0028, 0x0120, "Pixel Padding Value"},
    PADDING_LIMIT{0x0028, 0x0121, "Pixel Padding Range Limit"},
    MODALITY_TABLE{0x0028, 0x3000, "Modality LUT Sequence"},
    SLIDE_COLUMNS{0x0048, 0x0006, "Total Pixel Matrix Columns"};

constexpr uint16_t PIXEL_GROUP = 0x7fe0, FLOAT_PIXELS = 0x0008, DOUBLE_PIXELS = 0x0009,
                   INTEGER_PIXELS = 0x0010;
constexpr uint32_t UNDEFINED_LENGTH = 0xffffffff;

std::string lower_case(std::string text)
{
    for (char &c : text)
        c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
}

// A description is free text, into which operators sometimes type a name.
bool mentions_patient(const gdcm::DataSet &data, const std::string &text)
{
    const size_t shortest_telling_word = 3;
    for (const attribute detail : {PATIENT_NAME, PATIENT_ID, BIRTH_DATE})
        for (const std::string &word : split(lower_case(text_of(data, detail)), "^= ,\\"))
            if (word.size() >= shortest_telling_word && lower_case(text).find(word) != text.npos)
                return true;
    return false;
}

void describe_series(const gdcm::DataSet &data, vxki_dicom_header &header)
{
    const std::string modality = text_of(data, MODALITY), title = text_of(data, SERIES_DESCRIPTION);
    std::string description = modality;
    if (!title.empty() && !mentions_patient(data, title))
        description += (modality.empty() ? "" : " ") + title;
    for (char &c : description)
        if (c < ' ' || c > '~')
            c = '?';
    description.copy(header.description, sizeof header.description - 1);
    text_of(data, SERIES_UID).copy(header.series_uid, sizeof header.series_uid - 1);
    header.is_ct = modality == "CT";
    header.series_number = number_of(data, SERIES_NUMBER);
    header.instance_number = number_of(data, INSTANCE_NUMBER);
    header.instance = hash_of(text_of(data, SOP_INSTANCE));
    header.width = binary_of<uint16_t>(data, COLUMNS);
    header.height = binary_of<uint16_t>(data, ROWS);
}

vxki_dicom_storage storage_of(const gdcm::TransferSyntax &syntax)
{
    using named = gdcm::TransferSyntax;
    switch (syntax) {
    case named::ImplicitVRLittleEndian:
    case named::ExplicitVRLittleEndian:
        return VXKI_DICOM_LITTLE_ENDIAN;
    case named::ExplicitVRBigEndian:
        return VXKI_DICOM_BIG_ENDIAN;
    case named::DeflatedExplicitVRLittleEndian:
        return VXKI_DICOM_DEFLATED;
    case named::RLELossless:
        return VXKI_DICOM_RLE;
    case named::JPEGBaselineProcess1:
    case named::JPEGExtendedProcess2_4:
    case named::JPEGLosslessProcess14:
    case named::JPEGLosslessProcess14_1:
        return VXKI_DICOM_JPEG;
    case named::JPEGLSLossless:
    case named::JPEGLSNearLossless:
        return VXKI_DICOM_JPEG_LS;
    case named::JPEG2000Lossless:
    case named::JPEG2000:
        return VXKI_DICOM_JPEG_2000;
    default:
        throw refusal{VXKI_DICOM_UNSUPPORTED,
                      std::string("its transfer syntax is ") +
                          (syntax.IsValid() ? syntax.GetString() : "unknown") +
                          ", which voxkern does not decode"};
    }
}

// An element of pixels. Its value is not read.
struct pixel_element {
    uint16_t element = 0; // 0 if there is none.
    int64_t offset = 0;
    uint32_t bytes = 0;
};

// GDCM stops just after the element's tag and length, or wherever the file ends.
pixel_element read_up_to(gdcm::Reader &reader, std::istream &file, uint16_t element)
{
    file.clear();
    file.seekg(0);
    reader.SetStream(file);
    const bool parsed = reader.ReadUpToTag(
        {PIXEL_GROUP, element},
        {{PIXEL_GROUP, FLOAT_PIXELS}, {PIXEL_GROUP, DOUBLE_PIXELS}, {PIXEL_GROUP, INTEGER_PIXELS}});
    const gdcm::FileMetaInformation &meta = reader.GetFile().GetHeader();
    const gdcm::TransferSyntax &syntax = meta.GetDataSetTransferSyntax();
    require(syntax.IsValid() || !meta.FindDataElement(gdcm::Tag(0x0002, 0x0010)),
            VXKI_DICOM_UNSUPPORTED, "its transfer syntax is unknown to GDCM");
    if (syntax.IsValid() && syntax.IsEncoded())
        return {};
    require(parsed, VXKI_DICOM_DAMAGED, "its header cannot be parsed");

    const int64_t offset = file.tellg();
    const int lead = syntax.IsImplicit() ? 8 : 12; // An explicit one also has its VR.
    unsigned char bytes[12];
    if (offset < lead || !file.seekg(offset - lead).read(reinterpret_cast<char *>(bytes), lead))
        return {};
    const auto number = [&](int at, int size) {
        const bool big_endian = syntax == gdcm::TransferSyntax::ExplicitVRBigEndian;
        uint32_t value = 0;
        for (int i = 0; i < size; i++)
            value = value << 8 | bytes[at + (big_endian ? i : size - 1 - i)];
        return value;
    };
    if (number(0, 2) != PIXEL_GROUP || number(2, 2) != element)
        return {};
    return {element, offset, number(lead - 4, 4)};
}

// A deflated file has no offsets, so it is read whole.
pixel_element read_deflated(const std::string &path, gdcm::DataSet &data)
{
    gdcm::Reader reader;
    reader.SetFileName(path.c_str());
    require(reader.Read(), VXKI_DICOM_DAMAGED, "it does not inflate");
    data = reader.GetFile().GetDataSet();
    const gdcm::Tag tag(PIXEL_GROUP, INTEGER_PIXELS);
    if (!data.FindDataElement(tag))
        return {};
    return {INTEGER_PIXELS, 0, data.GetDataElement(tag).GetVL()};
}

// Whether a file without pixels is meant to be so, and has not lost them.
bool is_other_object(const gdcm::DataSet &data)
{
    const std::string uid = text_of(data, SOP_CLASS);
    if (uid.empty())
        return data.FindDataElement(gdcm::Tag(0x0004, 0x1220)); // The records of a directory.
    gdcm::UIDs known;
    return !known.SetFromUID(uid.c_str()) || !std::strstr(known.GetName(), "Image Storage");
}

void describe_samples(const gdcm::DataSet &data, vxki_dicom_pixels &pixels)
{
    pixels.columns = binary_of<uint16_t>(data, COLUMNS);
    pixels.rows = binary_of<uint16_t>(data, ROWS);
    const double frames = number_of(data, FRAMES, 1);
    require(pixels.columns && pixels.rows, VXKI_DICOM_DAMAGED, "it has no rows or no columns");
    require(frames >= 1 && frames <= VXKI_DICOM_MOST_PLANES, VXKI_DICOM_DAMAGED,
            "its Number of Frames is not 1 to 2^20");
    pixels.frames = static_cast<int32_t>(frames);
    pixels.samples = binary_of<uint16_t>(data, SAMPLES, 1);
    pixels.is_signed = binary_of<uint16_t>(data, SIGNED) != 0;

    const uint16_t bits = pixels.bits_allocated = binary_of<uint16_t>(data, BITS_ALLOCATED);
    const bool known_size = pixels.is_float ? bits == 32 || bits == 64 //
                                            : bits == 8 || bits == 16 || bits == 32;
    require(known_size && (pixels.samples == 1 || pixels.samples == 3), VXKI_DICOM_UNSUPPORTED,
            "its pixels have " + std::to_string(pixels.samples) + " x " + std::to_string(bits) +
                " bits; voxkern reads 1 or 3 samples of 8, 16 or 32 bits");
    pixels.bits_stored = binary_of<uint16_t>(data, BITS_STORED, bits);
    require(pixels.bits_stored >= 1 && pixels.bits_stored <= bits, VXKI_DICOM_DAMAGED,
            "its Bits Stored do not fit its Bits Allocated");
    const uint16_t high_bit = binary_of<uint16_t>(data, HIGH_BIT);
    if (pixels.storage <= VXKI_DICOM_RLE && high_bit >= pixels.bits_stored && high_bit < bits)
        pixels.low_bit = static_cast<uint16_t>(high_bit + 1 - pixels.bits_stored);
}

void describe_colours(const gdcm::DataSet &data, vxki_dicom_header &header)
{
    vxki_dicom_pixels &pixels = header.pixels;
    const std::string photometric = text_of(data, PHOTOMETRIC);
    if (photometric == "MONOCHROME1")
        header.remarks |= VXKI_DICOM_MIN_IS_WHITE;
    if (photometric == "PALETTE COLOR")
        header.remarks |= VXKI_DICOM_PALETTE;
    if (pixels.samples == 1)
        return;
    // JPEG 2000 turns its own colours back into red, green and blue, and JPEG fills in halved ones.
    const bool is_rgb =
        photometric == "RGB" || photometric == "YBR_RCT" || photometric == "YBR_ICT";
    pixels.is_ybr = photometric == "YBR_FULL" ||
                    (photometric == "YBR_FULL_422" && pixels.storage == VXKI_DICOM_JPEG);
    require(is_rgb || (pixels.is_ybr && pixels.bits_allocated == 8), VXKI_DICOM_UNSUPPORTED,
            "its colours are neither RGB nor YBR_FULL of 8 bits");
    pixels.planar = pixels.storage <= VXKI_DICOM_DEFLATED && binary_of<uint16_t>(data, PLANAR);
}

void describe_padding(const gdcm::DataSet &data, vxki_dicom_header &header)
{
    const auto stored = [&](attribute wanted) -> double {
        return header.pixels.is_signed ? binary_of<int16_t>(data, wanted)
                                       : binary_of<uint16_t>(data, wanted);
    };
    header.has_padding = has(data, PADDING) && header.pixels.samples == 1;
    const double value = stored(PADDING);
    const double limit = has(data, PADDING_LIMIT) ? stored(PADDING_LIMIT) : value;
    header.padding[0] = std::min(value, limit);
    header.padding[1] = std::max(value, limit);
}

void check_extent(std::istream &file, const pixel_element &found, const vxki_dicom_pixels &pixels)
{
    const bool is_encapsulated = pixels.storage > VXKI_DICOM_DEFLATED;
    require(is_encapsulated == (found.bytes == UNDEFINED_LENGTH), VXKI_DICOM_DAMAGED,
            "its pixels are not stored as its transfer syntax says");
    if (is_encapsulated) {
        find_fragments(file, pixels);
        return;
    }
    int64_t present = found.bytes;
    if (pixels.storage != VXKI_DICOM_DEFLATED)
        present = std::min<int64_t>(present, file.seekg(0, file.end).tellg() - found.offset);
    const int64_t frame_bytes = vxki_dicom_frame_bytes(&pixels);
    const int64_t needed = frame_bytes * pixels.frames;
    // A wrong size would shear the picture, and shows only in what it leaves over.
    const int64_t harmless_excess = std::max<int64_t>(frame_bytes / pixels.rows, 4);
    require(present >= needed && present < needed + harmless_excess, VXKI_DICOM_DAMAGED,
            "it has " + std::to_string(present) + " bytes of pixels, and its header describes " +
                std::to_string(needed));
}
} // namespace

void describe_file(const std::string &path, vxki_dicom_header &header,
                   std::vector<vxki_dicom_plane> &planes)
{
    std::ifstream file(path, std::ios::binary);
    require(file.is_open(), VXKI_DICOM_DAMAGED, "it cannot be opened");
    gdcm::Reader reader;
    pixel_element found = read_up_to(reader, file, INTEGER_PIXELS);
    const gdcm::TransferSyntax syntax = reader.GetFile().GetHeader().GetDataSetTransferSyntax();
    gdcm::DataSet &data = reader.GetFile().GetDataSet();
    const uint16_t bits = binary_of<uint16_t>(data, BITS_ALLOCATED);
    if (syntax.IsValid() && syntax.IsEncoded()) {
        found = read_deflated(path, data);
    } else if (!found.element && bits >= 32) {
        gdcm::Reader again;
        found = read_up_to(again, file, bits == 32 ? FLOAT_PIXELS : DOUBLE_PIXELS);
    }
    if (!found.element && is_other_object(data))
        throw refusal{VXKI_DICOM_NO_IMAGE, "it is DICOM, but holds no image"};
    require(found.element, VXKI_DICOM_DAMAGED, "it ends before its pixels");

    describe_series(data, header);
    planes.resize(1); // From here on, a fault concerns only this series.
    header.pixels.offset = found.offset;
    header.pixels.storage = storage_of(syntax);
    header.pixels.is_float = found.element != INTEGER_PIXELS;
    require(!has(data, SLIDE_COLUMNS), VXKI_DICOM_UNSUPPORTED,
            "it holds the tiles of a whole slide, which voxkern does not join");
    describe_samples(data, header.pixels);
    describe_colours(data, header);
    describe_padding(data, header);
    if (items_of(data, MODALITY_TABLE))
        header.remarks |= VXKI_DICOM_MODALITY_TABLE;
    check_extent(file, found, header.pixels);
    planes = describe_planes(data, header);
}
