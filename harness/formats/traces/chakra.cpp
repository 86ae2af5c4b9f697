// Chakra's execution traces: for each rank, a graph of nodes as length-prefixed Protocol Buffers messages.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <protozero/pbf_reader.hpp>
#include <queue>
#include <unordered_map>

#include "formats/traces/nccl_names.hpp"
#include "formats/traces/rank_files.hpp"
#include "support/text.hpp"
#include "system/input_stream.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

using EventKind = TraceEvent::Kind;
using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

/// Reads the length-prefixed messages of a file.
class MessageStream {
public:
    explicit MessageStream(const fs::path& path) : stream_(path) {}

    /// Returns the next message, which is valid until the next call, or nothing at the end of the file.
    std::optional<pbf_reader> next() {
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

    [[noreturn]] void fail(std::string_view problem) const {
        throw InputError({stream_.path()}, fmt::format("message {} {}", count_, problem),
                         "copy the whole file, or convert the trace again");
    }

private:
    bool fill(std::size_t bytes) {
        while (buffer_.size() - used_ < bytes) {
            const std::string_view block = stream_.next();
            if (block.empty()) return false;
            buffer_.erase(0, std::exchange(used_, 0)).append(block);
        }
        return true;
    }

    ByteStream stream_;
    std::string buffer_;
    std::size_t used_ = 0;
    std::size_t count_ = 0;
};

struct ChakraNode {
    enum Type : std::uint8_t { send = 5, receive = 6, collective = 7 };

    std::uint64_t id = 0;
    std::uint64_t type = 0;
    std::uint64_t duration_us = 0;
    std::vector<std::uint64_t> control_dependencies;
    std::vector<std::uint64_t> data_dependencies;
    /// Only a node that was converted from PyTorch lists its inputs.
    bool has_inputs = false;
    bool on_cpu = false;
    std::optional<std::int64_t> operation;
    std::optional<std::int64_t> size;
    std::int64_t source = 0;
    std::int64_t destination = 0;
    std::int64_t tag = 0;
    std::string group;
};

/// Chakra's CollectiveCommType. A barrier runs as an AllReduce of one byte.
constexpr std::int64_t chakra_barrier = 9;
constexpr std::array<std::pair<std::int64_t, Operation>, 10> chakra_operations{
    {{0, Operation::allreduce},
     {1, Operation::reduce},
     {2, Operation::allgather},
     {3, Operation::gather},
     {4, Operation::scatter},
     {5, Operation::broadcast},
     {6, Operation::alltoall},
     {7, Operation::reducescatter},
     {8, Operation::reducescatter},
     {chakra_barrier, Operation::allreduce}}};

/// Reads an AttributeProto. Field 1 is its name and 29 a string; 15 and 17 are zigzag integers, and 3 and 5
/// are floating point.
void read_attribute(pbf_reader message, ChakraNode& node) {
    std::string name;
    std::string text;
    std::int64_t number = 0;
    while (message.next()) {
        const std::uint32_t field = message.tag();
        if (message.wire_type() == Wire::length_delimited && (field == 1 || field == 29)) {
            (field == 1 ? name : text) = message.get_string();
        } else if (message.wire_type() == Wire::varint) {
            number = field == 15 || field == 17 ? message.get_sint64() : message.get_int64();
        } else if (message.wire_type() == Wire::fixed32 && field != 5) {
            number = message.get_fixed32();
        } else if (message.wire_type() == Wire::fixed64 && field != 3) {
            number = message.get_sfixed64();
        } else {
            message.skip();
        }
    }
    if (name == "is_cpu_op") node.on_cpu = number != 0;
    if (name == "comm_type") node.operation = number;
    if (name == "comm_size") node.size = number;
    if (name == "comm_src") node.source = number;
    if (name == "comm_dst") node.destination = number;
    if (name == "comm_tag") node.tag = number;
    if (name == "pg_name") node.group = text.empty() && number != 0 ? std::to_string(number) : text;
}

/// Reads a Node. Its fields are 1 id, 3 type, 4 and 5 control and data dependencies, 7 duration, 8 inputs and
/// 10 attributes.
ChakraNode read_node(pbf_reader message) {
    ChakraNode node;
    while (message.next()) {
        const std::uint32_t field = message.tag();
        const bool is_number = message.wire_type() == Wire::varint;
        const bool is_bytes = message.wire_type() == Wire::length_delimited;
        std::vector<std::uint64_t>& list = field == 4 ? node.control_dependencies : node.data_dependencies;
        node.has_inputs |= field == 8;
        if (is_number && (field == 1 || field == 3 || field == 7)) {
            (field == 1 ? node.id : (field == 3 ? node.type : node.duration_us)) = message.get_uint64();
        } else if (is_number && (field == 4 || field == 5)) {
            list.push_back(message.get_uint64());
        } else if (is_bytes && (field == 4 || field == 5)) {
            for (const std::uint64_t id : message.get_packed_uint64()) list.push_back(id);
        } else if (is_bytes && field == 10) {
            read_attribute(message.get_message(), node);
        } else {
            message.skip();
        }
    }
    return node;
}

class ChakraReader {
public:
    ChakraReader(const fs::path& path, TraceInput& input, bool one_of_many) : messages_(path), input_(input) {
        file_.rank = rank_in_name(path, one_of_many);
        file_.script = {.file = path, .sequential = false};
    }

