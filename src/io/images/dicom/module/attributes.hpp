// The values of DICOM attributes.
#ifndef VXKI_IO_DICOM_ATTRIBUTES_HPP
#define VXKI_IO_DICOM_ATTRIBUTES_HPP

#include <cstring>

#include "module.hpp"

struct attribute {
    uint16_t group, element;
    const char *name;
};

// Empty if the attribute is absent.
std::string bytes_of(const gdcm::DataSet &data, const gdcm::Tag &tag);
std::string bytes_of(const gdcm::DataSet &data, attribute wanted);
std::string private_bytes(const gdcm::DataSet &data, const gdcm::PrivateTag &tag);

inline bool has(const gdcm::DataSet &data, attribute wanted)
{
    const gdcm::Tag tag(wanted.group, wanted.element);
    return data.FindDataElement(tag) && !data.GetDataElement(tag).IsEmpty();
}

// Without the padding around it.
std::string text_of(const gdcm::DataSet &data, attribute wanted);

std::vector<std::string> split(const std::string &text, const char *separators);

// Of decimal or integer strings. There are none, or `least` or more, and all are finite.
std::vector<double> numbers_of(const gdcm::DataSet &data, attribute wanted, size_t least);
double number_of(const gdcm::DataSet &data, attribute wanted, double absent = 0);

// GDCM has put them in the host's byte order.
template <typename T> std::vector<T> binary_values(const std::string &bytes)
{
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty())
        std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
    return values;
}

template <typename T> T binary_of(const gdcm::DataSet &data, attribute wanted, T absent = 0)
{
    const std::vector<T> values = binary_values<T>(bytes_of(data, wanted));
    return values.empty() ? absent : values[0];
}

// The items of a sequence; null if it is absent or empty.
gdcm::SmartPointer<gdcm::SequenceOfItems> items_of(const gdcm::DataSet &data, attribute sequence);

// Empty if there is none.
gdcm::DataSet first_item(const gdcm::DataSet &data, attribute sequence);

// For identifiers that are only compared. 0 for an empty one.
uint64_t hash_of(const std::string &identifier);

#endif
