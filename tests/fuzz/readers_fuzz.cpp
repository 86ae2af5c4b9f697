// Fuzzes every row of the table of formats. The first byte picks a row, or else the recognition of formats.
// Three form feeds separate the ranks' files.
#include <nlohmann/json.hpp>
#include <numeric>

#include "formats/format_table.hpp"
#include "formats/traces/pcclab_trace.hpp"
#include "formats/traces/trace_input.hpp"
#include "topology/generators.hpp"
#include "workload/trace/trace_program.hpp"

namespace pcclab {
namespace {

/// What a reader accepts must be safe to keep, to read back and to make a program of.
void use(const TraceInput& input, const fs::path& folder) {
    constexpr std::uint32_t hosts = 16;
    if (input.refusal || input.trace.ranks.size() > hosts) return;
    static const fabric::Wiring wiring{fabric::star({.hosts = hosts, .gpus_per_server = 2})};
    static const fabric::Routes routes{wiring};
    std::vector<HostId> all(hosts);
    std::iota(all.begin(), all.end(), 0);
    program_of(input.trace, Program{0, {}, routes, 1}, all);
    write_file(folder / "kept", pcclab_trace_text(input.trace));
    try {
        read_pcclab_trace(folder / "kept");
    } catch (const InputError& error) {
        throw std::logic_error(error.what());
    }
}

void read(std::size_t row, std::string_view data) {
    static const TemporaryFolder folder;
    std::vector<fs::path> files;
    constexpr std::string_view parting = "\f\f\f";
    for (std::size_t start = 0; start <= data.size() && files.size() < 4;) {
        const std::size_t end = std::min(data.find(parting, start), data.size());
        write_file(files.emplace_back(folder.path() / std::to_string(files.size())),
                   data.substr(start, end - start));
        start = end + parting.size();
    }
    if (row >= file_formats().size()) {
        detect_format(files[0]);
        return;
    }
    const FileFormat& format = file_formats()[row];
    if (format.describe != nullptr) format.describe(files[0]);
    if (format.read_trace != nullptr) use(format.read_trace(files, {}), folder.path());
}

}  // namespace
}  // namespace pcclab

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size == 0) return 0;
    try {
        pcclab::read(static_cast<std::uint8_t>(data[0] - 'a'),
                     {reinterpret_cast<const char*>(data) + 1, size - 1});
    } catch (const pcclab::InputError&) {
        return 0;
    }
    return 0;
}
