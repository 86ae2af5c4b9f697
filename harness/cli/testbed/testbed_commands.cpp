#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backend/testbed/control/testbed_backend.hpp"
#include "cli/commands.hpp"
#include "cli/testbed/testbed_tools.hpp"
#include "document/toml_text.hpp"
#include "results/staged_folder.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::string_view fragment_heading =
    "# A scenario fragment from `pcclab testbed`. Lay it over a scenario with --with.\n";

struct RemoteRankOptions {
    bool json = false;
};

int remote_rank_command(const RemoteRankOptions& /*options*/) {
    return serve_remote_rank();
}

}  // namespace

void check_fragment_place(const std::string& file) {
    if (file.empty()) return;
    if (fs::exists(file) && !(fs::is_regular_file(file) && read_file(file).starts_with(fragment_heading))) {
        throw InputError({file}, "this exists, and is not a fragment that pcclab wrote", "name a new file");
    }
    const TemporaryFolder trial{fs::absolute(file).parent_path() / ".pcclab-partial-"};
}

void write_fragment(const Value& fragment, const std::vector<std::string>& remarks, const std::string& file,
                    bool json, Json document) {
    std::string text{fragment_heading};
    for (const std::string& remark : remarks) text += "# " + join(split(printable(remark), '\n'), " ") + '\n';
    text += to_toml(fragment);
    if (!file.empty()) replace_file(file, text);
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
