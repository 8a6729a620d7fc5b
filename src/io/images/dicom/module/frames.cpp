// Finds and decodes compressed frames, one at a time. GDCM's own reader would hold them all.
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>

#include <unistd.h>

#include <gdcmJPEG2000Codec.h>
#include <gdcmJPEGCodec.h>
#include <gdcmJPEGLSCodec.h>
#include <gdcmRLECodec.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfFragments.h>

#include "module.hpp"

namespace
{
const gdcm::Tag PIXEL_DATA(0x7fe0, 0x0010);
const char *const UNDECODABLE = "its compressed pixels do not decode";

uint32_t little_endian(const unsigned char bytes[4])
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | static_cast<uint32_t>(bytes[3]) << 24;
}

// By the marks that begin JPEG and JPEG-LS, JPEG 2000, and a JP2 file.
bool begins_image(const unsigned char bytes[4])
{
    return !std::memcmp(bytes, "\xff\xd8\xff", 3) || !std::memcmp(bytes, "\xff\x4f\xff\x51", 4) ||
           !std::memcmp(bytes, "\0\0\0\x0c", 4);
}

std::unique_ptr<gdcm::ImageCodec> make_codec(int storage)
{
    switch (storage) {
    case VXKI_DICOM_JPEG:
        return std::make_unique<gdcm::JPEGCodec>();
    case VXKI_DICOM_JPEG_LS:
        return std::make_unique<gdcm::JPEGLSCodec>();
    case VXKI_DICOM_JPEG_2000:
        return std::make_unique<gdcm::JPEG2000Codec>();
    default:
        return std::make_unique<gdcm::RLECodec>();
    }
}

// libjpeg makes up what it cannot decode, and says so only on standard error, which is a file.
bool jpeg_complained()
{
    char text[4096] = "";
    const bool said = pread(STDERR_FILENO, text, sizeof text - 1, 0) > 0;
    return said && (std::strstr(text, "Corrupt JPEG") || std::strstr(text, "Premature end"));
}

// The codecs trust DICOM's header for the size of their output, and the stream's own for the rest.
gdcm::PixelFormat check_stream(const std::string &stream, const vxki_dicom_pixels &pixels,
                               const gdcm::PixelFormat &declared)
{
    const auto probe = make_codec(pixels.storage);
    std::istringstream input(stream);
    gdcm::TransferSyntax syntax;
    probe->SetPixelFormat(declared);
    require(probe->GetHeaderInfo(input, syntax), VXKI_DICOM_DAMAGED, UNDECODABLE);
    const gdcm::PixelFormat found = probe->GetPixelFormat();
    require(probe->GetDimensions()[0] == pixels.columns &&
                probe->GetDimensions()[1] == pixels.rows &&
                found.GetSamplesPerPixel() == pixels.samples &&
                found.GetBitsAllocated() <= pixels.bits_allocated,
            VXKI_DICOM_DAMAGED, "its compressed pixels differ from its header in size or type");
    return found;
}

// An encoder may have found that 8 bits are enough, where the header allows 16.
void widen(gdcm::DataElement &frame, bool is_signed)
{
    const gdcm::ByteValue *bytes = frame.GetByteValue();
    std::vector<int16_t> words(bytes->GetLength());
    for (size_t i = 0; i < words.size(); i++) {
        const char byte = bytes->GetPointer()[i];
        words[i] = is_signed ? static_cast<int8_t>(byte) : static_cast<uint8_t>(byte);
    }
    frame.SetByteValue(reinterpret_cast<const char *>(words.data()),
                       static_cast<uint32_t>(2 * words.size()));
}

gdcm::DataElement decode_stream(const std::string &stream, const vxki_dicom_pixels &pixels)
{
    using colours = gdcm::PhotometricInterpretation;
    const bool has_own_header = pixels.storage != VXKI_DICOM_RLE;
    gdcm::PixelFormat format(pixels.samples, pixels.bits_allocated, pixels.bits_stored,
                             static_cast<uint16_t>(pixels.bits_stored - 1), pixels.is_signed);
    if (has_own_header)
        format = check_stream(stream, pixels, format);

    const auto codec = make_codec(pixels.storage);
    const unsigned size[3] = {pixels.columns, pixels.rows, 1};
    const colours::PIType three = pixels.is_ybr ? colours::YBR_FULL : colours::RGB;
    codec->SetNumberOfDimensions(2);
    codec->SetDimensions(size);
    codec->SetPhotometricInterpretation(pixels.samples == 1 ? colours::MONOCHROME2 : three);
    codec->SetPixelFormat(format);
    if (!has_own_header)
        static_cast<gdcm::RLECodec &>(*codec).SetBufferLength(
            static_cast<unsigned long>(vxki_dicom_frame_bytes(&pixels)));

    gdcm::Fragment whole;
    whole.SetByteValue(stream.data(), static_cast<uint32_t>(stream.size()));
    const gdcm::SmartPointer<gdcm::SequenceOfFragments> sequence = new gdcm::SequenceOfFragments;
    sequence->AddFragment(whole);
    gdcm::DataElement packed(PIXEL_DATA), frame;
    packed.SetValue(*sequence);
    require(codec->Decode(packed, frame) && frame.GetByteValue() && !jpeg_complained(),
            VXKI_DICOM_DAMAGED, UNDECODABLE);
    if (format.GetBitsAllocated() == 8 && pixels.bits_allocated == 16)
        widen(frame, pixels.storage == VXKI_DICOM_JPEG_2000 && format.GetPixelRepresentation());
    return frame;
}

