// Every reader of workloads and traces. The first byte picks one, and form feeds part the ranks' files.
#include <numeric>

#include "formats/aiob.hpp"
#include "formats/busbw.hpp"
#include "formats/model_config.hpp"
#include "formats/nccl_tests.hpp"
#include "formats/simai_workload.hpp"
#include "formats/traces/readers.hpp"
#include "topology/generators.hpp"
#include "workload/trace/trace_program.hpp"

namespace pcclab {
namespace {

/// What a reader accepts must be safe to keep, to read back and to make a program of.
void use(const TraceInput& capture, const fs::path& folder) {
    constexpr std::uint32_t hosts = 16;
    if (capture.refusal || capture.trace.ranks.size() > hosts) return;
    static const fabric::Wiring wiring{fabric::star({.hosts = hosts, .gpus_per_server = 2})};
    static const fabric::Routes routes{wiring};
    std::vector<HostId> all(hosts);
    std::iota(all.begin(), all.end(), 0);
    program_of(capture.trace, Program{0, {}, routes, 1}, all);
    write_file(folder / "kept", pcclab_trace_text(capture.trace));
    try {
        read_pcclab_trace(folder / "kept");
    } catch (const InputError& error) {
        throw std::logic_error(error.what());
    }
}

void read(int reader, std::string_view data) {
    static const TemporaryFolder folder;
    std::vector<fs::path> files;
    constexpr std::string_view parting = "\f\f\f";
    for (std::size_t start = 0; start <= data.size() && files.size() < 4;) {
        const std::size_t end = std::min(data.find(parting, start), data.size());
        write_file(files.emplace_back(folder.path() / std::to_string(files.size())),
                   data.substr(start, end - start));
        start = end + parting.size();
    }
    const fs::path& file = files[0];
    // clang-format off
    switch (reader) {
    case 0: detect_format(file); break;
    case 1: LayerLayout::cut(read_simai_workload(file)); break;
    case 2: read_busbw(file); break;
    case 3: read_aiob_profile(file); break;
    case 4: read_model_config(file).parameters(); break;
    case 5: read_nccl_tests(file); break;
    case 6: use(read_aicb_csv(file, {}), folder.path()); break;
    case 7: use(read_nccl_logs(files), folder.path()); break;
    case 8: use(read_kineto(files), folder.path()); break;
    case 9: use(read_flight_recorder(files), folder.path()); break;
    case 10: use(read_chakra(files), folder.path()); break;
    case 11: use(read_pcclab_trace(file), folder.path()); break;
    default: break;
    }
    // clang-format on
}

}  // namespace
}  // namespace pcclab

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size == 0) return 0;
    try {
        pcclab::read(data[0] - 'a', {reinterpret_cast<const char*>(data) + 1, size - 1});
    } catch (const pcclab::InputError&) {
        return 0;
    }
    return 0;
}
