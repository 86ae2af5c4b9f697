#include "cli/testbed/testbed_commands.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/testbed/card/fragment_file.hpp"
#include "backend/testbed/control/testbed_backend.hpp"
#include "cli/commands.hpp"
#include "results/json.hpp"
#include "system/output_file.hpp"

namespace pcclab {
namespace {

struct RemoteRankOptions {
    bool json = false;
};

int remote_rank_command(const RemoteRankOptions& /*options*/) {
    return serve_remote_rank();
}

}  // namespace

void write_fragment(const Value& fragment, const std::vector<std::string>& remarks, const std::string& file,
                    bool json, Json document) {
    const std::string text = fragment_file_text(fragment, remarks);
    if (!file.empty()) write_output(file, text);
    document["fragment"] = text;
    fmt::print("{}", json ? to_text(document) : text);
}

void add_testbed_commands(const Command& program) {
    const Command group =
        program.group("testbed", "Check, set and calibrate real RDMA NICs, for --backend verbs");
    add_testbed_host_commands(group);
    add_testbed_settings_commands(group);
    add_testbed_calibrate_command(group);
    group.add("rank", "One rank of a run with --hosts, which starts this over ssh", remote_rank_command,
              [](const Command& /*command*/, RemoteRankOptions& /*options*/) {});
}

}  // namespace pcclab
