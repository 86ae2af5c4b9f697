// The triggers of a connection matrix, which its lines name in any order.
#pragma once

#include <map>

#include "formats/fabrics/htsim_matrix.hpp"
#include "formats/problem_list.hpp"
#include "formats/text/line_reader.hpp"

namespace pcclab {

class HtsimTriggers {
public:
    /// Reads a line such as `trigger id 1 oneshot`. Throws InputError.
    void define(const LineReader& lines);
    void add_waiting(std::int64_t id, std::uint32_t flow) { by_id_[id].trigger.flows.push_back(flow); }
    void add_firing(std::int64_t id, std::uint32_t flow) { by_id_[id].fired_by.push_back(flow); }

    /// Returns the triggers of the flows of `file`. Throws InputError unless every flow will start.
    FlowTriggers resolve(const FlowFile& file, const std::string& path) const;

private:
    struct Entry {
        FlowTriggers::Trigger trigger;
        std::vector<std::uint32_t> fired_by;
        /// The line that defines the trigger, or 0.
        std::size_t line = 0;
    };

    static void check(std::int64_t id, const Entry& entry, const FlowFile& file, const std::string& path);

    std::map<std::int64_t, Entry> by_id_;
};

}  // namespace pcclab
