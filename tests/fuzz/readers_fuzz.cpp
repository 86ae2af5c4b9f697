// Fuzzes one reader, which the variable PCCLAB_READER names: a row of the table of formats, or one of
// `other_readers`. An input is a plain file, so real files serve as seeds. Three form feeds separate the
// ranks' files.
#include <nlohmann/json.hpp>
#include <numeric>

#include "document/toml_text.hpp"
#include "formats/format_table.hpp"
#include "formats/traces/pcclab_trace.hpp"
#include "formats/traces/trace_input.hpp"
#include "recording/recording.hpp"
#include "scenario/hpcc_import.hpp"
#include "support/named.hpp"
#include "system/archive.hpp"
#include "system/machine.hpp"
#include "topology/generators.hpp"
#include "workload/trace/matching.hpp"
#include "workload/trace/trace_program.hpp"

namespace pcclab {
namespace {

/// What a reader accepts must be safe to keep, to read back and to make a program of.
void use(const TraceInput& input, const fs::path& folder) {
    constexpr std::uint32_t hosts = 16;
    if (input.refusal || input.trace.ranks.size() > hosts) return;
    check_ranks_agree(input.trace);
    static const fabric::Wiring wiring{fabric::star({.hosts = hosts, .gpus_per_server = 2})};
    static const fabric::Routes routes{wiring};
    std::vector<HostId> all(hosts);
    std::iota(all.begin(), all.end(), 0);
    program_of(input.trace, Program{{0, {}, routes}, 1}, all);
    write_file(folder / "kept", pcclab_trace_text(input.trace));
    try {
        read_pcclab_trace(folder / "kept");
    } catch (const InputError& error) {
        throw std::logic_error(error.what());
    }
}

void read_configuration(const fs::path& file) {
    const Value star = parse_toml("kind = 'star'\nhosts = 2\nlink_rate = '100Gbps'", "star");
    import_hpcc(file, &star);
}

struct OtherReader {
    std::string_view name;
    void (*read)(const fs::path&);
};

/// These have no row in the table of formats, or a row that leaves the reading to a later folder.
constexpr auto other_readers = std::to_array<OtherReader>({
    {"recognition", [](const fs::path& file) { detect_format(file); }},
    {"archive",
     [](const fs::path& file) { unpack_archive(file, [&] { return file.parent_path() / "member"; }); }},
    {"hpcc-config", read_configuration},
    {"recording", [](const fs::path& file) { Recording::read(file); }},
    {"scenario", [](const fs::path& file) { to_toml(parse_toml(read_text(file), file)); }},
});

void read(const std::string& reader, std::string_view data) {
    static const TemporaryFolder folder;
    std::vector<fs::path> files;
    constexpr std::string_view parting = "\f\f\f";
    for (std::size_t start = 0; start <= data.size() && files.size() < 4;) {
        const std::size_t end = std::min(data.find(parting, start), data.size());
        write_file(files.emplace_back(folder.path() / std::to_string(files.size())),
                   data.substr(start, end - start));
        start = end + parting.size();
    }
    if (const OtherReader* other = row_named(other_readers, reader)) return other->read(files[0]);
    const FileFormat* format = row_named(file_formats(), reader);
    if (format == nullptr) throw std::logic_error("PCCLAB_READER names no reader");
    if (format->describe != nullptr) format->describe(files[0]);
    if (format->read_size != nullptr) format->read_size(files[0]);
    if (format->read_trace != nullptr) use(format->read_trace(files, {}), folder.path());
}

}  // namespace
}  // namespace pcclab

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const std::string named = pcclab::environment_value("PCCLAB_READER");
    try {
        pcclab::read(named.empty() ? "recognition" : named, {reinterpret_cast<const char*>(data), size});
    } catch (const pcclab::InputError&) {
        return 0;
    }
    return 0;
}
