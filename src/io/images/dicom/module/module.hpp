// What the parts of the DICOM module share.
#ifndef VXKI_IO_DICOM_MODULE_HPP
#define VXKI_IO_DICOM_MODULE_HPP

#include <cstddef>
#include <istream>
#include <string>
#include <vector>

#include <gdcmDataSet.h>

#include "../protocol.h"

// Thrown with our own words, which are the only ones that reach the library.
struct refusal {
    vxki_dicom_verdict verdict;
    std::string cause;
};

inline void require(bool holds, vxki_dicom_verdict verdict, const std::string &cause)
{
    if (!holds)
        throw refusal{verdict, cause};
}

// Fills in as much as it can before it throws, so that a bad file still has its series.
void describe_file(const std::string &path, vxki_dicom_header &header,
                   std::vector<vxki_dicom_plane> &planes);

// One plane for each frame. For a mosaic, one for each tile, whose size goes into the header.
std::vector<vxki_dicom_plane> describe_planes(const gdcm::DataSet &data, vxki_dicom_header &header);

// A run of compressed bytes in a file.
struct fragment {
    int64_t offset;
    uint32_t bytes;
};

// The fragments of each frame. Checks that all of them are in the file.
std::vector<std::vector<fragment>> find_fragments(std::istream &file,
                                                  const vxki_dicom_pixels &pixels);

// Decodes frames, and remembers where those of the last file are.
class frame_decoder
{
  public:
    // The result lasts until the next call, and has vxki_dicom_frame_bytes().
    const char *decode(const std::string &path, const vxki_dicom_pixels &pixels, int frame);

  private:
    std::string known_path;
    std::vector<std::vector<fragment>> fragments;
    gdcm::DataElement decoded; // A frame, or all of a deflated file's.
};

#endif
