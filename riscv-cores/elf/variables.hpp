// The firmware's globals and the fields of its context, by name, from the debugging information.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "elf/image.hpp"

namespace pcclab::cores {

class DwarfFile;

/// One integer, enumerator, pointer or bit-field.
struct Field {
    /// An unsigned value of 2^63 or more comes out negative.
    std::int64_t read(Memory memory) const;

    /// The name is a C path, as in "rtt.latest" or "table[3]".
    std::string name;
    bool in_context = false;
    Address address = 0;
    std::uint32_t first_bit = 0;
    std::uint32_t bits = 0;
    bool is_signed = false;
};

class Variables {
public:
    /// Events carry `slot`, which decides whether the context is the firmware's or the internal algorithm's.
    Variables(std::shared_ptr<const Image> image, std::uint32_t slot);

    /// Returns the type that the firmware casts its context to, as C writes it, or an empty string if none
    /// was found.
    std::string context_type() const;
    /// Returns the context's integers, in the order of declaration.
    std::vector<Field> context() const;

    /// Returns the integers in `path`: a field of the context or a global, with any ".member" and "[index]".
    /// The path may start with "context", or with the name of the structure to read the context as. Throws
    /// InputError.
    std::vector<Field> find(const std::string& path) const;

private:
    struct Index;

    std::shared_ptr<const Image> image_;
    std::shared_ptr<const Index> index_;
};

}  // namespace pcclab::cores