    RankFile read() {
        try {
            messages_.next();
            while (const auto message = messages_.next()) add(read_node(*message));
        } catch (const protozero::exception&) {
            messages_.fail("is damaged or cut short");
        }
        if (events_.empty())
            throw InputError({file_.script.file}, "the trace has no nodes", "copy the whole file");
        if (!communicates_)
            input_.refuse({file_.script.file}, "no node has a comm_size",
                          "convert the trace with a Chakra that links the GPU's side to it");
        sort_nodes();
        return std::move(file_);
    }

private:
    [[noreturn]] void fail(std::uint64_t id, std::string_view problem) const {
        throw InputError({file_.script.file}, fmt::format("node {} {}", id, problem),
                         "convert the trace again");
    }

    TraceEvent event_of(const ChakraNode& node) {
        if (node.duration_us > static_cast<std::uint64_t>(to_microseconds(latest_time)))
            fail(node.id, "lasts over a day");
        // A call on the CPU has no size, and the kernel that it launches is a node of its own.
        if (node.type < ChakraNode::send || node.type > ChakraNode::collective ||
            (node.on_cpu && !node.size)) {
            return {.kind = node.on_cpu ? EventKind::cpu : EventKind::compute,
                    .duration = std::chrono::microseconds{node.duration_us}};
        }
        const bool is_barrier = node.type == ChakraNode::collective && node.operation == chakra_barrier;
        if (!node.size && !is_barrier)
            input_.refuse({file_.script.file},
                          fmt::format("node {} communicates, and has no comm_size", node.id),
                          "convert the trace with a newer Chakra");
        communicates_ = true;
        TraceEvent event{.kind = EventKind::collective,
                         .size = is_barrier ? 1_B
                                            : checked_size(static_cast<double>(node.size.value_or(0)),
                                                           {file_.script.file})};
        if (node.type == ChakraNode::collective) {
            const auto* known = std::ranges::find(chakra_operations, node.operation.value_or(0),
                                                  &std::pair<std::int64_t, Operation>::first);
            if (known == chakra_operations.end()) fail(node.id, "has an unknown comm_type");
            event.operation = known->second;
            event.slot = file_.slot_for(node.group.empty() ? "all" : node.group, {});
            // PyTorch's converter counts the input, which is one rank's share. A tag marks it until the
            // groups are known.
            event.tag = std::uint32_t{event.operation == Operation::allgather && node.has_inputs};
            return event;
        }
        const std::int64_t peer = node.type == ChakraNode::send ? node.destination : node.source;
        if (peer < 0 || peer >= fabric::max_hosts) fail(node.id, fmt::format("names the rank {}", peer));
        input_.world_size = std::max(input_.world_size, static_cast<std::uint32_t>(peer) + 1);
        return {node.type == ChakraNode::send ? EventKind::send : EventKind::receive,
                Operation::send,
                file_.slot_for("all", {}),
                static_cast<std::uint32_t>(peer),
                static_cast<std::uint32_t>(node.tag),
                0,
                event.size};
    }

