// One rank's Chakra trace: a graph of nodes, as length-prefixed Protocol Buffers messages.
#pragma once

#include <optional>
#include <protozero/pbf_reader.hpp>
#include <set>
#include <string>
#include <vector>

#include "system/input_stream.hpp"

namespace pcclab::chakra {

/// A node as it is written. Its texts are valid until the next node is read.
struct WrittenNode {
    enum Type : std::uint8_t { invalid, metadata, load, store, compute, send, receive, collective };

    std::uint64_t id = 0;
    std::string_view name;
    std::uint64_t type = invalid;
    std::uint64_t duration_us = 0;
    std::vector<std::uint64_t> control_dependencies;
    std::vector<std::uint64_t> data_dependencies;
    /// Only a node that was converted from PyTorch lists its inputs, which are a list as Python prints it.
    std::optional<std::string_view> inputs;

    // The attributes.
    std::optional<double> is_cpu_op;
    std::optional<double> comm_type;
    std::optional<double> comm_size;
    std::optional<double> comm_src;
    std::optional<double> comm_dst;
    std::optional<double> comm_tag;
    std::optional<double> comm_priority;
    std::optional<double> num_ops;
    std::optional<double> tensor_size;
    std::string group;
    /// `involved_dim` leaves out a dimension of ASTRA-sim's network.
    bool omits_dimension = false;
};

class NodeStream {
public:
    /// Reads the metadata at the file's start. Throws InputError.
    explicit NodeStream(const fs::path& path);

    /// Returns nothing at the end of the file. Throws InputError.
    std::optional<WrittenNode> next();

    /// The format has no magic number, but its first message holds a version or attributes and nothing else.
    bool starts_like_chakra() const { return starts_like_chakra_; }
    const std::string& schema() const { return schema_; }
    /// Returns the first few attributes so far whose meaning is not known.
    const std::set<std::string>& unknown_attributes() const { return unknown_attributes_; }

private:
    std::optional<protozero::pbf_reader> next_message();
    bool fill(std::size_t bytes);
    void read_metadata(protozero::pbf_reader message);
    WrittenNode read_node(protozero::pbf_reader message);
    void add_attribute(protozero::pbf_reader message, WrittenNode& node);
    [[noreturn]] void fail(std::string_view problem) const;

    ByteStream stream_;
    std::string buffer_;
    std::size_t used_ = 0;
    std::size_t count_ = 0;
    bool starts_like_chakra_ = false;
    std::string schema_;
    std::set<std::string> unknown_attributes_;
};

}  // namespace pcclab::chakra
