// Reads and replays the captures that a test has written.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "formats/traces/pcclab_trace.hpp"
#include "formats/traces/trace_input.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

inline Simulation replay(const fs::path& name, int hosts = 4, const std::string& backend = "flow") {
    return Simulation{star(hosts, "kind = 'trace'\nfile = '" + name.string() + "'"), {"backend=" + backend}};
}

/// A folder with one file for each rank.
class Capture {
public:
    explicit Capture(const std::vector<std::string>& files) : ranks_(static_cast<int>(files.size())) {
        for (std::size_t rank = 0; rank < files.size(); ++rank)
            workspace_.write(fmt::format("dump_{}", rank), files[rank]);
    }

    TraceInput read() const {
        TraceInput input = read_trace_files(workspace_.path());
        if (input.refusal) throw InputError{*input.refusal};
        return input;
    }

    std::string error() const {
        return complaint([&] { read(); });
    }
    std::string remarks() const { return join(read().trace.remarks, "\n"); }
    double time_s() const { return replay(workspace_.path(), ranks_)["jobs.0.time_s"]; }

    /// Returns a rank's operations in pcclab's own format, with "; " between them.
    std::string script(std::size_t rank) const {
        const Trace trace = read().trace;
        std::vector<std::string> lines =
            split(pcclab_trace_text({.scripts = {trace.scripts[trace.ranks[rank].script]}}), '\n');
        return join({lines.begin() + 3, std::ranges::find(lines, "end")}, "; ");
    }

private:
    Workspace workspace_;
    int ranks_;
};

}  // namespace pcclab::test