    void add(ChakraNode node) {
        if (events_.size() == max_trace_events)
            messages_.fail("is past the limit of " + with_commas(max_trace_events));
        if (!index_of_id_.try_emplace(node.id, events_.size()).second) fail(node.id, "comes twice");
        ids_.push_back(node.id);
        events_.push_back(event_of(node));
        has_data_dependencies_ |= !node.data_dependencies.empty();
        dependencies_.push_back({std::move(node.control_dependencies), std::move(node.data_dependencies)});
    }

    /// Puts each node after its dependencies, and otherwise keeps the file's order. In a file that has data
    /// dependencies, the control dependencies only mirror the call stack, and are ignored.
    void sort_nodes() {
        std::vector<std::vector<std::uint32_t>> dependents(events_.size());
        std::vector<std::size_t> unmet(events_.size());
        std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
        for (std::uint32_t node = 0; node < events_.size(); ++node) {
            for (const std::uint64_t id : dependencies_[node][has_data_dependencies_ ? 1 : 0]) {
                const auto found = index_of_id_.find(id);
                if (found == index_of_id_.end() && has_data_dependencies_)
                    fail(ids_[node], fmt::format("depends on node {}, which is not in the file", id));
                if (found == index_of_id_.end() || found->second == node) continue;
                dependents[found->second].push_back(node);
                ++unmet[node];
            }
            if (unmet[node] == 0) ready.push(node);
        }
        while (!ready.empty()) {
            const std::uint32_t node = ready.top();
            ready.pop();
            const std::uint32_t event = file_.script.add(std::move(events_[node]));
            for (const std::uint32_t dependent : dependents[node]) {
                events_[dependent].after.push_back(event);
                if (--unmet[dependent] == 0) ready.push(dependent);
            }
        }
        if (const auto stuck = std::ranges::max_element(unmet); *stuck != 0) {
            fail(ids_[static_cast<std::size_t>(stuck - unmet.begin())], "waits on a cycle of dependencies");
        }
    }

    MessageStream messages_;
    TraceInput& input_;
    RankFile file_;
    std::unordered_map<std::uint64_t, std::uint32_t> index_of_id_;
    std::vector<std::uint64_t> ids_;
    std::vector<TraceEvent> events_;
    std::vector<std::array<std::vector<std::uint64_t>, 2>> dependencies_;
    bool has_data_dependencies_ = false;
    bool communicates_ = false;
};

/// The format has no magic number, but its first message holds a version or attributes and nothing else.
bool starts_like_chakra(const fs::path& path) {
    try {
        MessageStream messages{path};
        std::optional<pbf_reader> metadata = messages.next();
        bool has_fields = false;
        for (; metadata && metadata->next(); has_fields = true) {
            if (metadata->tag() > 2 || metadata->wire_type() != Wire::length_delimited) return false;
            const protozero::data_view field = metadata->get_view();
            if (!field.empty() && std::isdigit(static_cast<unsigned char>(*field.data())) == 0 &&
                *field.data() != '\n')
                return false;
        }
        return has_fields;
    } catch (const protozero::exception&) {
        return false;
    } catch (const InputError&) {
        return false;
    }
}

TraceInput read_chakra(FileList files, TraceHints /*hints*/) {
    TraceInput input;
    std::vector<RankFile> ranks;
    for (const fs::path& file : files) {
        // Sends name their peers by their ranks in the whole job, so every rank is in that group.
        ranks.emplace_back(ChakraReader{file, input, files.size() > 1}.read()).slot_for("all", {});
    }
    join_rank_files(input, std::move(ranks), false);
    Trace& trace = input.trace;
    for (const Trace::Rank& rank : trace.ranks) {
        TraceScript& script = trace.scripts[rank.script];
        for (TraceEvent& event : script.events) {
            if (event.kind != EventKind::collective || std::exchange(event.tag, 0) == 0) continue;
            event.size =
                checked_size(event.size.bits() / 8 *
                                 static_cast<double>(trace.groups[rank.groups[event.slot]].ranks.size()),
                             {script.file});
        }
    }
    return input;
}

FormatMatch match_chakra(const FileStart& start) {
    return certain_if(!start.is_folder &&
                      (start.path.extension() == ".et" || starts_like_chakra(start.path)));
}

}  // namespace

extern const FileFormat chakra_format{
    .name = "chakra", .title = "Chakra traces", .match_start = match_chakra, .read_trace = read_chakra};

}  // namespace pcclab