std::string read_fragments(std::istream &file, const std::vector<fragment> &fragments)
{
    std::string stream;
    for (const fragment &piece : fragments) {
        stream.resize(stream.size() + piece.bytes);
        file.seekg(piece.offset).read(&stream[stream.size() - piece.bytes], piece.bytes);
    }
    require(file.good(), VXKI_DICOM_DAMAGED, "it ends within its pixels");
    return stream;
}
} // namespace

std::vector<std::vector<fragment>> find_fragments(std::istream &file,
                                                  const vxki_dicom_pixels &pixels)
{
    const uint32_t item_tag = 0xe000fffe, end_tag = 0xe0ddfffe;
    const int64_t item_header = 8;
    std::vector<std::vector<fragment>> frames;
    int64_t offset = pixels.offset;
    for (;;) {
        unsigned char start[item_header + 4] = {0};
        file.seekg(offset).read(reinterpret_cast<char *>(start), sizeof start);
        require(file.gcount() >= item_header, VXKI_DICOM_DAMAGED, "it ends within its pixels");
        file.clear();
        if (little_endian(start) == end_tag)
            break;
        require(little_endian(start) == item_tag, VXKI_DICOM_DAMAGED, UNDECODABLE);
        const fragment piece{offset + item_header, little_endian(start + 4)};
        const bool is_offset_table = offset == pixels.offset; // Often empty, so of no use.
        const bool begins_frame =
            pixels.storage == VXKI_DICOM_RLE || begins_image(start + item_header);
        if (!is_offset_table) {
            if (frames.empty() || (pixels.frames > 1 && begins_frame))
                frames.emplace_back();
            frames.back().push_back(piece);
        }
        offset = piece.offset + piece.bytes;
    }
    require(frames.size() == static_cast<size_t>(pixels.frames), VXKI_DICOM_DAMAGED,
            "it has " + std::to_string(frames.size()) + " frames, and its header describes " +
                std::to_string(pixels.frames));
    // Blank frames in JPEG 2000 come closest to this ratio.
    const int64_t best_ratio = 1 << 16, frame_bytes = vxki_dicom_frame_bytes(&pixels);
    require(frame_bytes <= INT32_MAX &&
                frame_bytes * pixels.frames / best_ratio <= offset - pixels.offset,
            VXKI_DICOM_DAMAGED, "its header describes more pixels than it can hold");
    return frames;
}

const char *frame_decoder::decode(const std::string &path, const vxki_dicom_pixels &pixels,
                                  int frame)
{
    const int64_t frame_bytes = vxki_dicom_frame_bytes(&pixels);
    const bool is_known = path == known_path, is_deflated = pixels.storage == VXKI_DICOM_DEFLATED;
    std::ifstream file(path, std::ios::binary);
    require(file.is_open(), VXKI_DICOM_DAMAGED, "it cannot be opened");
    known_path.clear();
    if (!is_deflated) {
        if (!is_known)
            fragments = find_fragments(file, pixels);
        decoded =
            decode_stream(read_fragments(file, fragments.at(static_cast<size_t>(frame))), pixels);
    } else if (!is_known) {
        gdcm::Reader reader;
        reader.SetStream(file);
        require(reader.Read(), VXKI_DICOM_DAMAGED, "it does not inflate");
        decoded = reader.GetFile().GetDataSet().GetDataElement(PIXEL_DATA);
    }
    const int64_t start = is_deflated ? frame * frame_bytes : 0;
    const gdcm::ByteValue *bytes = decoded.GetByteValue();
    require(bytes && bytes->GetLength() >= start + frame_bytes, VXKI_DICOM_DAMAGED, UNDECODABLE);
    known_path = path;
    return bytes->GetPointer() + start;
}
