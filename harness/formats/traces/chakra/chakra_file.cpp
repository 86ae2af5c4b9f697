#include "formats/traces/chakra/chakra_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pcclab::chakra {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

struct Attribute {
    std::string_view name;
    std::optional<double> number;
    std::optional<std::string_view> text;
    /// The value is a list, and one of its items is 0 or false.
    bool lists_zero = false;
};

bool lists_zero(pbf_reader list) {
    bool found = false;
    while (list.next()) {
        if (list.wire_type() == Wire::varint) {
            found |= list.get_uint64() == 0;
        } else if (list.wire_type() == Wire::length_delimited) {
            for (const std::uint64_t item : list.get_packed_uint64()) found |= item == 0;
        } else {
            list.skip();
        }
    }
    return found;
}

/// The fields of an AttributeProto are 3 double, 5 float, 13 uint64, 15 and 17 zigzag and 23 sfixed32. The
/// other numbers read as signed.
double read_number(pbf_reader& message) {
    const std::uint32_t field = message.tag();
    if (message.wire_type() == Wire::fixed64)
        return field == 3 ? message.get_double() : static_cast<double>(message.get_sfixed64());
    if (message.wire_type() == Wire::fixed32) {
        if (field == 5) return message.get_float();
        return field == 23 ? static_cast<double>(message.get_sfixed32()) : message.get_fixed32();
    }
    if (field == 13) return static_cast<double>(message.get_uint64());
    return static_cast<double>(field == 15 || field == 17 ? message.get_sint64() : message.get_int64());
}

std::string_view read_text_field(pbf_reader& message) {
    const protozero::data_view view = message.get_view();
    return {view.data(), view.size()};
}

/// Field 1 is the name, 2 a description, and 29 and 31 are text. The even fields from 4 are lists.
Attribute read_attribute(pbf_reader message) {
    Attribute attribute;
    while (message.next()) {
        const std::uint32_t field = message.tag();
        if (message.wire_type() != Wire::length_delimited) {
            attribute.number = read_number(message);
        } else if (field == 1) {
            attribute.name = read_text_field(message);
        } else if (field == 29 || field == 31) {
            attribute.text = read_text_field(message);
        } else if (field != 2 && attribute.name == "involved_dim") {
            attribute.lists_zero = lists_zero(message.get_message());
        } else {
            message.skip();
        }
    }
    return attribute;
}

/// Field 1 of an IOInfo has the values.
std::string_view read_input_values(pbf_reader message) {
    return message.next(1, Wire::length_delimited) ? read_text_field(message) : std::string_view{};
}

constexpr auto numeric_attributes =
    std::to_array<std::pair<std::string_view, std::optional<double> WrittenNode::*>>(
        {{"is_cpu_op", &WrittenNode::is_cpu_op},
         {"comm_type", &WrittenNode::comm_type},
         {"comm_size", &WrittenNode::comm_size},
         {"comm_src", &WrittenNode::comm_src},
         {"comm_dst", &WrittenNode::comm_dst},
         {"comm_tag", &WrittenNode::comm_tag},
         {"comm_priority", &WrittenNode::comm_priority},
         {"num_ops", &WrittenNode::num_ops},
         {"tensor_size", &WrittenNode::tensor_size}});

/// These say where a node came from, and not what it does.
constexpr auto descriptive_attributes =
    std::to_array<std::string_view>({"rf_id", "fw_parent", "seq_id", "scope", "tid", "fw_tid", "op_schema",
                                     "stream", "op_type", "inputs", "outputs"});

}  // namespace

NodeStream::NodeStream(const fs::path& path) : stream_(path) {
    try {
        if (const std::optional<pbf_reader> metadata = next_message()) read_metadata(*metadata);
    } catch (const protozero::exception&) {
        fail("is damaged or cut short");
    }
}

std::optional<WrittenNode> NodeStream::next() {
    try {
        const std::optional<pbf_reader> message = next_message();
        return message ? std::optional{read_node(*message)} : std::nullopt;
    } catch (const protozero::exception&) {
        fail("is damaged or cut short");
    }
}

void NodeStream::fail(std::string_view problem) const {
    throw InputError({stream_.path()}, fmt::format("message {} {}", count_, problem),
                     "copy the whole file, or convert the trace again");
}

bool NodeStream::fill(std::size_t bytes) {
    while (buffer_.size() - used_ < bytes) {
        const std::string_view block = stream_.next();
        if (block.empty()) return false;
        buffer_.erase(0, std::exchange(used_, 0)).append(block);
    }
    return true;
}

