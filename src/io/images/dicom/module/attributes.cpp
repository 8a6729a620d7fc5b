#include "attributes.hpp"

#include <cmath>
#include <functional>

#include <gdcmPrivateTag.h>
#include <gdcmSequenceOfItems.h>

std::string bytes_of(const gdcm::DataSet &data, const gdcm::Tag &tag)
{
    const gdcm::ByteValue *value =
        data.FindDataElement(tag) ? data.GetDataElement(tag).GetByteValue() : nullptr;
    return value && value->GetPointer() ? std::string(value->GetPointer(), value->GetLength()) : "";
}

std::string bytes_of(const gdcm::DataSet &data, attribute wanted)
{
    return bytes_of(data, gdcm::Tag(wanted.group, wanted.element));
}

std::string private_bytes(const gdcm::DataSet &data, const gdcm::PrivateTag &tag)
{
    return data.FindDataElement(tag) ? bytes_of(data, data.GetDataElement(tag).GetTag()) : "";
}

std::string text_of(const gdcm::DataSet &data, attribute wanted)
{
    std::string text = bytes_of(data, wanted).c_str(); // UIDs are padded with a NUL.
    text.erase(text.find_last_not_of(' ') + 1);
    return text.erase(0, text.find_first_not_of(' '));
}

std::vector<std::string> split(const std::string &text, const char *separators)
{
    std::vector<std::string> parts;
    for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != text.npos;) {
        parts.push_back(text.substr(start, text.find_first_of(separators, start) - start));
        start += parts.back().size();
    }
    return parts;
}

std::vector<double> numbers_of(const gdcm::DataSet &data, attribute wanted, size_t least)
{
    std::vector<double> numbers;
    bool valid = true;
    for (const std::string &word : split(text_of(data, wanted), "\\ ")) {
        char *end;
        numbers.push_back(std::strtod(word.c_str(), &end));
        valid = valid && !*end && std::isfinite(numbers.back());
    }
    if (!valid || (!numbers.empty() && numbers.size() < least))
        throw refusal{VXKI_DICOM_DAMAGED,
                      std::string("its ") + wanted.name + " is not " +
                          (least > 1 ? std::to_string(least) + " numbers" : "a number")};
    return numbers;
}

double number_of(const gdcm::DataSet &data, attribute wanted, double absent)
{
    const std::vector<double> numbers = numbers_of(data, wanted, 1);
    return numbers.empty() ? absent : numbers[0];
}

gdcm::SmartPointer<gdcm::SequenceOfItems> items_of(const gdcm::DataSet &data, attribute sequence)
{
    if (!has(data, sequence))
        return nullptr;
    const auto items =
        data.GetDataElement(gdcm::Tag(sequence.group, sequence.element)).GetValueAsSQ();
    return items && items->GetNumberOfItems() ? items : nullptr;
}

gdcm::DataSet first_item(const gdcm::DataSet &data, attribute sequence)
{
    const auto items = items_of(data, sequence);
    return items ? items->GetItem(1).GetNestedDataSet() : gdcm::DataSet();
}

uint64_t hash_of(const std::string &identifier)
{
    return identifier.empty() ? 0 : std::hash<std::string>()(identifier);
}