std::optional<pbf_reader> NodeStream::next_message() {
    if (!fill(1)) return std::nullopt;
    ++count_;
    fill(protozero::max_varint_length);
    const char* position = buffer_.data() + used_;
    const std::uint64_t length = protozero::decode_varint(&position, buffer_.data() + buffer_.size());
    used_ = static_cast<std::size_t>(position - buffer_.data());
    if (std::cmp_greater(length, (64_MiB).count())) fail("is longer than 64 MiB");
    if (!fill(length)) fail("is cut short");
    used_ += length;
    return pbf_reader{buffer_.data() + used_ - length, length};
}

/// Field 1 of the GlobalMetadata is its version, and 2 an attribute, which starts with its name.
void NodeStream::read_metadata(pbf_reader message) {
    starts_like_chakra_ = message.length() != 0;
    while (message.next()) {
        const std::uint32_t field = message.tag();
        if (field > 2 || message.wire_type() != Wire::length_delimited) {
            throw InputError({stream_.path()},
                             "this does not start with the GlobalMetadata of a Chakra trace",
                             "write it with Chakra's schema 0.0.4 or a later one");
        }
        const std::string_view text = read_text_field(message);
        starts_like_chakra_ &= text.empty() || text[0] == '\n' || (text[0] >= '0' && text[0] <= '9');
        if (field == 1) continue;
        const Attribute attribute = read_attribute(pbf_reader{text.data(), text.size()});
        if (attribute.name == "schema") schema_ = attribute.text.value_or("");
    }
}

/// The fields of a Node are 1 id, 2 name, 3 type, 4 and 5 control and data dependencies, 7 duration, 8 inputs
/// and 10 attributes.
WrittenNode NodeStream::read_node(pbf_reader message) {
    WrittenNode node;
    using protozero::tag_and_type;
    while (message.next()) {
        std::vector<std::uint64_t>& list =
            message.tag() == 4 ? node.control_dependencies : node.data_dependencies;
        switch (message.tag_and_type()) {
        case tag_and_type(1, Wire::varint):
            node.id = message.get_uint64();
            break;
        case tag_and_type(2, Wire::length_delimited):
            node.name = read_text_field(message);
            break;
        case tag_and_type(3, Wire::varint):
            node.type = message.get_uint64();
            break;
        case tag_and_type(4, Wire::varint):
        case tag_and_type(5, Wire::varint):
            list.push_back(message.get_uint64());
            break;
        case tag_and_type(4, Wire::length_delimited):
        case tag_and_type(5, Wire::length_delimited):
            for (const std::uint64_t id : message.get_packed_uint64()) list.push_back(id);
            break;
        case tag_and_type(7, Wire::varint):
            node.duration_us = message.get_uint64();
            break;
        case tag_and_type(8, Wire::length_delimited):
            node.inputs = read_input_values(message.get_message());
            break;
        case tag_and_type(10, Wire::length_delimited):
            add_attribute(message.get_message(), node);
            break;
        default:
            if (message.tag() != 6 && message.tag() <= 8)
                fail(fmt::format("is not a node of Chakra's schema 0.0.4 in its field {}", message.tag()));
            message.skip();
        }
    }
    return node;
}

void NodeStream::add_attribute(pbf_reader message, WrittenNode& node) {
    const Attribute attribute = read_attribute(message);
    for (const auto& [name, member] : numeric_attributes) {
        if (attribute.name != name) continue;
        const std::optional<double> value = attribute.text ? parse_number(*attribute.text) : attribute.number;
        if (!value || !std::isfinite(*value)) fail(fmt::format("has a {} that is not a number", name));
        node.*member = value;
        return;
    }
    constexpr std::size_t most_unknown = 8;
    // STG calls the group comm_group when it writes for older versions of ASTRA-sim.
    if (attribute.name == "pg_name" || attribute.name == "comm_group") {
        node.group = attribute.number ? fmt::format("{}", *attribute.number)
                                      : std::string{attribute.text.value_or("")};
    } else if (attribute.name == "involved_dim") {
        node.omits_dimension = attribute.lists_zero;
    } else if (std::ranges::count(descriptive_attributes, attribute.name) == 0 &&
               unknown_attributes_.size() < most_unknown) {
        unknown_attributes_.insert(in_quotes(attribute.name));
    }
}

}  // namespace pcclab::chakra
